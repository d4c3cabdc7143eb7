"""Rigs and runs to failure as features, so that thousands of trials need no bank and embed nothing twice."""

from fsm3.engine import Engine
from fsm3cal.diagnosis.conditions import Support
from fsm3cal.diagnosis.embedding import embed
from fsm3cal.diagnosis.site import Passage, Site
from fsm3cal.signal.operating_point import NOT_TOLD, OperatingPoint
from fsm3cal.signal.recording import Floats
from fsm3cal.signal.windows import cut, cut_support
from fsm3cal.training.rigs import RigRecordings
from fsm3cal.training.trials import FAULT_S, Probe, Trial
from fsm3cal.verdict import HEALTHY


class RigFeatures:
    def __init__(self, engine: Engine, rig: RigRecordings) -> None:
        self.rig = rig
        self._enrolled: dict[tuple[str, OperatingPoint], Floats] = {}
        self._judged: dict[tuple[str, OperatingPoint], Floats] = {}
        rate_hz = rig.rate_hz
        for key, takes in rig.takes.items():
            taught = takes.enrolled if key[0] == HEALTHY else takes.enrolled[: round(FAULT_S * rate_hz)]
            self._enrolled[key] = embed(engine, cut_support(taught, rate_hz), rate_hz, rate_hz).features
            self._judged[key] = embed(engine, cut(takes.judged, rate_hz), rate_hz, rate_hz).features

    def site(self, engine: Engine, trial: Trial, told: bool) -> Site:
        """`engine` may have another line network than the one that embedded the rig."""
        supports = [
            Support(number, label, 0, self._enrolled[label, point], point if told else NOT_TOLD)
            for number, (label, point) in enumerate(trial.enrolled)
        ]
        return Site(engine, supports, 0, self.rig.rate_hz)

    def passage(self, probe: Probe, told: bool) -> Passage:
        return Passage.of(self._judged[probe.label, probe.point], probe.point if told else NOT_TOLD)
