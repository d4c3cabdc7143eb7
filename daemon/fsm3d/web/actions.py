"""What the browser does: answer alerts, enrol, and correct the bank. The guards ask each for the token."""

from collections.abc import Callable

from flask import Flask, request
from pydantic import BaseModel

from fsm3.errors import UserError
from fsm3cal.bank.labels import resolve_fault
from fsm3cal.verdict import HEALTHY
from fsm3d.operations import Operations
from fsm3d.web.live_enrolments import LiveEnrolments
from fsm3d.web.wording import duration, enrolment_outcome

_Reply = dict[str, str]


class _Form(BaseModel):
    by: str = ""
    note: str = ""
    seconds: float = 0
    fault: str = ""
    new_name: str = ""
    enrolment: int = 0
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
    def __init__(self, operations: Operations, enrolments: LiveEnrolments) -> None:
        self._operations = operations
        self._enrolments = enrolments

    def route(self, app: Flask) -> None:
        views: dict[str, Callable[..., _Reply]] = {
            "/assets/<name>/enroll": self.enroll,
            "/assets/<name>/enroll/confirm": self.confirm_enrolment,
            "/assets/<name>/enroll/dismiss": self.dismiss_enrolment,
            "/assets/<name>/survey/cancel": self.cancel_survey,
            "/assets/<name>/bank/remove": self.remove,
            "/assets/<name>/bank/undo-remove": self.undo_remove,
            "/assets/<name>/bank/rename": self.rename,
            "/alerts/<alert_id>/enroll": self.enroll_alert,
            "/alerts/<alert_id>/ack": self.acknowledge,
            "/alerts/<alert_id>/shelve": self.shelve,
            "/alerts/<alert_id>/clear": self.clear,
        }
        for path, view in views.items():
            app.post(path)(view)

    def enroll(self, name: str) -> _Reply:
        form = _Form.read()
        name = self._operations.node.settings.pick_asset(name)
        return {"message": self._enrolments.record(name, form.label, form.seconds).outcome}

    def confirm_enrolment(self, name: str) -> _Reply:
        return {"message": self._enrolments.confirm(name).outcome}

    def dismiss_enrolment(self, name: str) -> _Reply:
        enrolment = self._enrolments.dismiss(name)
        given_up = enrolment and enrolment.phase in ("recording", "doubted")
        return {"message": "the enrolment was cancelled, and nothing was stored" if given_up else ""}

    def cancel_survey(self, name: str) -> _Reply:
        self._operations.enrolment.cancel_survey(name)
        return {"message": "The long enrolment was cancelled. The regimes that it had stored stay."}

    def remove(self, name: str) -> _Reply:
        removed = self._operations.bank.remove_enrolment(name, _Form.read().enrolment)
        if (shown := self._enrolments.latest(name)) and removed.id in shown.stored:
            self._enrolments.dismiss(name)
        return {"message": f"Enrolment {removed.id} of {removed.label} is no longer used."}

    def undo_remove(self, name: str) -> _Reply:
        labels = dict.fromkeys(each.label for each in self._operations.bank.undo_remove(name))
        return {"message": f"Brought back what was removed of {', '.join(labels)}."}

    def rename(self, name: str) -> _Reply:
        form = _Form.read()
        label = self._operations.bank.rename(name, form.label, form.new_name)
        return {"message": f"The fault is now called {label}."}

    def enroll_alert(self, alert_id: str) -> _Reply:
        form = _Form.read()
        summary = self._operations.enrolment.from_alert(
            alert_id, form.label, form.operator, not form.confirmed
        )
        return {"message" if summary.stored else "question": enrolment_outcome(summary)}

    def acknowledge(self, alert_id: str) -> _Reply:
        form = _Form.read()
        self._operations.alerts.acknowledge(alert_id, form.operator, form.note)
        return {"message": "Acknowledged. The alert stays open."}

    def shelve(self, alert_id: str) -> _Reply:
        form = _Form.read()
        self._operations.alerts.shelve(alert_id, form.seconds, form.operator, form.note)
        return {"message": f"Shelved for {duration(form.seconds)}. It comes back sooner if it gets worse."}

    def clear(self, alert_id: str) -> _Reply:
        form = _Form.read()
        self._operations.alerts.clear(alert_id, form.operator, form.note)
        return {"message": "Cleared. If the fault is still there, a new alert is raised."}
