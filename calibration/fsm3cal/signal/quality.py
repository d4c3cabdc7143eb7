"""Whether a window's samples can be trusted, and what to tell the user if they cannot."""

from typing import NamedTuple

import numpy as np

from fsm3cal.signal.recording import Floats
from fsm3cal.verdict import SensorCause, Verdict

MAX_G = 1e6
HEAVY_CLIPPING = 0.01
# Fewer samples than this share the highest value by chance.
MIN_PILE = 8
STUCK_S = 0.05
# A slow, coarse sensor repeats a value for 50 ms (ten samples at 200 Hz) by chance.
STUCK_MIN_SAMPLES = 40
# Below this rate a few shaft harmonics are the whole signal, and pass for swell or hum.
LOW_RATE_HZ = 1000


REASONS: dict[SensorCause, str] = {
    "bad_samples": "samples are NaN, infinite or absurdly large: check the sensor and its sample format",
    "stuck": "the signal is flat or stuck: check the sensor's cable, power and range",
    "clipped": "{share:.0%} of samples are clipped: choose a wider range or less gain",
    "hum": "the signal is mains hum: check the sensor's cable, power and grounding",
    "swell": "a slow swell drowns the signal: check for a loose cable or connector",
    "quiet": "it is quiet while other channels run: check that the sensor is still mounted",
    "noise": "the signal is only noise, with no machine in it: check the sensor's mounting, cable and power",
}


def sensor_fault(cause: SensorCause, channel: int, channels: int, share: float = 0.0) -> Verdict:
    reason = REASONS[cause].format(share=share)
    return Verdict(
        "sensor_fault", reason=reason if channels == 1 else f"channel {channel}: {reason}", cause=cause
    )


class Screening(NamedTuple):
    verdict: Verdict | None = None
    """A `sensor_fault`, if the window cannot be judged."""
    clipped: bool = False
    """Some samples hit the sensor's limit."""

    @property
    def reason(self) -> str | None:
        return self.verdict.reason if self.verdict else None


_CLEAN = Screening()


def screen(windows: Floats, rate_hz: float) -> list[Screening]:
    """One screening for each of (windows, channels, samples): bad numbers, a stuck line or clipping."""
    stuck_run = min(max(round(STUCK_S * rate_hz), STUCK_MIN_SAMPLES), windows.shape[-1])
    screenings = [_CLEAN] * len(windows)
    for window, channel in zip(*np.nonzero(_suspects(windows, stuck_run)), strict=True):
        cause, clipped = _examine(windows[window, channel], stuck_run)
        if (cause or clipped) and screenings[window].verdict is None:
            verdict = sensor_fault(cause, channel, windows.shape[1], clipped) if cause else None
            screenings[window] = Screening(verdict, clipped > 0)
    return screenings


def _suspects(windows: Floats, stuck_run: int) -> np.ndarray:
    """(windows, channels): cheap tests that every bad channel fails, and few good ones."""
    # A stuck run holds at least eight of these probes in a row.
    probes = windows[..., :: max(stuck_run // 8, 1)]
    suspects = (probes[..., 1:] == probes[..., :-1]).sum(axis=-1) >= min(7, probes.shape[-1] - 1)
    for index in np.ndindex(suspects.shape):
        samples = windows[index]  # One channel at a time, which then stays in the cache.
        first_high, first_low = samples.argmax(), samples.argmin()
        high, low = samples[first_high], samples[first_low]
        pile = max(
            np.count_nonzero(samples[first_high:] == high), np.count_nonzero(samples[first_low:] == low)
        )
        if pile >= MIN_PILE or not -MAX_G < low <= high < MAX_G:
            suspects[index] = True
    return suspects


def _examine(samples: Floats, stuck_run: int) -> tuple[SensorCause | None, float]:
    """What is wrong with one channel, and the share of its samples that are clipped."""
    if not np.abs(samples).max() < MAX_G:
        return "bad_samples", 0.0
    if _longest_run(samples) >= stuck_run:
        return "stuck", 0.0
    clipped = (_pile_at_top(samples) + _pile_at_top(-samples)) / len(samples)
    return "clipped" if clipped >= HEAVY_CLIPPING else None, clipped


def _longest_run(samples: Floats) -> int:
    repeats = np.flatnonzero(samples[1:] == samples[:-1])
    breaks = np.flatnonzero(np.diff(repeats) != 1)
    return int(np.diff(breaks, prepend=-1, append=len(repeats) - 1).max()) + 1


def _pile_at_top(samples: Floats) -> int:
    """How many samples lie on an upper rail, wherever that is; 0 if the top value is an ordinary peak.

    A rail holds many more samples than the values just under it. The crest of a steady tone does not,
    nor does the top step of a coarse converter.
    """
    top = samples.max()
    pile = int(np.count_nonzero(samples == top))
    if pile < MIN_PILE:
        return 0
    rest = samples[samples < top]
    under = np.count_nonzero(rest == rest.max())
    if pile < 4 * (under + 1):
        return 0
    # A quiet sensor that flickers between a few steps sits mostly on one of them.
    return pile if len(np.unique(rest)) >= 8 else 0
