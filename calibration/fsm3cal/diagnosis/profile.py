"""All that judging a window needs, fitted from a bank for one rate."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fsm3.engine import Engine
from fsm3cal.bank.store import Enrolment
from fsm3cal.diagnosis.conditions import Support
from fsm3cal.diagnosis.embedding import Embedded
from fsm3cal.diagnosis.gate import Gate, stops_among
from fsm3cal.diagnosis.site import Site
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.stored import Wiring
from fsm3cal.verdict import HEALTHY

SAME_SCALE = 0.01


@dataclass(frozen=True)
class Profile:
    """Immutable, so that a refit can be made aside and swapped in whole."""

    engine: Engine
    rate_hz: float
    """The common rate, at which everything is embedded."""
    baseline: int
    supports: dict[Enrolment, Embedded]
    gate: Gate
    site: Site | None
    """None until healthy signal is enrolled."""
    own: list[Enrolment]
    """The enrolments of today's baseline."""
    narrower: "Profile | None" = None
    """With the faults that were recorded at a lower rate too: see `fsm3cal.diagnosis.rate_groups`."""

    @classmethod
    def fit(
        cls, engine: Engine, supports: dict[Enrolment, Embedded], baseline: int, rate_hz: float
    ) -> "Profile":
        settings, own = engine.parameters.settings, [each for each in supports if each.baseline == baseline]
        running = {
            each: Embedded(*(part[~stops_among(embedded.indicators, settings)] for part in embedded))
            for each, embedded in supports.items()
        }
        healthy = [running[each].indicators for each in own if each.label == HEALTHY]
        measured = {each.baseline for each in supports if each.label == HEALTHY}
        site_supports = [
            # A fault whose own baseline has been removed is measured from today's.
            Support(
                each.id,
                each.label,
                each.baseline if each.baseline in measured else baseline,
                features,
                each.point,
            )
            for each, (features, _) in running.items()
        ]
        site = Site(engine, site_supports, baseline, rate_hz) if healthy else None
        return cls(engine, rate_hz, baseline, supports, Gate(healthy, rate_hz, settings), site, own)

    @property
    def slow_faults(self) -> set[str]:
        """The labels of the enrolments that only narrower profiles hold."""
        if self.narrower is None:
            return set()
        added = {each.label for each in self.narrower.supports.keys() - self.supports.keys()}
        return added - {HEALTHY} | self.narrower.slow_faults

    def healthy(self, regime: str | None = None) -> list[Enrolment]:
        """The healthy enrolments of one regime, or of all."""
        regimes = self.site.regimes if self.site else []
        wanted = {each for known in regimes if regime in (None, known.id) for each in known.enrolments}
        return [each for each in self.own if each.id in wanted]

    def healthy_indicators(self, regime: str | None = None) -> "Floats | None":
        found = [self.supports[each].indicators for each in self.healthy(regime)]
        return np.concatenate(found) if found else None

    def without(self, enrolments: Iterable[Enrolment]) -> "Profile":
        left_out = set(enrolments)
        kept = {each: embedded for each, embedded in self.supports.items() if each not in left_out}
        return Profile.fit(self.engine, kept, self.baseline, self.rate_hz)

    def mismatch(self, channels: int, wiring: Wiring = ()) -> str | None:
        """Why signal of this make-up cannot be compared with the bank, if it cannot."""
        remedy = "put that back, or run `fsm3d rebaseline`"
        if self.own and channels != self.own[0].channels:
            remedy = remedy if wiring else "give the enrolled ones, from a file with --channel"
            return f"the signal has {channels} channels and the bank {self.own[0].channels}: {remedy}"
        enrolled = next((each.wiring for each in self.own if each.wiring), ())
        for (channel, scale), (was_channel, was_scale) in zip(wiring, enrolled, strict=False):
            if channel != was_channel:
                return f"the asset reads channel {channel} where it enrolled channel {was_channel}: {remedy}"
            if not math.isclose(scale, was_scale, rel_tol=SAME_SCALE):
                return (
                    f"the unit or sensitivity of channel {channel} changed since enrolment, "
                    f"from {was_scale:.4g} to {scale:.4g} g for each unit: {remedy}"
                )
        return None
