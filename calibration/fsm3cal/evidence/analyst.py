"""Reads one machine's indicators as a vibration analyst would: beside their healthy values."""

from collections.abc import Mapping
from typing import Final, Literal

import numpy as np

from fsm3.features import columns
from fsm3cal.evidence import limits
from fsm3cal.evidence.causes import Diagnosis, likely_cause
from fsm3cal.evidence.machine import Machine
from fsm3cal.evidence.spectra import TINY_G, envelope_band_hz
from fsm3cal.evidence.types import BandChange, ChannelLevels, Evidence, Excess, Levels, Quantity, Severity
from fsm3cal.signal.recording import Floats

CRITICAL_RMS_RISE: Final = 2.0
CRITICAL_ENVELOPE_RISE: Final = 3.0
"""A machine alert is critical at these multiples of the loudest healthy running in the window's regime."""

_SLOW_RPM: Final = 600
_CLEAR_EXCESS: Final = 1.5
_CHANNELS_SEARCHED: Final = 4
_LEAST_CHANGE_DB: Final = 2.0
_BANDS_SHOWN: Final = 3
_EDGES_HZ: Final = np.array(columns.BAND_EDGES_HZ)

# How far mere noise rises and falls in each band, which a short enrolment would understate: four standard
# deviations of the cube root of its power, which is close to Gaussian.
_SCATTER: Final = 4 / 3 * np.sqrt(2 / np.diff(_EDGES_HZ))
_RISE_DB: Final = 30 * np.log10(1 + _SCATTER)
_FALL_DB: Final = 30 * np.log10(np.maximum(1 - _SCATTER, 0.01))


class Analyst:
    """`healthy_indicators` is (windows, channels, K), from the regime that the machine runs in."""

    def __init__(self, machine: Machine, healthy_indicators: "Floats | None", rate_hz: float) -> None:
        self._machine = machine
        self._rate_hz = rate_hz
        slow = machine.speed_rpm is not None and machine.speed_rpm < _SLOW_RPM
        self._velocity_column = columns.SLOW_VELOCITY if slow else columns.VELOCITY
        first, last = np.searchsorted(_EDGES_HZ, envelope_band_hz(rate_hz)) - 1 + columns.BANDS.start
        self._envelope_columns = slice(first, last + 1)
        self._healthy = None
        if healthy_indicators is not None and len(healthy_indicators):
            self._healthy = _HealthyRange(healthy_indicators, self._envelope_level(healthy_indicators))
        self._limits = limits.lowest_limits(machine)

    def levels(self, indicators: Floats) -> Levels:
        """indicators: (channels, K)."""
        channels = self._channel_levels(indicators)
        # Zones are lettered in rising order, so the highest of those is the worst too.
        highest = {
            field: max(getattr(each, field) for each in channels)
            for field, value in vars(channels[0]).items()
            if value is not None
        }
        return Levels(**highest, channels=channels)

    def level_alarm(self, levels: Levels) -> tuple[Severity, str] | None:
        return limits.breach(self._machine, levels)

    def enrolment_doubt(self, indicators: Floats) -> str | None:
        """indicators: (windows, channels, K) of signal that the user is about to call healthy."""
        alarm = self.level_alarm(self.levels(np.median(indicators, axis=0)))
        return f"{alarm[1]}: this machine may not be healthy" if alarm else None

    def severity(self, indicators: Floats) -> Severity:
        """How grave a machine alert is, by this window's (channels, K) indicators alone."""
        if self._healthy is None:
            return "warning"
        loud = indicators[:, columns.RMS] > CRITICAL_RMS_RISE * self._healthy.high[:, columns.RMS]
        ringing = self._envelope_level(indicators) > CRITICAL_ENVELOPE_RISE * self._healthy.high_envelope
        return "critical" if (loud | ringing).any() else "warning"

    def excess_over_healthy(self, indicators: Floats) -> Excess | None:
        """The level that stands furthest above healthy. The peak is left out, as too unsteady."""
        if self._healthy is None:
            return None
        healthy = self._quantities(self._healthy.typical)
        del healthy["peak_g"]
        return self._excess(indicators, healthy, "healthy")

    def excess_over_limit(self, indicators: Floats) -> Excess | None:
        return self._excess(indicators, self._limits, "limit")

    def explain(self, indicators: Floats, excess: Excess | None) -> Evidence:
        """The figures of the channel that drives the alert or, if no level stands out, that changed most."""
        healthy = self._healthy
        if excess and (excess.of == "limit" or excess.times >= _CLEAR_EXCESS):
            channel = excess.channel
        else:
            channel = self._most_changed(indicators)[0]
        return Evidence(
            channel=channel,
            levels=self._channel_levels(indicators)[channel],
            healthy=self._channel_levels(healthy.typical)[channel] if healthy else None,
            bands=self._changed_bands(healthy, indicators, channel) if healthy else [],
            excess=excess,
        )

    def diagnose(
        self, windows: Floats, rate_hz: float, indicators: Floats, told_rpm: float | None, familiar: bool
    ) -> Diagnosis | None:
        """The likely cause. windows: the latest (windows, channels, samples). This alone is slow.

        Healthy levels count only if the regime is `familiar`, since the line at 1× grows with the speed.
        """
        channels = self._most_changed(indicators)[:_CHANNELS_SEARCHED]
        healthy = self._healthy.typical[channels] if self._healthy and familiar else None
        found = likely_cause(self._machine, windows[:, channels], rate_hz, told_rpm, healthy)
        return found.on_channel(channels[found.cause.channel]) if found else None

    def _most_changed(self, indicators: Floats) -> list[int]:
        """The channels in that order or, with nothing to compare them with, loudest first."""
        healthy = self._healthy
        changes = healthy.weighted_changes(indicators).max(axis=1) if healthy else indicators[:, columns.RMS]
        return np.argsort(-changes, kind="stable").tolist()

    def _quantities(self, indicators: Floats) -> dict[Quantity, Floats]:
        found: dict[Quantity, Floats] = {
            "rms_g": indicators[:, columns.RMS],
            "peak_g": indicators[:, columns.PEAK],
            "envelope_g": self._envelope_level(indicators),
        }
        if limits.covers_velocity(self._rate_hz):
            found["velocity_mm_s"] = indicators[:, self._velocity_column]
        return found

    def _excess(
        self,
        indicators: Floats,
        references: "Mapping[Quantity, Floats | float]",
        of: Literal["healthy", "limit"],
    ) -> Excess | None:
        ratios = {
            quantity: levels / np.maximum(references[quantity], TINY_G)
            for quantity, levels in (self._quantities(indicators).items() if references else ())
            if quantity in references
        }
        if not ratios:
            return None
        quantity = max(ratios, key=lambda each: ratios[each].max())
        times = _rounded(ratios[quantity].max(), digits=3)
        return Excess(quantity=quantity, channel=int(ratios[quantity].argmax()), times=times, of=of)

    def _channel_levels(self, indicators: Floats) -> list[ChannelLevels]:
        found = []
        rows, envelopes = indicators[:, : columns.SWELL_SHARE].tolist(), self._envelope_level(indicators)
        for row, envelope_g in zip(rows, envelopes.tolist(), strict=True):
            velocity = _rounded(row[self._velocity_column]) if limits.covers_velocity(self._rate_hz) else None
            levels = ChannelLevels(
                rms_g=_rounded(row[columns.RMS]),
                peak_g=_rounded(row[columns.PEAK]),
                crest=_rounded(row[columns.PEAK] / max(row[columns.RMS], TINY_G)),
                kurtosis=_rounded(row[columns.KURTOSIS]),
                velocity_mm_s=velocity,
                envelope_g=_rounded(envelope_g),
                zone=limits.zone(self._machine.iso_class, velocity),
            )
            found.append(levels)
        return found

    def _envelope_level(self, indicators: Floats) -> Floats:
        return np.sqrt(np.square(indicators[..., self._envelope_columns]).sum(axis=-1))

    def _changed_bands(self, healthy: "_HealthyRange", indicators: Floats, channel: int) -> list[BandChange]:
        weights = healthy.weighted_changes(indicators)[channel]
        now, before = indicators[channel, columns.BANDS], healthy.typical[channel, columns.BANDS]
        changes = [
            BandChange(
                low_hz=_rounded(_EDGES_HZ[band], digits=3),
                high_hz=_rounded(min(_EDGES_HZ[band + 1], self._rate_hz / 2), digits=3),
                rms_g=_rounded(now[band]),
                healthy_g=_rounded(before[band]),
                change_db=round(float(_decibels(now[band]) - _decibels(before[band])), 1),
            )
            for band in np.argsort(-weights)[:_BANDS_SHOWN]
            if weights[band] > 0
        ]
        return sorted(changes, key=lambda change: -abs(change.change_db))


class _HealthyRange:
    """The usual value and the range of each indicator, all (channels, K)."""

    def __init__(self, indicators: Floats, envelope_levels: Floats) -> None:
        self.low, self.typical, self.high = np.quantile(indicators, [0.02, 0.5, 0.98], axis=0)
        self.high_envelope = np.quantile(envelope_levels, 0.98, axis=0)

    def weighted_changes(self, indicators: Floats) -> Floats:
        """(channels, bands): dB beyond the healthy range, or 0 where the change is not worth a mention."""
        now = _decibels(indicators[:, columns.BANDS])
        low, typical, high = (_decibels(row[:, columns.BANDS]) for row in (self.low, self.typical, self.high))
        beyond = np.maximum(
            now - np.maximum(high, typical + _RISE_DB), np.minimum(low, typical + _FALL_DB) - now
        )
        return np.where((beyond > 0) & (np.abs(now - typical) >= _LEAST_CHANGE_DB), beyond, 0)


def _decibels(level_g: Floats) -> Floats:
    return 20 * np.log10(np.maximum(level_g, TINY_G))


def _rounded(value: float, digits: int = 4) -> float:
    """Payloads should not carry digits that no sensor can vouch for."""
    return float(f"{value:.{digits}g}")
