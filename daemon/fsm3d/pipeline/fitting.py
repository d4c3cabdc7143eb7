"""Fits an asset's bank for the inference loop, and says what is amiss with it."""

import logging
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from fsm3.errors import UserError
from fsm3cal.asset import load_engine
from fsm3cal.diagnosis.embedding import same_rate
from fsm3cal.diagnosis.memory import Memory
from fsm3cal.diagnosis.profile import Profile
from fsm3cal.diagnosis.rate_groups import SLOWER
from fsm3cal.diagnosis.regime_names import regime_names
from fsm3cal.evidence.types import Severity
from fsm3cal.verdict import ABNORMAL
from fsm3d.history.cases import RegimeKey
from fsm3d.history.watched import last_model, save_model_id
from fsm3d.node import NodeState
from fsm3d.pipeline.analysis import Analysts
from fsm3d.pipeline.drift import load_drift

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fit:
    """Made off the inference loop, and swapped in whole."""

    rate_hz: float
    """The source's."""
    revision: int | None
    """The bank's, or None if it could not be read."""
    profile: Profile
    analysts: Analysts
    trouble: tuple[Severity, str] | None
    memory: Memory
    """It belongs to the fit because features compare only at one rate."""

    @cached_property
    def regime_names(self) -> dict[str, str]:
        return regime_names(self.profile)

    @cached_property
    def unwired(self) -> list[int]:
        """If the bank knows nothing of the source: the healthy enrolments that may be recordings of it."""
        if any(each.wiring for each in self.profile.own):
            return []
        return [each.id for each in self.profile.healthy() if same_rate(each.rate_hz, self.rate_hz)]


def fit(node: NodeState, name: str, rate_hz: float) -> Fit:
    """An asset whose bank cannot be read is still watched, as if untrained, and says why."""
    trouble: tuple[Severity, str] | None
    try:
        asset = node.asset(name)
        revision: int | None = asset.bank.revision
        profile = asset.profile(rate_hz)
        advice = _take_over(node, name, profile, rate_hz) or _rate_change(profile, rate_hz)
        trouble = ("advisory", advice) if advice else None
    except Exception as error:
        if not isinstance(error, UserError):
            log.exception("%s: the bank could not be fitted", name)
        node.forget(name)
        revision, profile = (
            None,
            Profile.fit(load_engine(node.settings.model, node.settings.device), {}, 0, rate_hz),
        )
        trouble = "critical", f"no fault can be recognised: {error}"
    analysts = Analysts(node.settings.assets[name].machine, profile)
    return Fit(
        rate_hz, revision, profile, analysts, trouble, load_drift(node.settings.asset_folder(name), profile)
    )


def _rate_change(profile: Profile, rate_hz: float) -> str | None:
    for each in profile.healthy():
        changed = each.wiring and not same_rate(each.rate_hz, rate_hz)
        if changed or each.rate_hz < SLOWER * rate_hz:
            return (
                f"the source runs at {rate_hz:g} Hz and healthy was enrolled at {each.rate_hz:g} Hz, so "
                f"signal is compared only below {profile.rate_hz / 2:g} Hz: "
                "put the rate back, or run `fsm3d rebaseline`"
            )
    return None


def _take_over(node: NodeState, name: str, profile: Profile, rate_hz: float) -> str | None:
    """Carry the open alert over to this fit. If the model is new, return what it now confuses."""
    asset = node.asset(name)
    known = last_model(node.store, name)
    is_new = known not in (None, asset.engine.model_id)
    _relocate_alert(node, name, profile, is_new)
    # A model stays new while it confuses anything, so that a restart does not clear the advisory.
    if is_new and (confusions := asset.confusions(rate_hz)):
        return f"with the new model, {'; '.join(confusions)}"
    if is_new:
        log.info("%s: the bank was embedded again for a new model, which confuses nothing", name)
    if known != asset.engine.model_id:
        save_model_id(node.store, name, asset.engine.model_id)
    return None


def _relocate_alert(node: NodeState, name: str, profile: Profile, model_is_new: bool) -> None:
    """Regimes come and go with the bank, so judge the open alert's own signal again to see where it lies."""
    asset, alerts = node.asset(name), node.alert_managers[name]
    case = alerts.case("machine")
    if not (case and case.places and profile.site):
        return
    try:
        signal = node.captures.signal(case.alert.id, only_abnormal=True)
        verdicts = [
            each for piece in signal.arrays() for each in asset.diagnose(piece, signal.rate_hz, *signal.point)
        ]
    except UserError:
        return
    places = case.places | {Counter(map(RegimeKey.of, verdicts)).most_common(1)[0][0]}
    sees_less = model_is_new or profile.rate_hz < SLOWER * signal.rate_hz
    if sees_less and sum(verdict.state in ABNORMAL for verdict in verdicts) < len(verdicts) / 2:
        places = frozenset()  # This fit cannot see the fault, so its `healthy` must not clear the alert.
    alerts.apply(lambda machine: machine.relocate(places))
