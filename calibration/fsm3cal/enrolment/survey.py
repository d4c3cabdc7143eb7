"""A long stretch of healthy running, reduced to a few seconds of each regime in it."""

from __future__ import annotations

import io
from dataclasses import dataclass, field
from typing import Final, NamedTuple

import numpy as np

from fsm3.features import layout
from fsm3cal.signal.recording import Floats, Recording
from fsm3cal.site import speed
from fsm3cal.site.conditions import Condition, place
from fsm3cal.site.view import View, lens_for, loudness, power

STRETCH_WINDOWS: Final = 4
"""Consecutive windows that must agree to count as steady running."""
STEADY_LOUDNESS: Final = 1.0
MAX_REGIMES: Final = 24
MAX_RECORDINGS: Final = 5
"""Of each regime, spread over the time in which it was seen."""
MAX_BYTES: Final = 128 * 2**20
LEAST_S: Final = 30.0
LEAST_SHARE: Final = 0.05
"""A regime seen for less than both of these was only passed through."""
STOPPED: Final = 7.0
STOPPED_IF_TONELESS: Final = 3.0
"""How far in log power under the loudest regime a stop lies."""


class Found(NamedTuple):
    recordings: list[Recording]
    seconds: float


@dataclass
class _Seen:
    features: Floats
    """Of its first stretch, by which it is recognised."""
    condition: Condition
    stretches: int = 0
    every: int = 1
    samples: list[Floats] = field(default_factory=list)


class Survey:
    """Leaves out stops and changes of speed. Its memory does not grow with time."""

    def __init__(self, rate_hz: float, features_hz: float | None = None) -> None:
        """Windows come at `rate_hz`; `features_hz` is the rate at which they were embedded, if another."""
        self._rates = rate_hz, features_hz or rate_hz
        self._lens = lens_for(self._rates[1])
        self._run: list[tuple[Floats, Floats]] = []
        self._seen: list[_Seen] = []

    def add(self, window: Floats, features: Floats) -> None:
        """Take the next consecutive window (channels, samples) and its features (channels, F)."""
        self._run.append((window.T.copy(), features[:, : layout.EMBEDDING.start].copy()))
        if len(self._run) < STRETCH_WINDOWS:
            return
        windows, described = zip(*self._run, strict=True)
        stretch = np.stack(described)
        if _is_steady(self._lens.view(stretch)):
            self._count(np.concatenate(windows), stretch)
            self._run.clear()
        else:
            del self._run[0]

    def interrupt(self) -> None:
        """The next window does not follow the last."""
        self._run.clear()

    def regimes(self) -> list[Found]:
        """Longest seen first."""
        running = [each for each in self._seen if not self._is_stop(each)]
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
        arrays = {"rates": np.array(self._rates)}
        for index, each in enumerate(self._seen):
            arrays[f"features{index}"] = each.features
            arrays[f"samples{index}"] = np.stack(each.samples)
            arrays[f"counts{index}"] = np.array([each.stretches, each.every, int(each.condition.regime)])
        file = io.BytesIO()
        np.savez(file, **arrays)  # type: ignore[arg-type]
        return file.getvalue()

    @classmethod
    def from_bytes(cls, saved: bytes) -> Survey:
        arrays = np.load(io.BytesIO(saved))
        survey = cls(*arrays["rates"].tolist())
        for index in range(len(arrays) // 3):
            stretches, every, regime = arrays[f"counts{index}"].tolist()
            features = arrays[f"features{index}"]
            condition = Condition.of(str(regime), survey._lens.view(features))
            survey._seen.append(_Seen(features, condition, stretches, every, list(arrays[f"samples{index}"])))
        return survey

    def _count(self, samples: Floats, features: Floats) -> None:
        conditions = [each.condition for each in self._seen]
        unused = 1 + max((int(each.regime) for each in conditions), default=0)
        condition = place(self._lens.view(features), conditions, self._lens, str(unused))
        room = max(MAX_BYTES // samples.nbytes, 2)
        seen = next((each for each in self._seen if each.condition is condition), None)
        if seen is None:
            if len(self._seen) >= min(MAX_REGIMES, room):
                del self._seen[int(np.argmin([each.stretches for each in self._seen]))]
            self._seen.append(seen := _Seen(features, condition))
        if seen.stretches % seen.every == 0:
            seen.samples.append(samples)
        seen.stretches += 1
        for each in self._seen:
            # Keeping every other one, and half as many from now on, leaves them evenly spread.
            while len(each.samples) > min(MAX_RECORDINGS, room // len(self._seen)):
                each.samples, each.every = each.samples[::2], 2 * each.every

    def _is_stop(self, seen: _Seen) -> bool:
        mean = seen.condition.first
        loudest = np.max([loudness(each.condition.first.profile) for each in self._seen], axis=0)
        toneless = power(mean.tones) < speed.CHANCE_POWER * len(mean.tones)
        under = (loudest - loudness(mean.profile)).mean()  # A weak axis has little to lose.
        return bool(under > (STOPPED_IF_TONELESS if toneless else STOPPED))


def _is_steady(run: View) -> bool:
    same_speed = speed.change(run.tones, run.tones[power(run.tones).argmax()]).novelty.max() < 0.5
    return bool(same_speed and np.ptp(loudness(run.profile).mean(axis=1)) < STEADY_LOUDNESS)
