"""Takes an asset's readings off the inference loop: its lines each minute, and its spectra each hour."""

import math
import time

from fsm3cal.evidence.frequencies import forcing_frequencies
from fsm3cal.evidence.machine import Machine
from fsm3cal.evidence.readings import line_heights, pack
from fsm3cal.evidence.shaft import shaft_speed
from fsm3cal.evidence.spectra import corrected_spectrum, envelope
from fsm3cal.verdict import Verdict
from fsm3d.history.readings import Reading, Readings
from fsm3d.history.trends import enrolled_regime
from fsm3d.pipeline.background import BackgroundWorker
from fsm3d.pipeline.windows import Window

LINES_EVERY_S = 60
SPECTRA_EVERY_S = 3600
ENVELOPE_TOP_HZ = 1000


class Interval:
    """It passes by stream time or by the clock, whichever is ahead, for replays and sleeping sensors."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._stream_s = math.inf
        self._began = time.monotonic()

    def has_passed(self, seconds: float) -> bool:
        """Count these seconds of signal. It has passed at the first call, and begins again each time."""
        self._stream_s += seconds
        if max(self._stream_s, time.monotonic() - self._began) < self._period_s:
            return False
        self._stream_s, self._began = 0.0, time.monotonic()
        return True


class ReadingTaker:
    def __init__(self, readings: Readings, asset: str, machine: Machine, worker: BackgroundWorker) -> None:
        self._readings = readings
        self._asset = asset
        self._machine = machine
        self._frequencies = forcing_frequencies(machine)
        self._worker = worker
        self._minute, self._hour = Interval(LINES_EVERY_S), Interval(SPECTRA_EVERY_S)
        self._due: dict[bool, tuple[Window, Verdict, float]] = {}
        """By whether it is hourly. A worker that falls behind skips readings, and holds only these."""

    def add(self, window: Window, verdict: Verdict) -> None:
        """A window of the running machine."""
        has_lines = self._minute.has_passed(window.seconds) and (verdict.speed_rpm or self._machine.speed_rpm)
        if (hourly := self._hour.has_passed(window.seconds)) or has_lines:
            self._due[hourly] = window, verdict, time.time()
            self._worker.add(self._take_due)

    def _take_due(self) -> None:
        for hourly in (True, False):
            if due := self._due.pop(hourly, None):
                self._take(*due, hourly)

    def _take(self, window: Window, verdict: Verdict, at: float, hourly: bool) -> None:
        speed = shaft_speed(self._machine, window.samples[None], window.rate_hz, verdict.speed_rpm)
        by_channel = []
        for signal in window.samples:
            plain = corrected_spectrum(signal, window.rate_hz)
            demodulated = corrected_spectrum(*envelope(signal, window.rate_hz))
            reading = Reading(
                time=at,
                regime=enrolled_regime(verdict),
                speed_rpm=round(speed.hz * 60, 1) if speed else None,
                lines=line_heights(self._frequencies, plain, demodulated, speed) if speed else {},
                spectrum=pack(plain) if hourly else None,
                envelope=pack(demodulated, ENVELOPE_TOP_HZ) if hourly else None,
            )
            by_channel.append(reading)
        self._readings.add(self._asset, by_channel)
