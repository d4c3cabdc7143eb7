"""One second of signal as `fsm3d watch` shows it."""

from dataclasses import dataclass

import numpy as np
from rich.console import Group
from rich.text import Text

from fsm3cal.evidence.spectra import TINY_G, spectrum
from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.signal.wording import describe_points
from fsm3cal.verdict import ABNORMAL, Verdict
from fsm3d.pipeline.windows import Window

BANDS = 64
RANGE_DB = 64
PLOT_ROWS = 12
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_MARGIN = 9


@dataclass(frozen=True)
class ChannelView:
    channel: int
    rms_g: float
    peak_g: float
    mean_g: float
    strongest_hz: float
    spectrum_g: list[float]
    """The highest line in each of `BANDS` equal bands, up to half the rate."""


@dataclass(frozen=True)
class LiveView:
    verdict: Verdict
    rate_hz: float | None = None
    channels: tuple[ChannelView, ...] = ()

    @classmethod
    def of(cls, window: Window, verdict: Verdict) -> "LiveView":
        # The verdict already says so when samples are not numbers.
        samples = np.nan_to_num(window.samples, posinf=0, neginf=0).clip(-1e9, 1e9)
        lines = spectrum(samples, window.rate_hz)
        starts = np.linspace(0, lines.amplitude.shape[1], BANDS, endpoint=False).astype(int)
        channels = tuple(
            ChannelView(
                channel=number,
                rms_g=float(signal.std()),
                peak_g=float(np.abs(signal - signal.mean()).max()),
                mean_g=float(signal.mean()),
                strongest_hz=float(amplitude.argmax() * lines.bin_hz),
                spectrum_g=np.maximum.reduceat(amplitude, starts).tolist(),
            )
            for (number, _), signal, amplitude in zip(window.wiring, samples, lines.amplitude, strict=True)
        )
        return cls(verdict, window.rate_hz, channels)

    @property
    def headline(self) -> str:
        verdict = self.verdict
        notes = [
            verdict.label or verdict.reason,
            describe_points([OperatingPoint(verdict.speed_rpm, verdict.load)]),
            None if verdict.distance is None else f"distance {verdict.distance:.2f} (the limit is 1)",
            "a few samples clip" if verdict.clipped and verdict.state != "sensor_fault" else None,
            "run `fsm3d enroll --healthy`" if verdict.state == "untrained" else None,
        ]
        return "; ".join(filter(None, [verdict.state, *notes]))

    def line(self) -> str:
        levels = " ".join(f"{channel.rms_g:.4g}" for channel in self.channels)
        return f"rms {levels} g; {self.headline}" if levels else self.headline

    def screen(self, title: str) -> Group:
        amiss = self.verdict.state in (*ABNORMAL, "sensor_fault", "no_data")
        parts = [Text(title, style="bold"), Text(self.headline, style="bold red" if amiss else "")]
        rows = max(PLOT_ROWS // max(len(self.channels), 1), 1)
        for channel in self.channels:
            levels = (
                f"\nchannel {channel.channel}: rms {channel.rms_g:.4g} g, peak {channel.peak_g:.3g} g, "
                f"offset {channel.mean_g:.3g} g, strongest at {channel.strongest_hz:.0f} Hz"
            )
            parts += map(Text, [levels, *_plot(channel.spectrum_g, rows)])
        if self.rate_hz:
            parts.append(Text(" " * _MARGIN + "0" + f"{self.rate_hz / 2:.0f} Hz".rjust(BANDS - 1)))
        return Group(*parts)


def _plot(spectrum_g: list[float], rows: int) -> list[str]:
    """Bars on a decibel scale, under the next power of ten so that the scale holds still."""
    top_g = 10 ** np.ceil(np.log10(max(*spectrum_g, TINY_G)))
    decibels = 20 * np.log10(np.maximum(spectrum_g, TINY_G) / top_g)
    eighths = np.round((1 + decibels / RANGE_DB) * rows * 8).astype(int)
    labels = {0: f"-{RANGE_DB} dB", rows - 1: f"{top_g:g} g"}
    return [
        labels.get(row, "").rjust(_MARGIN - 1)
        + " "
        + "".join(_EIGHTHS[n] for n in (eighths - 8 * row).clip(0, 8))
        for row in reversed(range(rows))
    ]
