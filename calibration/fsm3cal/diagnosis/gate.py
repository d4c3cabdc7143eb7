"""Whether a machine is running at all, and whether its sensor hears it, from a window's indicators."""

from collections.abc import Sequence

import numpy as np

from fsm3.features.columns import BANDS, HUM_SHARE, HUM_SLIP, RESONANCE, RMS, STRUCTURE, SWELL_SHARE
from fsm3.parameters import Tuning
from fsm3cal.diagnosis.arrays import Flags
from fsm3cal.signal.quality import LOW_RATE_HZ, sensor_fault
from fsm3cal.signal.recording import Floats
from fsm3cal.verdict import SensorCause, Verdict

_FADED = 1 / 3
"""With less than this share of its structure, the machine has gone from a signal."""

_NOISE_STRUCTURE = 3
"""Noise has less in all but one window of a thousand."""


class Gate:
    """Judges against the asset's healthy signal where there is some. All its limits are by channel."""

    def __init__(self, healthy: Sequence[Floats], rate_hz: float, settings: Tuning) -> None:
        """`healthy` holds the indicators (windows, channels, K) of each healthy enrolment."""
        self._settings, self._trained, self._low_rate = settings, bool(healthy), rate_hz < LOW_RATE_HZ
        # An aliased tone can pass through the lowest frequencies, but it leaves the rest of the signal there.
        self._swell_share = 0.9 if self._low_rate else settings.swell_share
        self._quietest: Floats | float = 0.0
        self._rest_below: Floats | float = 0.0
        self._swell_above: Floats | float = np.inf if self._low_rate else 0.0
        self._structure: Floats | float = -np.inf
        if not healthy:
            return
        typical = np.stack([np.median(each, axis=0) for each in healthy])
        power = typical[..., RMS] ** 2
        self._quietest, self._loudest = typical[..., RMS].min(axis=0), typical[..., RMS].max(axis=0)
        self._bands = typical[..., BANDS].max(axis=0)
        self._rest_below = (power * (1 - typical[..., HUM_SHARE])).min(axis=0) * settings.weak_off_level**2
        # A machine that is itself hardly more than noise leaves noise to the detector.
        structure = typical[..., STRUCTURE].min(axis=0)
        self._structure = np.where(structure > 2.5 * settings.sigmas, structure, -np.inf)
        if self._low_rate:
            swells = [(each[..., RMS] ** 2 * each[..., SWELL_SHARE]).max(axis=0) for each in healthy]
            self._swell_above = 10 * np.max(swells, axis=0)

    def judge(self, indicators: Floats) -> list[Verdict | None]:
        """For each of (windows, channels, K): `off`, `sensor_fault`, or None to go on to the bank."""
        settings, rms = self._settings, indicators[..., RMS]
        swell_share, hum_share = indicators[..., SWELL_SHARE], indicators[..., HUM_SHARE]
        faded = indicators[..., STRUCTURE] < _FADED * self._structure
        quiet, noise = (
            rms < settings.off_level * self._quietest,
            faded & (indicators[..., STRUCTURE] < _NOISE_STRUCTURE),
        )
        hum, swell = hum_share > settings.hum_share, swell_share > self._swell_share
        verdicts: list[Verdict | None] = [None] * len(indicators)
        if not (quiet | faded | hum | swell).any():
            return verdicts
        # A two-pole motor turns at the mains' frequency, or a little under. Unlike hum, it rings its machine.
        shaft = (abs(indicators[..., HUM_SLIP]) > settings.motor_slip) | self._low_rate
        shaft |= indicators[..., RESONANCE] > settings.sigmas
        hum &= ~shaft | (rms**2 * (1 - hum_share) < self._rest_below)
        fallen = rms < settings.weak_off_level * self._quietest
        if self._trained:
            noise &= rms < self._loudest
            # A stopped machine leaves the sensor's own noise, which was there all along.
            ceased = faded & self._was_there(indicators) & fallen
            quiet |= ceased & fallen.all(axis=1, keepdims=True)
        swell &= (rms**2 * swell_share > self._swell_above) & ~quiet
        troubles: dict[SensorCause, Flags] = {"hum": hum, "swell": swell, "quiet": quiet, "noise": noise}
        for window in np.flatnonzero((quiet | noise | hum | swell).any(axis=1)):
            cause, channels = next(
                (cause, each[window]) for cause, each in troubles.items() if each[window].any()
            )
            verdicts[window] = (
                Verdict("off")
                if fallen[window].all() and quiet[window].any() and cause != "hum"
                else sensor_fault(cause, int(channels.argmax()), len(channels))
            )
        return verdicts

    def _was_there(self, indicators: Floats) -> Flags:
        """Whether next to none of the power lies above what healthy running has in the same band."""
        added = np.maximum(indicators[..., BANDS] ** 2 - self._bands**2, 0).sum(axis=-1)
        return added < self._settings.off_level * indicators[..., RMS] ** 2


def stops_among(indicators: Floats, settings: Tuning) -> Flags:
    """Which of (windows, channels, K) are a stop beside the loudest, which needs nothing enrolled."""
    rms, structure = (indicators[..., each].sum(axis=1) for each in (RMS, STRUCTURE))
    loudest = rms.argmax()
    # Slow running can be quiet too, but it keeps its tones.
    faded = (rms < settings.weak_off_level * rms[loudest]) & (structure < _FADED * structure[loudest])
    return faded | (rms < _FADED * settings.off_level * rms[loudest])
