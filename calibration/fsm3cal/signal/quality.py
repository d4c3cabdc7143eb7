"""Whether a window can be trusted, and whether the machine is running at all.

`screen` looks at the samples, before the network. `Gate` looks at the indicators that come out of it.
"""

from dataclasses import dataclass

import numpy as np

from fsm3.features.columns import HUM_SHARE, HUM_SLIP, RMS, SWELL_SHARE
from fsm3cal.signal.recording import Floats
from fsm3cal.verdict import Verdict

MAX_G = 1e6
HEAVY_CLIPPING = 0.01
# Fewer samples than this share the highest value by chance.
MIN_PILE = 8
STUCK_S = 0.05
# A slow, coarse sensor repeats a value for 50 ms (ten samples at 200 Hz) by chance.
STUCK_MIN_SAMPLES = 40
MAX_SWELL_SHARE = 0.5
MAX_HUM_SHARE = 0.8
# An induction motor turns at least this much slower than mains, which itself strays less.
MOTOR_SLIP = 0.005
OFF_LEVEL = 0.1
# A weak axis soon meets the sensor's own noise, so beside a quiet one it need fall only this far.
WEAK_OFF_LEVEL = 0.5
# Below this rate a few shaft harmonics are the whole signal, and pass for swell or hum.
LOW_RATE_HZ = 1000


@dataclass(frozen=True)
class Screening:
    reason: str | None = None
    """Why the window cannot be judged."""
    clipped: bool = False
    """Some samples hit the sensor's limit."""


_CLEAN = Screening()


def screen(windows: Floats, rate_hz: float) -> list[Screening]:
    """One screening for each of (windows, channels, samples): bad numbers, a stuck line or clipping."""
    stuck_run = min(max(round(STUCK_S * rate_hz), STUCK_MIN_SAMPLES), windows.shape[-1])
    screenings = [_CLEAN] * len(windows)
    for window, channel in zip(*np.nonzero(_suspects(windows, stuck_run)), strict=True):
        screening = _examine(windows[window, channel], stuck_run)
        if screening != _CLEAN and screenings[window].reason is None:
            reason = screening.reason and _on_channel(screening.reason, channel, windows.shape[1])
            screenings[window] = Screening(reason, screening.clipped)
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


def _examine(samples: Floats, stuck_run: int) -> Screening:
    if not np.abs(samples).max() < MAX_G:
        return Screening(
            "samples are NaN, infinite or absurdly large: check the sensor and its sample format"
        )
    if _longest_run(samples) >= stuck_run:
        return Screening("the signal is flat or stuck: check the sensor's cable, power and range")
    clipped = (_pile_at_top(samples) + _pile_at_top(-samples)) / len(samples)
    if clipped >= HEAVY_CLIPPING:
        return Screening(f"{clipped:.0%} of samples are clipped: choose a wider range or less gain", True)
    return Screening(clipped=clipped > 0)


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


def _on_channel(reason: str, channel: int, channels: int) -> str:
    return reason if channels == 1 else f"channel {channel}: {reason}"


_SWELL = "a slow swell drowns the signal: check for a loose cable or connector"
_HUM = "the signal is mains hum: check the sensor's cable, power and grounding"
_QUIET = "it is quiet while other channels run: check that the sensor is still mounted"


class Gate:
    """Tells a stopped machine, swell and hum, against the asset's healthy signal where there is some."""

    def __init__(self, healthy_indicators: Floats | None, rate_hz: float) -> None:
        """`healthy_indicators` is (windows, channels, K). All limits are powers, in g², by channel."""
        self._off_below: Floats | float = 0.0
        self._rest_below: Floats | float = 0.0
        self._low_rate = rate_hz < LOW_RATE_HZ
        self._swell_above: Floats | float = np.inf if self._low_rate else 0.0
        if healthy_indicators is None or not len(healthy_indicators):
            return
        power = healthy_indicators[..., RMS] ** 2
        self._off_below = OFF_LEVEL**2 * power.min(axis=0)
        self._rest_below = 0.25 * (power * (1 - healthy_indicators[..., HUM_SHARE])).min(axis=0)
        if self._low_rate:
            self._swell_above = 10 * (power * healthy_indicators[..., SWELL_SHARE]).max(axis=0)

    def judge(self, indicators: Floats) -> list[Verdict | None]:
        """For each of (windows, channels, K): `off`, `sensor_fault`, or None to go on to the bank."""
        power = indicators[..., RMS] ** 2
        swell_share, hum_share = indicators[..., SWELL_SHARE], indicators[..., HUM_SHARE]
        quiet = power < self._off_below
        verdicts: list[Verdict | None] = [None] * len(indicators)
        if not (quiet | (hum_share > MAX_HUM_SHARE) | (swell_share > MAX_SWELL_SHARE)).any():
            return verdicts
        # What could be the shaft's own tones is hum only if the rest of the machine's signal has gone.
        could_be_shaft = self._low_rate | (abs(indicators[..., HUM_SLIP]) > MOTOR_SLIP)
        hum = (hum_share > MAX_HUM_SHARE) & (~could_be_shaft | (power * (1 - hum_share) < self._rest_below))
        # A stopped machine leaves only the sensor's own drift, which is no swell.
        swell = (swell_share > MAX_SWELL_SHARE) & (power * swell_share > self._swell_above) & ~quiet
        for window in np.flatnonzero((quiet | hum | swell).any(axis=1)):
            fallen = power[window] < self._off_below * (WEAK_OFF_LEVEL / OFF_LEVEL) ** 2
            stopped = quiet[window].any() and fallen.all() and not hum[window].any()
            verdicts[window] = (
                Verdict("off") if stopped else _fault(hum[window], swell[window], quiet[window])
            )
        return verdicts


def _fault(hum: np.ndarray, swell: np.ndarray, quiet: np.ndarray) -> Verdict:
    reason, found = next(pair for pair in ((_HUM, hum), (_SWELL, swell), (_QUIET, quiet)) if pair[1].any())
    return Verdict("sensor_fault", reason=_on_channel(reason, int(found.argmax()), len(found)))
