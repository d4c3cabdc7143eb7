"""What each MQTT command does."""

from fsm3.errors import UserError
from fsm3cal.bank.labels import resolve_fault
from fsm3cal.enrolment.summary import Summary
from fsm3cal.verdict import HEALTHY
from fsm3d import messages
from fsm3d.operations import Operations

REBASELINED = "a new baseline has begun: the machine is not watched until healthy signal is enrolled"


def obey(operations: Operations, asset: str, command: messages.Command) -> messages.Reply:
    try:
        # A broker's ACL grants commands asset by asset.
        if (
            isinstance(command, messages.AlertCommand)
            and operations.alerts.detail(command.alert).alert.asset != asset
        ):
            raise UserError(f"alert {command.alert} belongs to another asset")
        return messages.Reply(id=command.id, ok=True, message=_carry_out(operations, asset, command))
    except UserError as error:
        return messages.Reply(id=command.id, ok=False, message=str(error))


def _carry_out(operations: Operations, asset: str, command: messages.Command) -> str:
    by = f"{command.by} over MQTT".strip()
    alerts, enrolment = operations.alerts, operations.enrolment
    match command:
        case messages.AckCommand(alert=alert, note=note):
            return alerts.acknowledge(alert, by, note).describe()
        case messages.ShelveCommand(alert=alert, seconds=seconds, note=note):
            return alerts.shelve(alert, seconds, by, note).describe()
        case messages.ClearCommand(alert=alert, note=note):
            alerts.clear(alert, by, note)
            return alerts.detail(alert).events[-1].describe()
        case messages.EnrollCommand(label=label, seconds=seconds, confirm=confirm):
            return _stored(enrolment.from_live(asset, label, seconds, cautious=not confirm))
        case messages.FalseAlarmCommand(alert=alert, confirm=confirm):
            return _stored(enrolment.from_alert(alert, HEALTHY, by, cautious=not confirm))
        case messages.NameCommand(alert=alert, label=label, confirm=confirm):
            return _stored(enrolment.from_alert(alert, resolve_fault(label), by, cautious=not confirm))
        case messages.RebaselineCommand(reason=reason):
            operations.bank.rebaseline(asset, f"{reason}, by {by}")
            return REBASELINED
    raise NotImplementedError(type(command))


def _stored(summary: Summary) -> str:
    if not summary.stored:
        remedy = 'nothing was stored: if you are sure, send it again with a new id and "confirm": true'
        raise UserError("\n".join([*summary.doubts, remedy]))
    return "\n".join([summary.describe(), *summary.doubts])
