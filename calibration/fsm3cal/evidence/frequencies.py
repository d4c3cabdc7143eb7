"""The frequencies that a machine's parts give off, in orders: multiples of the first shaft's speed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from fsm3cal.evidence.machine import Machine, Shaft
from fsm3cal.evidence.types import BearingPart


@dataclass(frozen=True)
class ForcingFrequency:
    name: str
    """Unique within a machine, such as "1×", "mesh 2" or "outer race, drive end"."""
    kind: Literal["1×", "2×", "mesh", "vanes", "belt", BearingPart]
    order: float
    shaft_orders: tuple[float, ...]
    """The shafts that give it sidebands, its own first."""
    component: str | None = None
    """Its bearing or shaft, if that has a name or is one of several."""

    @property
    def is_defect(self) -> bool:
        """Whether it belongs to a bearing, and so shows in the envelope."""
        return self.kind not in ("1×", "2×", "mesh", "vanes", "belt")

    @property
    def is_race(self) -> bool:
        return self.kind in ("outer race", "inner race")


def forcing_frequencies(machine: Machine) -> list[ForcingFrequency]:
    shafts = machine.drive_train()
    orders: dict[str, float] = {}
    found: list[ForcingFrequency] = []
    order = 1.0
    for shaft in shafts:
        driver = orders[shaft.driven_by] if shaft.driven_by else order
        order = orders[shaft.name] = driver * shaft.speed_ratio
        component = shaft.name if len(shafts) > 1 else None
        suffix = f" {shaft.name}" if len(orders) > 1 else ""
        found.append(ForcingFrequency(f"1×{suffix}", "1×", order, (order,), component))
        found.append(ForcingFrequency(f"2×{suffix}", "2×", 2 * order, (order,), component))
        if shaft.gears:
            number = 1 + sum(each.kind == "mesh" for each in found)
            found.append(ForcingFrequency(f"mesh {number}", "mesh", order * shaft.gears[1], (order, driver)))
        if shaft.belt and shaft.belt.length:
            laps = order * math.pi * shaft.belt.driven_diameter / shaft.belt.length
            found.append(ForcingFrequency(f"belt{suffix}", "belt", laps, ()))
        if shaft.vanes:
            found.append(ForcingFrequency(f"vane pass{suffix}", "vanes", order * shaft.vanes, (order,)))
        found += _defects(shaft, order, component, {each.component for each in found if each.is_defect})
    return found


def _defects(
    shaft: Shaft, order: float, shaft_name: str | None, taken: set[str | None]
) -> Iterator[ForcingFrequency]:
    names = [bearing.name for bearing in shaft.bearings]
    for number, bearing in enumerate(shaft.bearings, start=1):
        component = bearing.name or shaft_name
        if names.count(bearing.name) > 1:
            component = f"{component or 'bearing'} {number}"
        if component in taken:
            component = f"{shaft.name} {component}"
        for part, per_turn in bearing.defect_orders().items():
            name = f"{part}, {component}" if component else part
            yield ForcingFrequency(name, part, order * per_turn, (order,), component)
