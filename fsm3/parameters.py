"""Every number that turns features into a verdict. They travel in the model file."""

from dataclasses import dataclass, field
from typing import Any, Final

SCORES: Final = ("shape", "rise", "fall", "tone", "ringing")
"""The detector's measures of a change from healthy."""
GAPS: Final = ("faster", "slower", "between", "load", "unknown_load", "changing")
"""The ways in which an operating point can lie off the enrolled ones."""
RANKING: Final = ("shape", "shape_distance", "floor", "resonances", "lines", "tones", "envelope")
"""The likenesses by which the classifier picks the nearest fault."""
REJECTION: Final = (
    "lines",
    "tones",
    "envelope",
    "shape",
    "own_resonances",
    "own_tonal",
    "same_running",
    "slip",
    "lead",
    "lone",
    "lone_resonances",
    "bias",
)
"""The evidence by which it decides whether the window shows that fault, or one never enrolled."""


@dataclass(frozen=True)
class Tuning:
    """Set by hand, each for its reason. Logarithms are natural logarithms of power: 1 is 4.3 dB."""

    speed_tolerance: float = 0.05
    """In octaves. A nominal speed may be 3% out, and an induction motor slips about as much under load."""
    slip_cost: float = 0.04
    """The likeness that it costs to align two told speeds that far off their ratio. It settles ties."""
    load_tolerance: float = 0.1
    """As a share of the highest load. A drive's reading of a steady load wanders by less."""
    sigmas: float = 5.0
    """Chance alone exceeds so many standard deviations about once in a month of windows."""
    gain_tolerance: float = 0.3
    """An accelerometer's sensitivity moves by a decibel or so with its temperature."""
    tones_lost: float = 0.2
    """The share of its tones that a machine must lose before its speed is doubted. Noise takes fewer."""
    tones_moved: float = 0.11
    """The share that must have moved together to measure a change of speed. Chance aligns fewer."""
    tones_tracked: float = 0.4
    """The likeness of tones above which a measured speed is sure enough to align a fault by."""
    tone_weight: float = 2.0
    """Of the tones against the floor, in choosing the nearest healthy running: a fault moves them less."""
    noise_peaks: float = 3.5
    """How far above the noise a line must stand to count as a new tone. Passing knocks reach less."""
    alike: float = 2.0
    """Two floors belong to the same running if they differ by less than this many times what noise does."""
    enough_enrolments: float = 3.5
    """After so many healthy enrolments, half as much is put down to a load that none of them saw."""
    drift_rate: float = 0.4
    """The share of its change that is followed with each healthy window, and by which that may lag."""
    memory_windows: int = 4
    """Averaged for naming. More would lag a change of fault by longer than an alert takes to be raised."""
    off_level: float = 0.1
    """A machine is stopped under this share of its quietest healthy RMS, as a tenth of the speed gives,"""
    weak_off_level: float = 0.5
    """or under this share on an axis that soon meets the sensor's own noise."""
    swell_share: float = 0.5
    """No accelerometer on a running machine has so much of its power below 5 Hz."""
    hum_share: float = 0.8
    """A signal with this share of its power in the harmonics of the mains holds little else."""
    motor_slip: float = 0.005
    """An induction motor turns at least this much slower than the mains, which itself strays less."""


@dataclass(frozen=True)
class DetectorLimits:
    """Fitted. A score may exceed its usual value by its `base`, plus each gap times its allowance."""

    base: dict[str, float]
    relative: float
    """The base grows by this share of the usual value, since noisy signal varies more."""
    allowances: dict[str, dict[str, float]]
    """By gap, then by score."""
    steepness: float
    """The odds that a window is abnormal rise with this power of its distance."""


@dataclass(frozen=True)
class Weights:
    """Fitted. Both are linear models of log odds."""

    ranking: dict[str, float]
    rejection: dict[str, float]
    least_odds: float
    """A name is given above these log odds. They are positive because a wrong name is worse than none."""


@dataclass(frozen=True)
class Parameters:
    limits: DetectorLimits
    weights: Weights
    settings: Tuning = field(default_factory=Tuning)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Parameters":
        """Raises KeyError, TypeError or ValueError where `saved` is incomplete or not all numbers."""
        limits, weights = saved["limits"], saved["weights"]
        allowances = {gap: _numbers(limits["allowances"][gap], SCORES) for gap in GAPS}
        return cls(
            DetectorLimits(
                _numbers(limits["base"], SCORES),
                float(limits["relative"]),
                allowances,
                float(limits["steepness"]),
            ),
            Weights(
                _numbers(weights["ranking"], RANKING),
                _numbers(weights["rejection"], REJECTION),
                float(weights["least_odds"]),
            ),
            Tuning(**{name: type(usual)(saved["settings"][name]) for name, usual in vars(Tuning()).items()}),
        )


def _numbers(saved: dict[str, Any], names: tuple[str, ...]) -> dict[str, float]:
    return {name: float(saved[name]) for name in names}


UNFITTED: Final = Parameters(
    DetectorLimits(dict.fromkeys(SCORES, 1.0), 0.0, {gap: dict.fromkeys(SCORES, 1.0) for gap in GAPS}, 1.0),
    Weights(dict.fromkeys(RANKING, 1.0), dict.fromkeys(REJECTION, 0.0), 0.0),
)
"""Where fitting starts, so that a model owes nothing to recordings that it was fitted without."""
