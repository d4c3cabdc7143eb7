"""Evidence as it goes into MQTT payloads and the history."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

Severity = Literal["advisory", "warning", "critical"]
Zone = Literal["A", "B", "C", "D"]
BearingPart = Literal["outer race", "inner race", "rolling element", "cage"]
Quantity = Literal["rms_g", "peak_g", "velocity_mm_s", "envelope_g"]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class ChannelLevels(_Frozen):
    """Overall levels of one window of one channel."""

    rms_g: float = Field(description="RMS acceleration about the mean.")
    peak_g: float = Field(description="The largest departure from the mean.")
    crest: float = Field(description="Peak over RMS.")
    kurtosis: float = Field(description="3 for Gaussian noise; impacts raise it.")
    velocity_mm_s: float | None = Field(
        default=None, description="RMS velocity up to 1000 Hz; null where the rate cannot cover that band."
    )
    envelope_g: float | None = Field(
        default=None, description="RMS acceleration in the band where impacts ring, about 2 to 5 kHz."
    )
    zone: Zone | None = Field(default=None, description="The ISO 20816-3 zone, given a machine class.")


class Levels(ChannelLevels):
    """Overall levels of one window. Each is the highest among the asset's channels."""

    channels: list[ChannelLevels] = Field(default=[], description="Each channel's own, in the asset's order.")


class BandChange(_Frozen):
    """A third-octave band that differs from healthy."""

    low_hz: float
    high_hz: float
    rms_g: float
    healthy_g: float
    change_db: float


class BearingHint(_Frozen):
    """A line in the envelope spectrum at one of the bearing's defect frequencies."""

    text: str = Field(examples=["matches outer race, 236 Hz"])
    part: BearingPart
    frequency_hz: float = Field(description="Where the line was found.")
    speed_rpm: float = Field(description="The shaft speed that this line implies.")
    prominence: float = Field(description="The line's height over the median around it.")
    channel: int = Field(description="The asset's channel that shows it best, from 0.")


class LikelyCause(_Frozen):
    """What the signal points to, by the rules of vibration analysis. It needs no enrolled fault."""

    name: Literal["outer race", "inner race", "imbalance"]
    component: str | None = Field(description="The bearing or shaft, if the machine's description tells.")
    channel: int = Field(description="The asset's channel that shows it best, from 0.")
    finding: str = Field(description="What was seen, in words.")
    next_step: str = Field(description="What is usually done about it.")


class Growth(_Frozen):
    """How fast a level has lately been rising, in hours of running. It is no remaining life."""

    doubling_h: float = Field(description="The time in which the level doubles at this rate.")
    fastest_h: float = Field(description="The short end of that time's range.")
    slowest_h: float = Field(description="Its long end.")


class Excess(_Frozen):
    """The level that drives an alert: the one furthest above healthy or, in a level alert, its limit."""

    quantity: Quantity
    channel: int = Field(description="The asset's channel, from 0.")
    times: float = Field(description="Its ratio to that, as the median of the last few seconds.")
    of: Literal["healthy", "limit"]


class Evidence(_Frozen):
    """One window of one channel beside its healthy values."""

    channel: int = Field(default=0, description="The asset's channel that the figures come from, from 0.")
    levels: ChannelLevels
    healthy: ChannelLevels | None = Field(default=None, description="Null until healthy signal is enrolled.")
    bands: list[BandChange] = Field(default=[], description="The bands that changed most, largest first.")
    hint: BearingHint | None = None
    summary: str | None = Field(
        default=None, examples=["Outer race, drive end: envelope level 5.3 times healthy"]
    )
    cause: LikelyCause | None = None
    excess: Excess | None = None
    growth: Growth | None = Field(default=None, description="Null unless the trend supports a rate.")
    time: AwareDatetime | None = Field(default=None, description="When these figures were measured.")
    when_raised: ChannelLevels | None = Field(
        default=None, description="This channel's levels when the alert was raised; null in that event."
    )
