"""What the user knows of a machine. All of it is optional, and each part adds to the evidence."""

import math
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat, model_validator

from fsm3cal.evidence.types import BearingPart
from fsm3cal.signal.recording import MAX_CHANNELS

IsoClass = Literal["group1_rigid", "group1_flexible", "group2_rigid", "group2_flexible"]
Teeth = Annotated[int, Field(ge=1)]
MAX_ELEMENTS = 120


def _printable(label: str) -> str:
    if not label.isprintable():
        raise ValueError("a name cannot hold a control character")
    return label


Label = Annotated[str, Field(min_length=1, max_length=40), AfterValidator(_printable)]


class _Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Bearing(_Settings):
    """A rolling bearing whose inner race turns with the shaft, by its geometry or by its defect orders."""

    name: Label | None = Field(default=None, description="What you call it, such as drive end.")
    elements: int | None = Field(default=None, ge=3, description="The number of balls or rollers in one row.")
    element_diameter: PositiveFloat | None = Field(default=None, description="A ball's or roller's diameter.")
    pitch_diameter: PositiveFloat | None = Field(default=None, description="The circle of their centres.")
    contact_angle_deg: float = Field(default=0, ge=0, le=90, description="0 for a deep-groove bearing.")
    bpfo: PositiveFloat | None = Field(default=None, description="Or the outer race's order, such as 3.585.")
    bpfi: PositiveFloat | None = Field(default=None, description="The inner race's order.")
    bsf: PositiveFloat | None = Field(default=None, description="The elements' spin, or twice that.")
    ftf: float | None = Field(default=None, gt=0, le=0.5, description="The cage's order.")

    @model_validator(mode="after")
    def _is_possible(self) -> "Bearing":
        geometry = self.elements, self.element_diameter, self.pitch_diameter
        if self.bpfo and self.bpfi and not any(geometry):
            if self.bpfo > self.bpfi:
                raise ValueError("bpfo cannot be above bpfi: they may be swapped")
            if self.bpfo + self.bpfi > MAX_ELEMENTS:
                raise ValueError("give bpfo and bpfi as multiples of the shaft's speed, not in Hz")
        elif self.elements and self.element_diameter and self.pitch_diameter:
            if self.bpfo or self.bpfi or self.bsf or self.ftf:
                raise ValueError("give the bearing's geometry or its defect orders, not both")
            if self.elements * self.element_diameter > math.pi * self.pitch_diameter:
                raise ValueError(
                    "that many elements do not fit on the pitch circle: give both diameters in the same unit"
                )
        else:
            raise ValueError("give either elements, element_diameter and pitch_diameter, or bpfo and bpfi")
        return self

    def defect_orders(self) -> dict[BearingPart, float]:
        """How often a defect on each part is struck in one turn of the shaft.

        For a rolling element that is twice its spin, since the defect meets both races.
        """
        if self.elements and self.element_diameter and self.pitch_diameter:
            size = self.element_diameter / self.pitch_diameter
            ratio = size * math.cos(math.radians(self.contact_angle_deg))
            return {
                "outer race": self.elements / 2 * (1 - ratio),
                "inner race": self.elements / 2 * (1 + ratio),
                "rolling element": (1 - ratio**2) / size,
                "cage": (1 - ratio) / 2,
            }
        assert self.bpfo
        assert self.bpfi
        orders: dict[BearingPart, float] = {"outer race": self.bpfo, "inner race": self.bpfi}
        if self.bsf:
            # Catalogues differ on whether they double the spin. The races' orders tell which was meant.
            ratio = (self.bpfi - self.bpfo) / (self.bpfi + self.bpfo)
            is_doubled = self.bsf * ratio > 0.6 * (1 - ratio**2)
            orders["rolling element"] = self.bsf if is_doubled else 2 * self.bsf
        return orders | {"cage": self.ftf or self.bpfo / (self.bpfo + self.bpfi)}


class Belt(_Settings):
    """All three are in the same unit."""

    driving_diameter: PositiveFloat = Field(description="The pitch diameter of the driving pulley.")
    driven_diameter: PositiveFloat = Field(description="That of the pulley on this shaft.")
    length: PositiveFloat | None = Field(default=None, description="The belt's length, for its frequency.")

    @model_validator(mode="after")
    def _goes_round(self) -> "Belt":
        if self.length and self.length <= math.pi * max(self.driving_diameter, self.driven_diameter):
            raise ValueError("the belt is too short for its pulleys: give all three in the same unit")
        return self


class Shaft(_Settings):
    name: Label = Field(description="What you call it, such as motor.")
    driven_by: Label | None = Field(default=None, description="An earlier shaft. By default the one before.")
    gears: tuple[Teeth, Teeth] | None = Field(default=None, description="The driving and the driven teeth.")
    belt: Belt | None = Field(default=None, description="Or the belt that drives it.")
    ratio: PositiveFloat | None = Field(default=None, description="Or its turns to one of its driver.")
    bearings: list[Bearing] = Field(default=[], max_length=4, description="The bearings that carry it.")
    vanes: Teeth | None = Field(default=None, description="The number of vanes or blades on it.")

    @model_validator(mode="after")
    def _has_one_drive(self) -> "Shaft":
        if sum(drive is not None for drive in (self.gears, self.belt, self.ratio)) > 1:
            raise ValueError("give only one of gears, belt and ratio")
        return self

    @property
    def speed_ratio(self) -> float:
        """Its turns to one turn of the shaft that drives it."""
        if self.gears:
            return self.gears[0] / self.gears[1]
        return self.belt.driving_diameter / self.belt.driven_diameter if self.belt else self.ratio or 1.0


class Limit(_Settings):
    warning: PositiveFloat | None = Field(default=None, description="From this level, a warning.")
    critical: PositiveFloat | None = Field(default=None, description="From this level, a critical alert.")

    @model_validator(mode="after")
    def _ordered(self) -> "Limit":
        if self.warning and self.critical and self.warning >= self.critical:
            raise ValueError("warning must be below critical")
        return self


class Limits(_Settings):
    rms_g: Limit = Field(default_factory=Limit, description="Limits on RMS acceleration.")
    peak_g: Limit = Field(default_factory=Limit, description="Limits on peak acceleration.")
    velocity_mm_s: Limit = Field(default_factory=Limit, description="Limits on RMS velocity.")


class Machine(_Settings):
    iso_class: IsoClass | None = Field(
        default=None,
        description="The ISO 20816-3 group (1: over 300 kW; 2: 15 to 300 kW) and support, for zone alerts.",
    )
    speed_rpm: PositiveFloat | None = Field(
        default=None, description="The nominal speed of the first shaft, to within 5%."
    )
    shafts: list[Shaft] = Field(default=[], max_length=9, description="Each shaft, and what is on it.")
    bearing: Bearing | None = Field(default=None, description="Without shafts: the first shaft's bearing.")
    gears: list[tuple[Teeth, Teeth]] = Field(
        default=[],
        max_length=8,
        description="Without shafts: the teeth of each mesh, from the first shaft on: [[16, 48], [24, 40]].",
    )
    channel_names: list[Label] = Field(
        default=[], max_length=MAX_CHANNELS, description="Where each channel's sensor is, such as drive end."
    )
    limits: Limits = Field(default_factory=Limits, description="Fixed limits, which raise `level` alerts.")

    @model_validator(mode="after")
    def _is_whole(self) -> "Machine":
        if (self.bearing or self.gears or self.shafts) and self.speed_rpm is None:
            raise ValueError("a bearing, gears or shafts need the first shaft's speed: set speed_rpm")
        if self.shafts and (self.bearing or self.gears):
            raise ValueError("with shafts, give the bearings and gears on the shafts that they belong to")
        names = [shaft.name for shaft in self.shafts]
        for place, shaft in enumerate(self.shafts):
            if shaft.name in names[:place]:
                raise ValueError(f"two shafts are called {shaft.name!r}: rename one")
            if shaft.driven_by and shaft.driven_by not in names[:place]:
                raise ValueError(f"{shaft.name!r} is driven by {shaft.driven_by!r}: list that one before it")
        if self.shafts and (self.shafts[0].gears or self.shafts[0].belt or self.shafts[0].ratio):
            raise ValueError("the first shaft turns at speed_rpm: give a drive on the shaft that it drives")
        return self

    def drive_train(self) -> list[Shaft]:
        """The shafts, however they were described. Every machine has a first one."""
        return self.shafts or [
            Shaft(name="shaft 1", bearings=[self.bearing] if self.bearing else []),
            *(Shaft(name=f"shaft {number}", gears=teeth) for number, teeth in enumerate(self.gears, start=2)),
        ]

    def channel_name(self, channel: int) -> str:
        return self.channel_names[channel] if channel < len(self.channel_names) else f"channel {channel}"
