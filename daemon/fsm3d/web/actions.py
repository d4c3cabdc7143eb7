"""What the browser does: enrol, name an alert, acknowledge, shelve and clear."""

import threading

from flask import Flask, request
from pydantic import BaseModel

from fsm3.errors import UserError
from fsm3cal.bank.labels import resolve_fault
from fsm3cal.enrolment.summary import Summary
from fsm3cal.verdict import HEALTHY
from fsm3d.operations import Operations
from fsm3d.operations.live import capture

_Reply = dict[str, str]


class _Form(BaseModel):
    by: str = ""
    note: str = ""
    seconds: float = 0
    fault: str = ""
    healthy: bool = False
    confirmed: bool = False

    @classmethod
    def read(cls) -> "_Form":
        # Only JSON is taken, which a form on another site cannot send.
        return cls.model_validate(request.get_json())

    @property
    def operator(self) -> str:
        return f"{self.by} (page)".strip()

    @property
    def label(self) -> str:
        if self.healthy:
            return HEALTHY
        if not self.fault.strip():
            raise UserError("type the fault's name first")
        return resolve_fault(self.fault)


class Actions:
    def __init__(self, operations: Operations, stopping: threading.Event) -> None:
        self._operations = operations
        self._stopping = stopping
        self._enrolling = threading.BoundedSemaphore(2)

    def route(self, app: Flask) -> None:
        app.post("/assets/<name>/enroll")(self.enroll)
        app.post("/alerts/<alert_id>/enroll")(self.enroll_alert)
        app.post("/alerts/<alert_id>/ack")(self.acknowledge)
        app.post("/alerts/<alert_id>/shelve")(self.shelve)
        app.post("/alerts/<alert_id>/clear")(self.clear)

    def enroll(self, name: str) -> _Reply:
        form = _Form.read()
        label = form.label
        # Each recording holds one of the server's few threads, and the page must still answer.
        if not self._enrolling.acquire(blocking=False):
            raise UserError("two enrolments are being recorded already: wait for one to end")
        try:
            signal = capture(self._operations.live.listen(name), form.seconds, self._give_way)
        finally:
            self._enrolling.release()
        summary = self._operations.enrolment.from_signals(name, label, [signal], "live", not form.confirmed)
        return _reply(summary, f"Record again, and store it as {summary.label} all the same?")

    def enroll_alert(self, alert_id: str) -> _Reply:
        form = _Form.read()
        summary = self._operations.enrolment.from_alert(
            alert_id, form.label, form.operator, not form.confirmed
        )
        return _reply(summary, f"Store it as {summary.label} all the same?")

    def acknowledge(self, alert_id: str) -> _Reply:
        form = _Form.read()
        self._operations.alerts.acknowledge(alert_id, form.operator, form.note)
        return {"message": "Acknowledged. The alert stays open."}

    def shelve(self, alert_id: str) -> _Reply:
        form = _Form.read()
        self._operations.alerts.shelve(alert_id, form.seconds, form.operator, form.note)
        return {"message": "Shelved. It comes back sooner if it gets worse."}

    def clear(self, alert_id: str) -> _Reply:
        form = _Form.read()
        self._operations.alerts.clear(alert_id, form.operator, form.note)
        return {"message": "Cleared. If the fault is still there, a new alert is raised."}

    def _give_way(self, done_s: float, total_s: float) -> None:
        """A recording can take minutes, and the daemon cannot wait that long to stop."""
        if self._stopping.is_set():
            raise UserError(
                "nothing was enrolled, because the monitor is stopping: try again when it is back"
            )


def _reply(summary: Summary, question: str) -> _Reply:
    doubts = [f"Take care: {doubt}." for doubt in summary.doubts]
    if summary.stored:
        return {"message": "\n".join([summary.describe(), *doubts])}
    return {"question": "\n\n".join([*doubts, question])}
