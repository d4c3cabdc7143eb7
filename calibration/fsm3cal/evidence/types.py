"""Evidence as it goes into MQTT payloads and the history."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Severity = Literal["advisory", "warning", "critical"]
Zone = Literal["A", "B", "C", "D"]
BearingPart = Literal["outer race", "inner race", "rolling element"]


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


class Evidence(_Frozen):
    """One window of one channel beside its healthy values."""

    channel: int = Field(default=0, description="The asset's channel that the figures come from, from 0.")
    levels: ChannelLevels
    healthy: ChannelLevels | None = Field(default=None, description="Null until healthy signal is enrolled.")
    bands: list[BandChange] = Field(default=[], description="The bands that changed most, largest first.")
    hint: BearingHint | None = None
