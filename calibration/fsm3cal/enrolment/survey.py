"""A long stretch of healthy running, reduced to a few seconds of each regime in it."""

from __future__ import annotations

import io
import math
from dataclasses import dataclass, field
from statistics import median
from typing import Final, NamedTuple

import numpy as np

from fsm3.engine import Engine
from fsm3.features.columns import RMS, STRUCTURE
from fsm3cal.diagnosis.conditions import Condition, Sorter
from fsm3cal.diagnosis.embedding import at_common_rate, measure
from fsm3cal.diagnosis.gate import stops_among
from fsm3cal.diagnosis.reference import white_noise
from fsm3cal.diagnosis.spectrum import LogSpectrum
from fsm3cal.signal.operating_point import NOT_TOLD, OperatingPoint
from fsm3cal.signal.recording import Floats, Recording
from fsm3cal.signal.stored import Signal, Wiring
from fsm3cal.signal.windows import cut

STRETCH_WINDOWS: Final = 4
"""Consecutive windows that must agree to count as steady running."""
FOUND_AFTER: Final = 3
"""Stretches after which a regime counts as found."""
MAX_REGIMES: Final = 24
MAX_RECORDINGS: Final = 5
"""Of each regime, spread over the time in which it was seen."""
MAX_BYTES: Final = 128 * 2**20
LEAST_S: Final = 30.0
LEAST_SHARE: Final = 0.05
"""A regime seen for less than both of these was only passed through."""
RUNNING_STRUCTURE: Final = 10
STOPPED_LEVEL: Final = 0.05


class Found(NamedTuple):
    recordings: list[Recording]
    points: list[OperatingPoint]
    """What was told of each recording."""
    seconds: float

    def signals(self, wiring: Wiring = ()) -> list[Signal]:
        """Each becomes an enrolment of its own, which shows the detector how the regime varies."""
        return [
            Signal.of([each.samples], each.rate_hz, wiring, point)
            for each, point in zip(self.recordings, self.points, strict=True)
        ]


@dataclass
class _Seen:
    condition: Condition
    indicators: Floats
    """(channels, K), of its first stretch."""
    stretches: int = 0
    every: int = 1
    samples: list[Floats] = field(default_factory=list)
    points: list[OperatingPoint] = field(default_factory=list)
    taken: bool = False
    """Whether its first stretch has been handed over."""

    @property
    def is_new(self) -> bool:
        return self.stretches >= FOUND_AFTER and not self.taken


class Survey:
    """Leaves out stops and changes of speed. Its memory does not grow with time."""

    def __init__(self, engine: Engine, rate_hz: float, features_hz: float) -> None:
        """Windows come at `rate_hz`, and their features are those of `features_hz`."""
        self._engine, self._rates = engine, (rate_hz, features_hz)
        self._run: list[tuple[Floats, Floats, Floats]] = []
        self._told: list[OperatingPoint] = []
        self._seen: list[_Seen] = []

    def add(
        self, window: Floats, features: Floats, indicators: Floats, point: OperatingPoint = NOT_TOLD
    ) -> None:
        """Take the next consecutive window (channels, samples), with its features and indicators."""
        self._run.append((window.T.copy(), features.copy(), indicators.copy()))
        self._told = [*self._told, point][-STRETCH_WINDOWS:]
        if len(self._run) < STRETCH_WINDOWS:
            return
        windows, described, measured = map(np.stack, zip(*self._run, strict=True))
        stretch, steady = LogSpectrum.of(described), self._steady_point()
        sorter = Sorter(
            white_noise(self._engine, self._rates[1], len(window)), self._engine.parameters.settings
        )
        # One odd window inside a stretch is a knock, which the diagnosis leaves out of an enrolment.
        alike = sorter.alike(stretch, stretch.take([0]))
        if steady and alike[-1] and alike.sum() >= STRETCH_WINDOWS - 1:
            known = [each.condition for each in self._seen]
            condition = sorter.place(stretch.take(alike), steady, known, "", windows=1)
            self._count(np.concatenate(windows), steady, condition, measured[alike])
            self._run.clear()
        else:
            del self._run[0]

    def compare_at(self, features_hz: float) -> None:
        """From now on, features are those of this rate, as after an enrolment at another."""
        if features_hz != self._rates[1]:
            self._rates = self._rates[0], features_hz
            self.interrupt()
            for each in self._seen:
                each.condition, each.indicators = self._measure(each.samples[0], each.points[0])

    def interrupt(self) -> None:
        """The next window does not follow the last."""
        self._run.clear()

    @property
    def has_new(self) -> bool:
        return any(each.is_new for each in self._seen)

    def take_new(self) -> list[Found]:
        """The first stretch of each regime that was found since the last call. `regimes` then omits it."""
        new = [self._found(each, slice(1)) for each in self._running() if each.is_new]
        for each in self._seen:
            each.taken |= each.is_new
        return new

    def regimes(self) -> list[Found]:
        """Longest seen first."""
        found = [self._found(each, slice(each.taken, None)) for each in self._running()]
        least_s = min(LEAST_S, LEAST_SHARE * sum(each.seconds for each in found))
        return sorted((each for each in found if each.seconds >= least_s), key=lambda each: -each.seconds)

    def to_bytes(self) -> bytes:
        """It holds samples and no features, so a survey carries on under another model."""
        arrays = {"rates": np.array(self._rates)}
        for index, each in enumerate(self._seen):
            arrays[f"samples{index}"] = np.stack(each.samples)
            arrays[f"counts{index}"] = np.array([each.stretches, each.every])
            arrays[f"points{index}"] = np.array(each.points, float)
        arrays["taken"] = np.flatnonzero([each.taken for each in self._seen])
        file = io.BytesIO()
        np.savez(file, **arrays)  # type: ignore[arg-type]
        return file.getvalue()

    @classmethod
    def from_bytes(cls, engine: Engine, saved: bytes) -> Survey:
        """What the first release saved has no points, and nothing taken."""
        arrays = np.load(io.BytesIO(saved))
        survey = cls(engine, *arrays["rates"].tolist())
        for index in range(sum(name.startswith("samples") for name in arrays)):
            samples, (stretches, every, *_) = arrays[f"samples{index}"], arrays[f"counts{index}"].tolist()
            told = arrays.get(f"points{index}", np.full((len(samples), 2), np.nan)).tolist()
            points = [OperatingPoint(*(None if math.isnan(each) else each for each in row)) for row in told]
            measured, taken = survey._measure(samples[0], points[0]), index in arrays.get("taken", ())
            survey._seen.append(_Seen(*measured, stretches, every, list(samples), points, taken))
        return survey

    def _measure(self, samples: Floats, point: OperatingPoint) -> tuple[Condition, Floats]:
        rate_hz, features_hz = self._rates
        windows = at_common_rate(cut(samples, rate_hz), rate_hz, features_hz)
        features, indicators = measure(self._engine, windows, features_hz)
        return Condition("", "", point, LogSpectrum.of(features).mean()), indicators.mean(axis=0)

    def _steady_point(self) -> OperatingPoint | None:
        """Of the latest stretch, unless its speed moved or a reading came or went meanwhile."""
        speeds, loads = (
            [each for each in told if each is not None] for told in zip(*self._told, strict=True)
        )
        moved = (
            speeds and math.log2(max(speeds) / min(speeds)) > self._engine.parameters.settings.speed_tolerance
        )
        if moved or {len(speeds), len(loads)} - {0, STRETCH_WINDOWS}:
            return None
        return OperatingPoint(*(median(told) if told else None for told in (speeds, loads)))

    def _running(self) -> list[_Seen]:
        if not self._seen:
            return []
        indicators = np.stack([each.indicators for each in self._seen])
        rms, structure = indicators[..., RMS].sum(axis=1), indicators[..., STRUCTURE].max(axis=1)
        stops = stops_among(indicators, self._engine.parameters.settings)
        # Beside loud damage, healthy running is quiet and plain too, but it is more than noise.
        stops &= (structure < RUNNING_STRUCTURE) | (rms < STOPPED_LEVEL * rms.max())
        return [each for each, stop in zip(self._seen, stops, strict=True) if not stop]

    def _found(self, seen: _Seen, wanted: slice) -> Found:
        recordings = [Recording(samples, self._rates[0]) for samples in seen.samples[wanted]]
        return Found(recordings, seen.points[wanted], seen.stretches * len(seen.samples[0]) / self._rates[0])

    def _count(
        self, samples: Floats, point: OperatingPoint, condition: Condition, indicators: Floats
    ) -> None:
        room = max(MAX_BYTES // samples.nbytes, 2)
        seen = next((each for each in self._seen if each.condition is condition), None)
        if seen is None:
            if len(self._seen) >= min(MAX_REGIMES, room):
                del self._seen[int(np.argmin([each.stretches for each in self._seen]))]
            self._seen.append(seen := _Seen(condition, indicators.mean(axis=0)))
        if seen.stretches % seen.every == 0:
            seen.samples.append(samples)
            seen.points.append(point)
        seen.stretches += 1
        for each in self._seen:
            # Keeping every other one, and half as many from now on, leaves them evenly spread.
            while len(each.samples) > min(MAX_RECORDINGS, room // len(self._seen)):
                each.samples, each.points, each.every = each.samples[::2], each.points[::2], 2 * each.every
