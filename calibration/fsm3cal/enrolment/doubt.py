"""A reason to think that signal is not what its label says. Each interface adds its own remedy."""

from dataclasses import dataclass
from typing import Final, Literal

Code = Literal[
    "silences_fault",
    "silences_alert",
    "no_machine",
    "mixed_false_alarm",
    "mixed_fault",
    "resembles_fault",
    "resembles_past_alert",
    "far_from_healthy",
    "over_limit",
    "narrows_band",
    "partly_stopped",
    "damage_left_out",
    "looks_healthy",
    "no_healthy_there",
    "twin_fault",
]

BLINDING: Final = ("silences_fault", "silences_alert", "no_machine", "mixed_false_alarm")
"""With one of these, nothing is stored unless the user confirms it."""

_SENTENCES: Final[dict[Code, str]] = {
    "silences_fault": "{subject} looks like the enrolled fault {about}, which would no longer raise an alert",
    "silences_alert": "{subject} would silence the open alert {about}",
    "no_machine": "{subject} is noise with no machine in it: check that it runs and the sensor is mounted",
    "mixed_false_alarm": "this alert holds different signals, and only one becomes healthy: {about}",
    "mixed_fault": "this alert holds different signals, and only one takes the name: {about}",
    "resembles_fault": "{subject} looks like the enrolled fault {about}: check that the machine is well",
    "resembles_past_alert": "{subject} would have silenced alert {about}",
    "far_from_healthy": "{subject} is far from all the healthy running: check that the machine is well",
    "over_limit": "{about}",
    "narrows_band": "at this lower rate, no fault above {about} would be seen any more",
    "partly_stopped": "the machine looks stopped for some of this signal",
    "damage_left_out": "at least {about} showed damage, and were left out: inspect the machine",
    "looks_healthy": "{subject} looks healthy, so it may go unnoticed: check that the fault showed",
    "no_healthy_there": "{subject} ran at a speed or load with no healthy enrolment, so healthy running "
    "there may take its name: once the machine is repaired, enrol healthy at that speed and load",
    "twin_fault": "{subject} cannot be told apart from the enrolled fault {about}: either name may be given",
}


@dataclass(frozen=True)
class Doubt:
    code: Code
    about: str = ""
    """The fault, the alert or the figure in question."""

    @property
    def blinds(self) -> bool:
        return self.code in BLINDING

    def sentence(self, subject: str = "this") -> str:
        return _SENTENCES[self.code].format(subject=subject, about=self.about)
