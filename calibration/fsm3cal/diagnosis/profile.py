"""All that judging a window needs, fitted from a bank for one rate."""

import io
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fsm3.engine import Engine
from fsm3cal.bank.store import Bank, Enrolment
from fsm3cal.signal.quality import Gate
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.resampling import resample
from fsm3cal.signal.stored import Signal, Wiring
from fsm3cal.signal.windows import cut_support
from fsm3cal.site import Site, Support
from fsm3cal.storage.database import StorageError
from fsm3cal.verdict import HEALTHY

SAME_RATE = 1e-3
SHARED_BAND = 0.9
SAME_SCALE = 0.01


class Embedded(NamedTuple):
    features: Floats
    """(windows, channels, F)"""
    indicators: Floats
    """(windows, channels, K)"""


def same_rate(first_hz: float, second_hz: float) -> bool:
    return math.isclose(first_hz, second_hz, rel_tol=SAME_RATE)


def common_rate(rates_hz: Sequence[float]) -> float:
    """The rate at which signals are compared.

    Where they differ it lies under the lowest, to leave out the roll-off of the slowest recorder's filter.
    """
    if same_rate(min(rates_hz), max(rates_hz)):
        return rates_hz[0]
    return float(math.floor(SHARED_BAND * min(rates_hz)))


def embed(engine: Engine, windows: Floats, rate_hz: float, common_hz: float) -> Embedded:
    """windows: (windows, channels, samples), cut at `rate_hz`."""
    if not same_rate(rate_hz, common_hz):
        windows = resample(windows, rate_hz, common_hz)
    count, channels, length = windows.shape
    features, indicators = engine.embed(windows.reshape(-1, length), common_hz)
    return Embedded(features.reshape(count, channels, -1), indicators.reshape(count, channels, -1))


def embed_support(engine: Engine, signal: Signal, common_hz: float) -> Embedded:
    windows = np.concatenate([cut_support(piece, signal.rate_hz) for piece in signal.arrays()])
    return embed(engine, windows, signal.rate_hz, common_hz)


class SupportCache:
    """Embeddings of a bank's enrolments. They can always be made again from the raw samples."""

    def __init__(self, bank: Bank, engine: Engine) -> None:
        self._bank = bank
        self._engine = engine
        self._held: dict[tuple[int, float], Embedded] = {}

    def get(self, groups: Sequence[tuple[Sequence[Enrolment], float]]) -> list[dict[Enrolment, Embedded]]:
        """Each group of enrolments at its rate. The bank stores one rate: the first, if that is their own."""
        found: list[dict[Enrolment, Embedded]] = []
        held: dict[tuple[int, float], Embedded] = {}
        for enrolments, rate_hz in groups:
            own_rate = bool(enrolments) and rate_hz == common_rate([each.rate_hz for each in enrolments])
            found.append({each: self._get(each, rate_hz, own_rate and not found) for each in enrolments})
            held |= {(each.id, rate_hz): embedded for each, embedded in found[-1].items()}
        self._held = held
        return found

    def put(self, enrolment: int, rate_hz: float, embedded: Embedded) -> None:
        arrays = io.BytesIO()
        np.savez(arrays, *embedded)
        row = enrolment, self._engine.model_id, rate_hz, arrays.getvalue()
        self._bank.database.query("INSERT OR REPLACE INTO embeddings VALUES (?, ?, ?, ?)", *row)

    def _get(self, enrolment: Enrolment, rate_hz: float, worth_storing: bool) -> Embedded:
        if held := self._held.get((enrolment.id, rate_hz)):
            return held
        key = enrolment.id, self._engine.model_id, rate_hz
        sql = "SELECT arrays FROM embeddings WHERE enrolment = ? AND model = ? AND rate_hz = ?"
        if stored := self._bank.database.value(sql, *key):
            return Embedded(*np.load(io.BytesIO(stored)).values())
        embedded = embed_support(self._engine, self._bank.signal(enrolment), rate_hz)
        if worth_storing:
            with suppress(StorageError):  # A full or read-only disk must not stop the judging.
                self.put(enrolment.id, rate_hz, embedded)
        return embedded


@dataclass(frozen=True)
class Profile:
    """Immutable, so that a refit can be made aside and swapped in whole."""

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
    def fit(cls, supports: dict[Enrolment, Embedded], baseline: int, rate_hz: float) -> "Profile":
        own = [each for each in supports if each.baseline == baseline]
        healthy = [supports[each].indicators for each in own if each.label == HEALTHY]
        if not healthy:
            return cls(rate_hz, baseline, supports, Gate(None, rate_hz), None, own)
        measured = {each.baseline for each in supports if each.label == HEALTHY}
        site_supports = [
            # A fault whose own baseline has been removed is measured from today's.
            Support(each.id, each.label, each.baseline if each.baseline in measured else baseline, features)
            for each, (features, _) in supports.items()
        ]
        gate = Gate(np.concatenate(healthy), rate_hz)
        return cls(rate_hz, baseline, supports, gate, Site(site_supports, baseline, rate_hz), own)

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
        return Profile.fit(kept, self.baseline, self.rate_hz)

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
