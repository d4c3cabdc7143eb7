"""What a file holds, without needing its rate or unit."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fsm3cal.files.choice import find_channels
from fsm3cal.files.contents import Channel, Contents
from fsm3cal.files.formats import naming, open_contents
from fsm3cal.signal.units import Unit, g_per_sample


@dataclass(frozen=True)
class ChannelSummary:
    name: str
    samples: int
    rate_hz: float | None
    unit: str | None
    mean: float | None
    rms: float | None
    """About the mean, in `unit`. None where samples are NaN or infinite."""
    rms_g: float | None
    why_no_rate: str | None


def summarise(
    path: Path,
    rate_hz: float | None,
    unit: str | None,
    wanted: Sequence[str] | None,
    progress: Callable[[float, float | None], None],
) -> list[ChannelSummary]:
    """Each channel in the file's own unit or, where `unit` is given, in g."""
    with open_contents(path) as contents:
        with naming(path):
            indices = find_channels(contents, wanted) if wanted else list(range(len(contents.channels)))
            channels = [contents.channels[index] for index in indices]
            units = [channel.unit for channel in channels]
            if unit:
                units = [Unit("g", scale) for scale in g_per_sample(unit, units, "--unit")]
            rates = [c.rate.hz if rate_hz is None else c.rate.settle(rate_hz) for c in channels]
        moments = _moments(contents, indices, progress)
    return [
        _summary(channel, rate, unit, *moments[index])
        for index, channel, rate, unit in zip(indices, channels, rates, units, strict=True)
    ]


def _summary(
    channel: Channel, rate_hz: float | None, unit: Unit | None, mean: float, rms: float
) -> ChannelSummary:
    def scaled(value: float, factor: float | None) -> float | None:
        return value * factor if factor and math.isfinite(value * factor) else None

    size = unit.size if unit else 1.0
    return ChannelSummary(
        name=_printable(channel.name),
        samples=channel.samples,
        rate_hz=scaled(1, rate_hz),
        unit=_printable(unit.symbol) if unit else None,
        mean=scaled(mean, size),
        rms=scaled(rms, size),
        rms_g=scaled(rms, unit.g if unit else None),
        why_no_rate=None if rate_hz else channel.rate.why_none,
    )


def _printable(text: str) -> str:
    """A file's own words must not steer the terminal."""
    return text if text.isprintable() else repr(text)


def _moments(
    contents: Contents, indices: list[int], progress: Callable[[float, float | None], None]
) -> dict[int, tuple[float, float]]:
    """Each channel's mean and RMS about it. Channels of one length are read together."""
    by_length = defaultdict(list)
    for index in indices:
        by_length[contents.channels[index].samples].append(index)
    moments: dict[int, tuple[float, float]] = {}
    done = 0
    for samples, group in by_length.items():
        origin = None
        sums, squares = np.zeros((2, len(group)))
        with np.errstate(all="ignore"):
            for block in contents.read(group):
                # Measured from the first sample, a large offset does not swamp a small signal.
                origin = block[0].astype(np.float64) if origin is None else origin
                shifted = np.subtract(block.T, origin[:, None], order="C")
                sums += shifted.sum(axis=1)
                squares += np.einsum("cn,cn->c", shifted, shifted)
                done += len(block)
                progress(done, sum(by_length))
            means = sums / samples + (0 if origin is None else origin)
            deviations = np.sqrt(np.maximum(squares / samples - (sums / samples) ** 2, 0))
        moments.update(zip(group, zip(means.tolist(), deviations.tolist(), strict=True), strict=True))
    return moments
