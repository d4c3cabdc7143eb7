"""An alert's evidence as one plain sentence."""

from typing import Final

from fsm3cal.evidence.machine import Machine
from fsm3cal.evidence.types import Evidence, Excess, Growth

_QUANTITIES: Final = {
    "rms_g": "RMS acceleration",
    "peak_g": "peak acceleration",
    "velocity_mm_s": "velocity",
    "envelope_g": "envelope level",
}
_NOTABLE_EXCESS: Final = 1.15


def summarise(evidence: Evidence, machine: Machine, label: str | None, channels: int) -> str:
    """An enrolled fault's `label` goes before the likely cause, since someone found it on this machine."""
    cause, excess = None if label else evidence.cause, evidence.excess
    unnamed = "level too high" if excess and excess.of == "limit" else "abnormal vibration"
    subject = [label or (cause.name if cause else unnamed).capitalize()]
    if cause and cause.component:
        subject.append(cause.component)
    elif channels > 1 or machine.channel_names:
        subject.append(machine.channel_name((cause or evidence).channel))
    figures = [_level(excess)] if excess else []
    figures += [_rate(evidence.growth)] if evidence.growth else []
    return ": ".join(filter(None, [", ".join(subject), ", ".join(figures)]))


def _level(excess: Excess) -> str:
    if excess.of == "healthy" and excess.times < _NOTABLE_EXCESS:
        return "no louder than healthy overall"
    times = f"{excess.times:.{1 if excess.times < 10 else 0}f}"
    return (
        f"{_QUANTITIES[excess.quantity]} {times} times {'healthy' if excess.of == 'healthy' else 'its limit'}"
    )


def _rate(growth: Growth) -> str:
    units = ("days", 24), ("hours", 1), ("minutes", 1 / 60)
    unit, hours = next((each for each in units if growth.doubling_h >= 3 * each[1]), ("seconds", 1 / 3600))
    about, fastest, slowest = (round(float(f"{each / hours:.2g}")) for _, each in growth)
    return f"doubling in about {about} {unit} ({fastest} to {slowest})"
