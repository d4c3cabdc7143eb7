"""Decides who is told of what.

An alert may show in an event, in `recent` and in every state after it. Each of these is offered to the
ledger, which keeps only news, so neither a repeat nor a restart tells anyone twice.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Final

from fsm3d.config.fleet import RecipientSettings
from fsm3d.fleet import notices
from fsm3d.fleet.ledger import Ledger, Position
from fsm3d.fleet.notices import CLEARED, Notice
from fsm3d.fleet.plant import Box
from fsm3d.fleet.reports import EventReport, StateReport

_THE_BROKER: Final = "/"
"""In place of a node's name, which cannot hold a slash."""


class Dispatcher:
    def __init__(
        self,
        recipients: Mapping[str, RecipientSettings],
        ledger: Ledger,
        ask_for_recent: Callable[[str, str], None],
    ) -> None:
        self._recipients = recipients
        self._ledger = ledger
        self._ask_for_recent = ask_for_recent

    def hear_state(self, node: str, asset: str, state: StateReport, *, live: bool, retagged: bool) -> None:
        known = self._ledger.position(node, asset)
        # The past of an asset that is heard for the first time pages nobody.
        position = known or Position(state.store_id, state.seq)
        if position.store_id != state.store_id:
            position = Position(state.store_id, 0)
        if position != known or retagged:
            self._ledger.remember(node, asset, position, state.tags)
        if position.seq < state.seq:
            self._ask_for_recent(node, asset)
        for alert in state.alerts:
            if live and not alert.is_answered:
                self._tell(
                    notices.of_alert(f"{node}/{asset}", alert, state, state.link_to(alert)), [state.tags]
                )

    def hear_event(self, node: str, asset: str, event: EventReport) -> None:
        self._tell_event(f"{node}/{asset}", event)
        if self._ledger.position(node, asset) in (None, (event.store_id, event.seq - 1)):
            self._ledger.remember(node, asset, Position(event.store_id, event.seq), event.tags)

    def hear_recent(self, node: str, asset: str, events: Sequence[EventReport]) -> None:
        known = self._ledger.position(node, asset)
        missed = [
            each for each in events if known and each.store_id == known.store_id and each.seq > known.seq
        ]
        for event in missed:
            self._tell_event(f"{node}/{asset}", event)
        if missed:
            self._ledger.remember(node, asset, Position(missed[-1].store_id, missed[-1].seq), missed[-1].tags)

    def box_is_silent(self, node: str, box: Box) -> None:
        if subject := self._ledger.begin_silence(node):
            detail = "its machines are not being watched. Check its power, its network and the fsm3d service."
            notice = notices.of_silence(subject, f"Warning: box {node} is silent", detail, over=False)
            self._tell(notice, [heard.tags for heard in box.assets.values()] or [{}])

    def box_is_heard(self, node: str) -> None:
        if subject := self._ledger.end_silence(node):
            title = f"Cleared: box {node} is heard again"
            self._tell(notices.of_silence(subject, title, "its states arrive again.", over=True), None)

    def broker_is_lost(self, problem: str) -> None:
        if subject := self._ledger.begin_silence(_THE_BROKER):
            self._tell(
                notices.of_silence(subject, "Warning: the fleet hears no box", problem, over=False), None
            )

    def broker_is_back(self) -> None:
        if subject := self._ledger.end_silence(_THE_BROKER):
            title = "Cleared: the fleet has its broker again"
            self._tell(notices.of_silence(subject, title, "missed alerts follow, if any.", over=True), None)

    def _tell_event(self, asset: str, event: EventReport) -> None:
        if event.event == "cleared":
            self._tell(notices.of_clearing(asset, event), None)
        elif not event.is_answered:
            self._tell(notices.of_alert(asset, event, event, event.url), [event.tags])

    def _tell(self, notice: Notice, tags: Sequence[Mapping[str, str]] | None) -> None:
        """`tags` are those of each asset concerned, or None if it concerns them all."""
        for name, recipient in self._recipients.items():
            if notice.step >= notices.step_of(recipient.severity) and (
                tags is None or any(map(recipient.covers, tags))
            ):
                self._ledger.queue(name, notice, send=notice.step != CLEARED or recipient.cleared)
