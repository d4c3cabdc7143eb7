"""How things stand now, and the signal as it comes."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from statistics import median_low
from typing import TYPE_CHECKING

from fsm3.errors import UserError
from fsm3cal.evidence.types import Levels
from fsm3cal.signal.operating_point import NOT_TOLD, OperatingPoint
from fsm3cal.signal.stored import Signal, longest_enrolment_s
from fsm3cal.verdict import State, Verdict
from fsm3d.config.inputs import InputName
from fsm3d.messages import Alert, Counters, InputTrouble, Record, SurveyStatus
from fsm3d.operations.group import Group
from fsm3d.pipeline.orphans import orphaned_state
from fsm3d.sources.delivery import EARLY_RATE_TOLERANCE, wrong_rate

if TYPE_CHECKING:
    from fsm3d.config.settings import AssetSettings
    from fsm3d.pipeline.feed import Feed
    from fsm3d.pipeline.inputs import Inputs
    from fsm3d.sources.block import Block

STEADY_WITHIN = 0.03
STEADY_SHARE = 0.75


class AssetStatus(Record):
    name: str
    source: str
    simulated: bool
    state: State
    label: str | None
    reason: str | None
    alerts: list[Alert]
    verdict: Verdict | None = None
    """The latest window's, as is all down to `channels`."""
    speed_rpm: float | None = None
    load: float | None = None
    regime: str | None = None
    """The nearest enrolled one, in words."""
    levels: Levels | None = None
    rate_hz: float | None = None
    channels: int | None = None
    age_s: float | None = None
    """Since that window."""
    delivered_rate_hz: float | None = None
    counters: Counters | None = None
    survey: SurveyStatus | None = None


class MqttStatus(Record):
    problem: str | None
    """None while the broker takes everything."""
    warnings: list[str]
    """What is given up to keep within the broker's limits."""
    outbox: int
    lost_events: int


class Status(Record):
    node: str
    running: bool
    engine: dict[str, str] | None
    mqtt: MqttStatus | None
    storage_trouble: str | None
    orphaned_state: str | None = None
    assets: list[AssetStatus]


class Chunk(Record):
    signal: Signal
    gap: bool
    """It does not carry on from the chunk before."""
    trouble: str | None = None
    """Why the source looks untrustworthy so far."""
    input_troubles: Mapping[InputName, InputTrouble] = {}


class LiveOperations(Group):
    def status(self) -> Status:
        node, pipeline = self._node, self._context.pipeline
        return Status(
            node=node.settings.node,
            running=pipeline is not None,
            engine=pipeline.engine.describe() if pipeline else None,
            mqtt=self._mqtt_status() if node.settings.mqtt else None,
            storage_trouble=node.trouble,
            orphaned_state=orphaned_state(node),
            assets=[self.asset_status(name) for name in node.settings.assets],
        )

    def asset_status(self, asset: str | None) -> AssetStatus:
        name = self._name(asset)
        monitor = self._monitor(name)
        condition, alerts = self._node.alert_managers[name].snapshot()
        status = AssetStatus(
            name=name,
            source=self._node.settings.assets[name].source,
            simulated=self._node.is_simulated(name),
            state=condition.state,
            label=condition.label,
            reason=condition.reason if monitor else "the daemon is not running",
            alerts=alerts,
            counters=monitor.counters if monitor else None,
            survey=monitor.survey.status if monitor else None,
            delivered_rate_hz=monitor.feed.health().delivered_rate_hz if monitor else None,
        )
        if not (monitor and (latest := monitor.latest)):
            return status
        window = {"rate_hz": latest.window.rate_hz, "channels": len(latest.window.samples)}
        judged = {"verdict": latest.verdict, "levels": latest.levels, "age_s": time.monotonic() - latest.at}
        told = {
            "speed_rpm": latest.verdict.speed_rpm,
            "load": latest.verdict.load,
            "regime": monitor.fit.regime_names.get(latest.verdict.regime or "") if monitor.fit else None,
        }
        return status.model_copy(update=window | judged | told)

    def latest_window(self, asset: str | None) -> Signal | None:
        monitor = self._monitor(self._name(asset))
        if not (monitor and (latest := monitor.latest)):
            return None
        return Signal.of([latest.window.samples.T], latest.window.rate_hz, latest.window.wiring)

    def listen(self, asset: str | None) -> Generator[Chunk, None, None]:
        """The asset's signal from now on: from the daemon or, with none, from the source itself."""
        from fsm3d.pipeline.feed import Feed
        from fsm3d.pipeline.inputs import Inputs
        from fsm3d.pipeline.polling import pollers_of

        name = self._name(asset)
        settings = self._node.settings.assets[name]
        with ExitStack() as stack:
            if monitor := self._monitor(name):
                feed, inputs = monitor.feed, monitor.inputs
            else:
                feed = Feed(settings.source, self._node.settings.sources[settings.source], lambda: None)
                stack.callback(feed.stop)
                inputs = Inputs(settings)
                for each in inputs.each:
                    if each.settings.topic:
                        each.hear(InputTrouble("stale", "only the daemon reads topics: start `fsm3d run`"))
                for poller in pollers_of(inputs.each):
                    poller.start()
                    stack.callback(poller.stop)
            yield from _chunks(stack.enter_context(closing(feed.listen())), feed, settings, inputs)

    def _mqtt_status(self) -> MqttStatus:
        links = self._context.links
        problems = dict.fromkeys(problem for link in links for problem in link.problems)
        waiting, lost = self._node.alert_log.outbox()
        return MqttStatus(
            problem=("; ".join(problems) or None) if links else "the daemon is not running",
            warnings=links[0].warnings if links else [],
            outbox=waiting,
            lost_events=lost,
        )


def _chunks(blocks: Iterable[Block], feed: Feed, asset: AssetSettings, inputs: Inputs) -> Iterator[Chunk]:
    """Each carries what was told of the last whole second."""
    from fsm3d.pipeline.windows import Windower, channels_of

    windower, point = Windower(), NOT_TOLD
    troubles: Mapping[InputName, InputTrouble] = {}
    for block in blocks:
        for window in map(inputs.window_of, windower.push(block) if inputs.each else ()):
            point, troubles = window.point, window.troubles
        channels = channels_of(asset, len(block.scale))
        wiring = tuple((channel, block.scale[channel]) for channel in channels)
        signal, health = Signal.of([block.samples[:, channels]], block.rate_hz, wiring, point), feed.health()
        early = wrong_rate(health.delivered_rate_hz or block.rate_hz, block.rate_hz, EARLY_RATE_TOLERANCE)
        yield Chunk(signal=signal, gap=block.gap, trouble=health.fault or early, input_troubles=troubles)


def capture(
    chunks: Generator[Chunk, None, None],
    seconds: float,
    progress: Callable[[float, float], None] = lambda *_: None,
) -> Signal:
    """Gather `seconds` of signal from `listen`, in as many pieces as its gaps demand."""
    pieces: list[bytearray] = []
    first: Signal | None = None
    points = []
    gathered_s = 0.0
    with closing(chunks):
        for chunk in chunks:
            signal = chunk.signal
            if first is None:
                first = signal
                _check_length(seconds, signal)
            if (signal.rate_hz, signal.wiring) != (first.rate_hz, first.wiring):
                raise UserError("the source changed its rate or channels meanwhile: try again")
            if chunk.gap or not pieces:
                pieces.append(bytearray())
            pieces[-1] += signal.pieces[0]
            points.append(signal.point)
            gathered_s += signal.seconds
            progress(min(gathered_s, seconds), seconds)
            if gathered_s >= seconds:
                break
    assert first
    if chunk.trouble:
        raise UserError(f"nothing was taken, because the signal cannot be trusted: {chunk.trouble}")
    whole = tuple(map(bytes, pieces))
    return Signal(whole, first.rate_hz, first.channels, first.wiring, _steady_point(points)).first(seconds)


def _steady_point(points: list[OperatingPoint]) -> OperatingPoint:
    """An enrolment has one speed, and signal from another would be judged against as if it had that one."""
    speeds, loads = ([each for each in told if each is not None] for told in zip(*points, strict=True))
    point = OperatingPoint(*(median_low(told) if told else None for told in (speeds, loads)))
    steady = [each for each in speeds if abs(each / point.speed_rpm - 1) <= STEADY_WITHIN]
    if len(steady) < STEADY_SHARE * len(speeds):
        raise UserError(
            f"the speed moved between {min(speeds):,.0f} and {max(speeds):,.0f} rpm meanwhile: "
            "try again at a steady speed"
        )
    return point


def _check_length(seconds: float, signal: Signal) -> None:
    limit_s = longest_enrolment_s(signal.rate_hz, signal.channels)
    if not 1 <= seconds <= limit_s:
        raise UserError(f"{seconds:g} s cannot be taken at once: ask for 1 to {limit_s} seconds")
