"""The one set of operations behind the command line, the page and MQTT commands.

Every public method of a group takes and returns types that pydantic can carry, so the control socket
offers them as they are. Importing this package imports neither torch nor numpy.
"""

from fsm3d.node import NodeState
from fsm3d.operations.alerts import AlertOperations
from fsm3d.operations.bank import BankOperations
from fsm3d.operations.enrolment import EnrolmentOperations
from fsm3d.operations.group import Context
from fsm3d.operations.live import LiveOperations


class Operations:
    live: LiveOperations
    enrolment: EnrolmentOperations
    bank: BankOperations
    alerts: AlertOperations

    def __init__(self, node: NodeState) -> None:
        self.node = node
        for manager in node.alert_managers.values():
            manager.page_link = node.settings.page_link()
        self.context = Context(node)
        self.live = LiveOperations(self.context)
        self.enrolment = EnrolmentOperations(self.context)
        self.bank = BankOperations(self.context)
        self.alerts = AlertOperations(self.context)
