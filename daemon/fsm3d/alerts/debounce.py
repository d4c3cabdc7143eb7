"""Debouncers turn a flicker of findings, one for each window, into a steady belief."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple, get_args

from fsm3cal.evidence.types import Severity
from fsm3cal.verdict import ABNORMAL, HEALTHY, UNFAMILIAR, State, Verdict
from fsm3d.alerts.tally import Tally, reaches
from fsm3d.history.cases import RegimeKey

SPAN_IN_RAISES = 4
RENAME_SHARE = 2 / 3

rank = get_args(Severity).index


class Finding(NamedTuple):
    """Something wrong, in the terms of the alert that would report it."""

    severity: Severity
    state: State
    label: str | None = None
    reason: str | None = None


class Debouncer:
    """Believes a finding once it adds up to `raise_after_s`, until `clear_after_s` pass without one."""

    def __init__(self, raise_after_s: float, clear_after_s: float, belief: Finding | None = None) -> None:
        self.belief = belief
        self._raise_after_s = raise_after_s
        self._clear_after_s = clear_after_s
        self._recent: Tally[tuple[Severity, State, str | None]] = Tally(SPAN_IN_RAISES * raise_after_s)
        self._good_s = 0.0

    def bad(self, finding: Finding, seconds: float) -> None:
        self._good_s = 0.0
        self._recent.add((finding.severity, finding.state, finding.label), seconds)
        by_name: dict[tuple[State, str | None], float] = defaultdict(float)
        by_severity: dict[Severity, float] = defaultdict(float)
        for (severity, state, label), total in self._recent.seconds().items():
            by_name[state, label] += total
            by_severity[severity] += total
        if severity_held := self._gravest_held(by_severity):
            self._believe(severity_held, by_name, finding.reason)

    def good(self, seconds: float) -> None:
        self._recent.add(None, seconds)
        self._good_s += seconds
        if self.belief and reaches(self._good_s, self._clear_after_s):
            self.reset()

    def undecided(self, seconds: float) -> None:
        """Time that says nothing either way."""
        self._recent.add(None, seconds)

    def insist(self, finding: Finding) -> None:
        """Believe at once what was established some other way."""
        self.belief, self._good_s = finding, 0.0

    def reset(self) -> None:
        self.belief = None
        self._recent.clear()

    def _gravest_held(self, by_severity: Mapping[Severity, float]) -> Severity | None:
        total = 0.0
        for severity in sorted(by_severity, key=rank, reverse=True):
            total += by_severity[severity]
            if reaches(total, self._raise_after_s):
                return severity
        return None

    def _believe(
        self, severity: Severity, by_name: Mapping[tuple[State, str | None], float], reason: str | None
    ) -> None:
        name = max(by_name, key=by_name.__getitem__)
        if self.belief is None:
            self.belief = Finding(severity, *name, reason)
            return
        if rank(severity) > rank(self.belief.severity):  # It never falls: a dip is no recovery.
            self.belief = self.belief._replace(severity=severity, reason=reason)
        settled = reaches(by_name[name], max(self._raise_after_s, RENAME_SHARE * sum(by_name.values())))
        if settled and name != (self.belief.state, self.belief.label):
            self.belief = Finding(self.belief.severity, *name, reason)


class FaultDebouncer(Debouncer):
    """Healthy running counts only in a place where the fault had shown: elsewhere it may merely be hiding."""

    def __init__(
        self, raise_after_s: float, clear_after_s: float, belief: Finding | None, places: Iterable[RegimeKey]
    ) -> None:
        super().__init__(raise_after_s, clear_after_s, belief)
        self.places = frozenset(places)
        self._recent_places: Tally[RegimeKey] = Tally(SPAN_IN_RAISES * raise_after_s)

    def observe(self, verdict: Verdict, severity: Severity, seconds: float) -> None:
        abnormal = verdict.state in ABNORMAL
        self._recent_places.add(RegimeKey.of(verdict) if abnormal else None, seconds)
        if abnormal:
            self.bad(Finding(severity, verdict.state, verdict.label), seconds)
            if self.belief:
                self.places |= self._places_held()
        elif verdict.state in (HEALTHY, UNFAMILIAR) and any(place.holds(verdict) for place in self.places):
            self.good(seconds)
        else:
            self.undecided(seconds)

    def reset(self) -> None:
        super().reset()
        self.places = frozenset()
        self._recent_places.clear()

    def _places_held(self) -> set[RegimeKey]:
        """A window or two during a change of speed does not show the fault in a new place."""
        seconds = self._recent_places.seconds()
        held = {place for place, total in seconds.items() if reaches(total, self._raise_after_s)}
        return held if held or self.places else {max(seconds, key=seconds.__getitem__)}
