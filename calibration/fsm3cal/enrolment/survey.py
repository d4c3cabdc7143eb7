"""A long stretch of healthy running, reduced to a few seconds of each regime in it."""

from __future__ import annotations

import io
from dataclasses import dataclass, field
from typing import Final, NamedTuple

import numpy as np

from fsm3.engine import Engine
from fsm3cal.diagnosis.conditions import Condition, Sorter
from fsm3cal.diagnosis.embedding import at_common_rate, measure
from fsm3cal.diagnosis.gate import stops_among
from fsm3cal.diagnosis.reference import white_noise
from fsm3cal.diagnosis.spectrum import Spectrum
from fsm3cal.signal.operating_point import NOT_TOLD
from fsm3cal.signal.recording import Floats, Recording
from fsm3cal.signal.windows import cut

STRETCH_WINDOWS: Final = 4
"""Consecutive windows that must agree to count as steady running."""
MAX_REGIMES: Final = 24
MAX_RECORDINGS: Final = 5
"""Of each regime, spread over the time in which it was seen."""
MAX_BYTES: Final = 128 * 2**20
LEAST_S: Final = 30.0
LEAST_SHARE: Final = 0.05
"""A regime seen for less than both of these was only passed through."""


class Found(NamedTuple):
    recordings: list[Recording]
    seconds: float


@dataclass
class _Seen:
    condition: Condition
    indicators: Floats
    """(channels, K), of its first stretch."""
    stretches: int = 0
    every: int = 1
    samples: list[Floats] = field(default_factory=list)


class Survey:
    """Leaves out stops and changes of speed. Its memory does not grow with time."""

    def __init__(self, engine: Engine, rate_hz: float, features_hz: float) -> None:
        """Windows come at `rate_hz`, and their features are those of `features_hz`."""
        self._engine, self._rates = engine, (rate_hz, features_hz)
        self._run: list[tuple[Floats, Floats, Floats]] = []
        self._seen: list[_Seen] = []

    def add(self, window: Floats, features: Floats, indicators: Floats) -> None:
        """Take the next consecutive window (channels, samples), with its features and indicators."""
        self._run.append((window.T.copy(), features.copy(), indicators.copy()))
        if len(self._run) < STRETCH_WINDOWS:
            return
        windows, described, measured = map(np.stack, zip(*self._run, strict=True))
        stretch = Spectrum.of(described)
        sorter = Sorter(
            white_noise(self._engine, self._rates[1], len(window)), self._engine.parameters.settings
        )
        if sorter.alike(stretch, stretch.take([0])).all():
            known = [each.condition for each in self._seen]
            self._count(
                np.concatenate(windows), sorter.place(stretch, NOT_TOLD, known, "", windows=1), measured
            )
            self._run.clear()
        else:
            del self._run[0]

    def interrupt(self) -> None:
        """The next window does not follow the last."""
        self._run.clear()

    def regimes(self) -> list[Found]:
        """Longest seen first."""
        if not self._seen:
            return []
        indicators = np.stack([each.indicators for each in self._seen])
        stops = stops_among(indicators, self._engine.parameters.settings)
        running = [each for each, stop in zip(self._seen, stops, strict=True) if not stop]
        found = [
            Found(
                [Recording(samples, self._rates[0]) for samples in each.samples],
                each.stretches * len(each.samples[0]) / self._rates[0],
            )
            for each in running
        ]
        least_s = min(LEAST_S, LEAST_SHARE * sum(each.seconds for each in found))
        return sorted((each for each in found if each.seconds >= least_s), key=lambda each: -each.seconds)

    def to_bytes(self) -> bytes:
        """It holds samples and no features, so a survey carries on under another model."""
        arrays = {"rates": np.array(self._rates)}
        for index, each in enumerate(self._seen):
            arrays[f"samples{index}"] = np.stack(each.samples)
            arrays[f"counts{index}"] = np.array([each.stretches, each.every])
        file = io.BytesIO()
        np.savez(file, **arrays)  # type: ignore[arg-type]
        return file.getvalue()

    @classmethod
    def from_bytes(cls, engine: Engine, saved: bytes) -> Survey:
        arrays = np.load(io.BytesIO(saved))
        rate_hz, features_hz = arrays["rates"].tolist()
        survey = cls(engine, rate_hz, features_hz)
        for index in range(sum(name.startswith("samples") for name in arrays)):
            samples, (stretches, every, *_) = arrays[f"samples{index}"], arrays[f"counts{index}"].tolist()
            windows = at_common_rate(cut(samples[0], rate_hz), rate_hz, features_hz)
            features, indicators = measure(engine, windows, features_hz)
            condition = Condition("", "", NOT_TOLD, Spectrum.of(features).mean())
            survey._seen.append(_Seen(condition, indicators.mean(axis=0), stretches, every, list(samples)))
        return survey

    def _count(self, samples: Floats, condition: Condition, indicators: Floats) -> None:
        room = max(MAX_BYTES // samples.nbytes, 2)
        seen = next((each for each in self._seen if each.condition is condition), None)
        if seen is None:
            if len(self._seen) >= min(MAX_REGIMES, room):
                del self._seen[int(np.argmin([each.stretches for each in self._seen]))]
            self._seen.append(seen := _Seen(condition, indicators.mean(axis=0)))
        if seen.stretches % seen.every == 0:
            seen.samples.append(samples)
        seen.stretches += 1
        for each in self._seen:
            # Keeping every other one, and half as many from now on, leaves them evenly spread.
            while len(each.samples) > min(MAX_RECORDINGS, room // len(self._seen)):
                each.samples, each.every = each.samples[::2], 2 * each.every
