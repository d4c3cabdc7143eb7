"""Decides when trouble with one of the plant's values has lasted long enough for an advisory."""

from collections.abc import Sequence
from typing import get_args

from fsm3cal.verdict import HEALTHY, Verdict
from fsm3d.alerts.debounce import Debouncer, Finding
from fsm3d.config.inputs import InputName
from fsm3d.config.settings import AssetSettings
from fsm3d.messages import Alert, InputTrouble
from fsm3d.pipeline.windows import Window


class InputWatch:
    def __init__(self, asset: AssetSettings, open_alerts: Sequence[Alert]) -> None:
        beliefs = {each.cause: Finding("advisory", HEALTHY, reason=each.reason) for each in open_alerts}
        self._debouncers = {
            name: Debouncer(asset.raise_after_s, asset.clear_after_s, beliefs.get(name))
            for name in asset.inputs
        }

    def observe(self, window: Window, verdict: Verdict) -> dict[InputName, str | None]:
        """The advisory of each, or None. One that has left the configuration has none."""
        told = {"running": window.running, "speed": window.point.speed_rpm, "load": window.point.load}
        advisories: dict[InputName, str | None] = dict.fromkeys(get_args(InputName))
        for name, debouncer in self._debouncers.items():
            trouble = window.troubles.get(name)
            if told[name] is not None:
                debouncer.good(window.seconds)
            elif trouble and (name == "running" or not _may_be_a_stop(trouble, window, verdict)):
                # With the kind as its label, the text changes with the kind, and not with every figure.
                debouncer.bad(Finding("advisory", HEALTHY, trouble.kind, trouble.text), window.seconds)
            else:
                debouncer.undecided(window.seconds)
            advisories[name] = debouncer.belief.reason if debouncer.belief else None
        return advisories


def _may_be_a_stop(trouble: InputTrouble, window: Window, verdict: Verdict) -> bool:
    """A drive that stands reads zero or falls silent. An untrained asset cannot tell a stop by its level."""
    if verdict.state == "untrained":
        return trouble.kind == "standstill" and not window.running
    return verdict.state == "off"
