"""Upkeep of an asset's bank."""

from collections.abc import Iterator
from contextlib import contextmanager

from fsm3.errors import UserError
from fsm3cal.bank.store import Bank, Baseline, Enrolment
from fsm3cal.signal.stored import Signal
from fsm3d.messages import Record
from fsm3d.operations.group import Group


class BankListing(Record):
    asset: str
    baseline: int
    """The id of today's baseline."""
    baselines: list[Baseline]
    enrolments: list[Enrolment]
    removed: list[Enrolment]


class BankOperations(Group):
    def listing(self, asset: str | None) -> BankListing:
        name = self._name(asset)
        bank = self._node.bank(name)
        return BankListing(
            asset=name,
            baseline=bank.baseline,
            baselines=list(bank.baselines().values()),
            enrolments=bank.enrolments(),
            removed=bank.enrolments(removed=True),
        )

    def healthy_enrolment(self, asset: str | None, regime: str | None) -> Enrolment | None:
        """The one that the regime is named after, if it is still today's; with no regime, the newest."""
        healthy = self._node.bank(self._name(asset)).healthy()
        named_after = regime and regime.partition(".")[0]
        return next((each for each in reversed(healthy) if named_after in (None, f"r{each.id}")), None)

    def signal(self, asset: str | None, enrolment: Enrolment) -> Signal:
        return self._node.bank(self._name(asset)).signal(enrolment)

    def remove(self, asset: str | None, target: str) -> list[Enrolment]:
        with self._changing(asset) as bank:
            return bank.remove(target)

    def remove_enrolment(self, asset: str | None, enrolment_id: int) -> Enrolment:
        with self._changing(asset) as bank:
            if str(enrolment_id) in bank.faults():  # `remove` would take the number for that name.
                raise UserError(f"a fault is named {enrolment_id}, like this enrolment: rename it first")
            [removed] = bank.remove(str(enrolment_id))
        return removed

    def undo_remove(self, asset: str | None) -> list[Enrolment]:
        with self._changing(asset) as bank:
            return bank.undo_remove()

    def rename(self, asset: str | None, old: str, new: str) -> str:
        with self._changing(asset) as bank:
            return bank.rename(old, new)

    def rebaseline(self, asset: str | None, reason: str) -> None:
        with self._changing(asset) as bank:
            bank.rebaseline(reason)

    def undo_rebaseline(self, asset: str | None) -> None:
        with self._changing(asset) as bank:
            bank.undo_rebaseline()

    def refresh(self, asset: str | None) -> None:
        """Take up at once what another process wrote to the bank."""
        self._bank_changed(self._name(asset))

    @contextmanager
    def _changing(self, asset: str | None) -> Iterator[Bank]:
        yield self._node.bank(self._name(asset))
        self.refresh(asset)
