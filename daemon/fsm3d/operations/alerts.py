"""Looking at alerts and trends, and answering alerts."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from fsm3.errors import UserError
from fsm3cal.bank.labels import check_note
from fsm3cal.bank.store import Enrolment
from fsm3cal.evidence.machine import Machine
from fsm3cal.signal.stored import Signal
from fsm3d.alerts.lifecycle import AlertLifecycle, Transition
from fsm3d.history.alerts import AlertRecord
from fsm3d.history.captures import KeptStretch, nothing_kept
from fsm3d.history.readings import Reading
from fsm3d.history.trends import RegimeSeen, TrendPoint
from fsm3d.messages import MAX_SHELF_S, AlertEvent, Record
from fsm3d.operations.group import Group


class AlertDetail(Record):
    alert: AlertRecord
    events: list[AlertEvent]
    lessons: list[str]
    """What the bank has learnt from its signal."""
    given_name: str | None = None
    """What its signal was last enrolled as: a fault's name, or `healthy` for a false alarm."""


class KeptSignal(Record):
    """One unbroken stretch of an alert's signal."""

    signal: Signal
    stretch: KeptStretch
    asset: str
    channel_names: list[str]


class AlertOperations(Group):
    def listing(
        self, asset: str | None = None, only_open: bool = False, limit: int = 50
    ) -> list[AlertRecord]:
        """Of one asset or of all: every open alert, then the newest others up to `limit`."""
        found = self._node.alert_log.alerts(asset and self._name(asset), only_open=only_open, limit=limit)
        return list(map(self._up_to_date, found))

    def detail(self, alert_id: str) -> AlertDetail:
        log = self._node.alert_log
        alert = log.alert(alert_id)
        enrolments = self._enrolled_from_alerts(alert.asset)[alert.id]
        return AlertDetail(
            alert=self._up_to_date(alert),
            events=log.events(alert_id),
            lessons=[f"Enrolled as {each.label} from {each.origin}." for each in enrolments],
            given_name=enrolments[-1].label if enrolments else None,
        )

    def given_names(self, asset: str | None) -> dict[str, str]:
        """By alert id, as in `AlertDetail.given_name`."""
        return {key: each[-1].label for key, each in self._enrolled_from_alerts(self._name(asset)).items()}

    def signal(self, alert_id: str, only_abnormal: bool = True) -> Signal:
        return self._node.captures.signal(
            self._node.alert_log.alert(alert_id).id, only_abnormal=only_abnormal
        )

    def stretches(self, alert_id: str) -> list[KeptStretch]:
        return self._node.captures.stretches(self._node.alert_log.alert(alert_id).id)

    def kept_signal(self, alert_id: str, number: int | None = None) -> KeptSignal:
        """The stretch with this number, counted from 1, or else the latest."""
        asset = self._node.alert_log.alert(alert_id).asset
        if not (stretches := self.stretches(alert_id)):
            raise nothing_kept(alert_id)
        if number is not None and not 1 <= number <= len(stretches):
            raise UserError(f"alert {alert_id} has no stretch {number}: its last is {len(stretches)}")
        stretch = stretches[number - 1 if number else -1]
        signal = self._node.captures.stretch_signal(alert_id, stretch)
        names = list(map(self._machine(asset).channel_name, range(signal.channels)))
        return KeptSignal(signal=signal, stretch=stretch, asset=asset, channel_names=names)

    def trend(
        self,
        asset: str | None,
        since: float,
        until: float,
        most: int = 2000,
        channel: int | None = None,
        regime: str | None = None,
    ) -> list[TrendPoint]:
        """`since` and `until` are in seconds since 1970. With no `channel`, levels are the highest of all."""
        name = self._name(asset)
        is_single = self._check_series(name, channel, regime) == 1
        return self._node.trends.points(name, since, until, most, None if is_single else channel, regime)

    def readings(
        self,
        asset: str | None,
        since: float,
        until: float,
        most: int,
        channel: int,
        regime: str | None = None,
        spectra: bool = False,
    ) -> list[Reading]:
        """As `trend`: the heights of the forcing frequencies or, with `spectra`, the hourly spectra."""
        name = self._name(asset)
        self._check_series(name, channel, regime)
        return self._node.trends.readings.between(name, channel, since, until, most, regime, spectra=spectra)

    def trend_channels(self, asset: str | None) -> list[str]:
        """Their names."""
        name = self._name(asset)
        return list(map(self._machine(name).channel_name, range(self._node.trends.channels(name))))

    def trend_regimes(self, asset: str | None) -> list[RegimeSeen]:
        return self._node.trends.regimes(self._name(asset))

    def save_history(self) -> None:
        """Write the trend points that wait in memory, so that the history's file is whole."""
        self._node.trends.flush()
        if trouble := self._node.store.trouble:
            raise UserError(trouble)

    def acknowledge(self, alert_id: str, by: str, note: str = "") -> AlertRecord:
        return self._answer(
            alert_id, lambda lifecycle: lifecycle.acknowledge(alert_id, check_note(by), check_note(note))
        )

    def shelve(self, alert_id: str, seconds: float, by: str, note: str = "") -> AlertRecord:
        if not 0 < seconds <= MAX_SHELF_S:
            raise UserError(f"an alert is shelved for a limited time: at most {MAX_SHELF_S // 86400} days")
        return self._answer(
            alert_id, lambda lifecycle: lifecycle.shelve(alert_id, seconds, check_note(by), check_note(note))
        )

    def clear(self, alert_id: str, by: str, note: str = "") -> AlertRecord:
        return self._answer(
            alert_id, lambda lifecycle: lifecycle.clear(alert_id, check_note(by), check_note(note))
        )

    def _up_to_date(self, alert: AlertRecord) -> AlertRecord:
        """An open alert is measured more often than it is announced."""
        manager = None if alert.cleared_at else self._node.alert_managers.get(alert.asset)
        case = manager and manager.case(alert.cause)
        if not (case and case.latest):
            return alert
        return alert.model_copy(update={"verdict": case.latest.verdict, "evidence": case.latest.evidence})

    def _machine(self, asset: str) -> Machine:
        """An alert outlives its asset."""
        settings = self._node.settings.assets.get(asset)
        return settings.machine if settings else Machine()

    def _check_series(self, name: str, channel: int | None, regime: str | None) -> int:
        """Returns the number of channels."""
        channels = self._node.trends.channels(name)
        if channel is not None and not 0 <= channel < channels:
            raise UserError(f"{name} has no trend of channel {channel}: its last is channel {channels - 1}")
        if regime and regime not in (known := [each.id for each in self._node.trends.regimes(name)]):
            raise UserError(
                f"{name} has no trend in regime {regime!r:.40}: it has {', '.join(known) or 'none'}"
            )
        return channels

    def _enrolled_from_alerts(self, asset: str) -> defaultdict[str, list[Enrolment]]:
        by_alert = defaultdict(list)
        with suppress(UserError):  # An alert outlives its asset and its bank.
            for each in self._node.bank(self._name(asset)).enrolments():
                if origin := re.match(r"alert (\w+)", each.origin):
                    by_alert[origin[1]].append(each)
        return by_alert

    def _answer(self, alert_id: str, step: Callable[[AlertLifecycle], list[Transition]]) -> AlertRecord:
        asset = self._node.alert_log.alert(alert_id).asset
        self._node.store.recover()
        (self._node.alert_managers.get(asset) or self._node.open_alert_manager(asset)).apply(step)
        if self._context.pipeline:
            self._context.pipeline.wake()
        if trouble := self._node.store.trouble:
            raise UserError(
                "this answer is in effect, but it is NOT stored, and a restart forgets it "
                f"unless the storage is mended first: {trouble}"
            )
        return self._node.alert_log.alert(alert_id)
