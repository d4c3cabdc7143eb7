"""Find a channel's true scale, from a reference shaker or from gravity."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fsm3.errors import UserError
from fsm3cal.evidence.spectra import spectrum
from fsm3cal.signal.quality import screen
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.stored import Wiring
from fsm3cal.signal.units import Scale, phrases_of
from fsm3d.config.sources import SourceSettings
from fsm3d.pipeline.windows import Window

MIN_TONE_SHARE = 0.9
MAX_DRIFT = 0.02
MAX_UNREST = 0.05
# The Hann window spreads a tone over these bins on either side, and 1.5 times its power in all.
_TONE_BINS = 3
_HANN_BANDWIDTH = 1.5


@dataclass(frozen=True)
class ShakerReading:
    channel: int
    """Of the source."""
    measured_g: float
    """By the present scale."""
    true_g: float
    tone_hz: float | None = None


def from_shaker(windows: Sequence[Window], rms_g: float, channel: int | None) -> ShakerReading:
    """Only the shaker's tone counts, not noise or hum beside it."""
    samples, rate_hz, wiring = _stack(windows)
    lines = spectrum(samples, rate_hz)
    power = lines.amplitude.astype(np.float64) ** 2 / (2 * _HANN_BANDWIDTH)
    index = _choose(channel, wiring, np.sqrt(power.mean(axis=0).max(axis=-1)))
    for finding in screen(samples[:, [index]], rate_hz):
        if finding.reason or finding.clipped:
            raise UserError(finding.reason or "the signal clips: turn the shaker down")
    power = power[:, index]
    peak = int(power.mean(axis=0).argmax())
    tone = power[:, max(peak - _TONE_BINS, 0) : peak + _TONE_BINS + 1].sum(axis=1)
    if (share := tone.sum() / power.sum()) < MIN_TONE_SHARE:
        raise UserError(
            f"the strongest tone has only {share:.0%} of the signal's power: "
            "start the shaker, and check that the sensor is fixed to it"
        )
    levels = np.sqrt(tone)
    if np.ptp(levels) > MAX_DRIFT * levels.mean():
        raise UserError("the shaker's level is not steady: let it settle, and try again")
    return ShakerReading(wiring[index][0], float(levels.mean()), rms_g, peak * lines.bin_hz)


def from_gravity(up: Sequence[Window], down: Sequence[Window], channel: int | None) -> ShakerReading:
    """Turning the sensor over changes its reading by 2 g, whatever its zero offset."""
    wiring = _stack([*up, *down])[2]
    poses = [_stack(pose)[0].astype(np.float64) for pose in (up, down)]
    change = np.abs(poses[0].mean(axis=(0, 2)) - poses[1].mean(axis=(0, 2)))
    index = _choose(channel, wiring, change)
    unrest = max(pose[:, index].std() for pose in poses)
    if not unrest < MAX_UNREST * change[index]:
        raise UserError(
            "the reading did not move from one steady level to another: hold the sensor still, away from "
            "the machine; and use --shaker for a piezo sensor or a sound card, which cannot feel gravity"
        )
    return ShakerReading(wiring[index][0], float(change[index] / 2), 1.0)


def corrected_unit(source: SourceSettings, reading: ShakerReading) -> str | None:
    """What `unit` should be for that channel, in its present form. None where the device sets it."""
    unit = getattr(source, "unit", None)
    if unit is None:
        return None
    phrases = phrases_of(unit)
    present = phrases[reading.channel] if len(phrases) > 1 else phrases[0]
    return Scale.parse(present).times(reading.true_g / reading.measured_g)


def _stack(windows: Sequence[Window]) -> tuple[Floats, float, Wiring]:
    if len({(window.rate_hz, window.wiring) for window in windows}) > 1:
        raise UserError("the source changed its rate or channels meanwhile: try again")
    return np.stack([window.samples for window in windows]), windows[0].rate_hz, windows[0].wiring


def _choose(channel: int | None, wiring: Wiring, response_g: np.ndarray) -> int:
    """The place of the named channel, or else of the one that plainly responded."""
    channels = [number for number, _ in wiring]
    if channel is not None:
        if channel not in channels:
            raise UserError(
                f"the asset does not read channel {channel}: pass --channel with one of {channels}"
            )
        return channels.index(channel)
    raw = response_g / [scale for _, scale in wiring]
    if np.count_nonzero(raw > raw.max() / 5) > 1:
        raise UserError(
            f"several channels responded: line the axis up better, or pass --channel with one of {channels}"
        )
    return int(raw.argmax())
