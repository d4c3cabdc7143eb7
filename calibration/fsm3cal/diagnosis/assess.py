"""The one path from windows to verdicts: quality gate, network, site metric."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fsm3.engine import Engine
from fsm3cal.diagnosis.profile import Embedded, Profile, embed
from fsm3cal.diagnosis.rate_groups import merge
from fsm3cal.signal.quality import Screening, screen
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.windows import cut, hop_length, window_length
from fsm3cal.verdict import Verdict

LEAST_TAIL = 0.1
BATCH_ROWS = 256
"""Windows times channels that are judged at once, so that memory does not grow with a recording."""


class Batch(NamedTuple):
    """One asset's windows, (windows, channels, samples), cut at `rate_hz`."""

    profile: Profile
    windows: Floats
    rate_hz: float


class Assessment(NamedTuple):
    verdicts: list[Verdict]
    embedded: Embedded


def assess(engine: Engine, batches: Sequence[Batch]) -> list[Assessment]:
    """Judge several assets' windows. Those of one rate go through the network together."""
    alike: dict[tuple[float, float, int], list[int]] = defaultdict(list)
    for index, batch in enumerate(batches):
        alike[batch.rate_hz, batch.profile.rate_hz, batch.windows.shape[1]].append(index)
    assessments: dict[int, Assessment] = {}
    for (rate_hz, common_hz, _), indices in alike.items():
        parts = [batches[index].windows for index in indices]
        windows = np.concatenate(parts) if parts[1:] else parts[0]
        screenings = screen(windows, rate_hz)
        features, indicators = embed(engine, windows, rate_hz, common_hz)
        start = 0
        for index, part in zip(indices, parts, strict=True):
            own = slice(start, start := start + len(part))
            embedded = Embedded(features[own], indicators[own])
            verdicts = _judge(batches[index].profile, screenings[own], embedded)
            assessments[index] = Assessment(_with_slow_faults(engine, batches[index], verdicts), embedded)
    return [assessments[index] for index in range(len(batches))]


def _with_slow_faults(engine: Engine, batch: Batch, verdicts: list[Verdict]) -> list[Verdict]:
    if batch.profile.narrower is None:
        return verdicts
    [(narrow, _)] = assess(engine, [batch._replace(profile=batch.profile.narrower)])
    slow_faults = batch.profile.slow_faults
    return [merge(*pair, slow_faults) for pair in zip(verdicts, narrow, strict=True)]


def _judge(profile: Profile, screenings: Sequence[Screening], embedded: Embedded) -> list[Verdict]:
    gated = [
        Verdict("sensor_fault", reason=screening.reason) if screening.reason else verdict
        for screening, verdict in zip(screenings, profile.gate.judge(embedded.indicators), strict=True)
    ]
    sound = [verdict is None for verdict in gated]
    features = embedded.features if all(sound) else embedded.features[sound]
    judged = iter(profile.site.judge(features) if profile.site and len(features) else ())
    verdicts = [verdict or next(judged, None) or Verdict("untrained") for verdict in gated]
    return [
        replace(verdict, clipped=True) if screening.clipped else verdict
        for screening, verdict in zip(screenings, verdicts, strict=True)
    ]


def windows_of(blocks: Iterable[Floats], rate_hz: float) -> Iterator[tuple[int, Floats]]:
    """Cut consecutive (n, channels) blocks into batches of windows, each with its first sample's index.

    A last window ends at the last sample, so that the end of a recording is looked at too.
    """
    length, hop = window_length(rate_hz), hop_length(rate_hz)
    samples: Floats | None = None
    origin = upcoming = 0
    for block in blocks:
        if samples is not None:
            kept = samples[-length:]
            origin += len(samples) - len(kept)
            block = np.concatenate([kept, block])
        samples = block
        windows, step = cut(samples[upcoming - origin :], rate_hz), max(BATCH_ROWS // samples.shape[1], 1)
        for first in range(0, len(windows), step):
            # Channels are turned once here, as every later step reads along them.
            yield upcoming + hop * first, np.ascontiguousarray(windows[first : first + step])
        upcoming += hop * len(windows)
    if samples is not None and upcoming:
        last = origin + len(samples) - length
        if last - (upcoming - hop) > LEAST_TAIL * length:
            yield last, cut(samples[-length:], rate_hz)
