"""How things stand now, and the signal as it comes."""

import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing

from fsm3.errors import UserError
from fsm3cal.evidence.types import Levels
from fsm3cal.signal.stored import Signal, longest_enrolment_s
from fsm3cal.verdict import State, Verdict
from fsm3d.messages import Alert, Counters, Record, SurveyStatus
from fsm3d.operations.group import Group
from fsm3d.sources.delivery import EARLY_RATE_TOLERANCE, wrong_rate


class AssetStatus(Record):
    name: str
    source: str
    simulated: bool
    state: State
    label: str | None
    reason: str | None
    alerts: list[Alert]
    verdict: Verdict | None = None
    """The latest window's, as are `levels`, `rate_hz` and `channels`."""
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
    assets: list[AssetStatus]


class Chunk(Record):
    signal: Signal
    gap: bool
    """It does not carry on from the chunk before."""
    trouble: str | None = None
    """Why the source looks untrustworthy so far."""


class LiveOperations(Group):
    def status(self) -> Status:
        node, pipeline = self._node, self._context.pipeline
        return Status(
            node=node.settings.node,
            running=pipeline is not None,
            engine=pipeline.engine.describe() if pipeline else None,
            mqtt=self._mqtt_status() if node.settings.mqtt else None,
            storage_trouble=node.trouble,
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
        return status.model_copy(update=window | judged)

    def latest_window(self, asset: str | None) -> Signal | None:
        monitor = self._monitor(self._name(asset))
        if not (monitor and (latest := monitor.latest)):
            return None
        return Signal.of([latest.window.samples.T], latest.window.rate_hz, latest.window.wiring)

    def listen(self, asset: str | None) -> Generator[Chunk, None, None]:
        """The asset's signal from now on: from the daemon or, with none, from the source itself."""
        from fsm3d.pipeline.feed import Feed
        from fsm3d.pipeline.windows import channels_of

        name = self._name(asset)
        settings = self._node.settings.assets[name]
        with ExitStack() as stack:
            if monitor := self._monitor(name):
                feed = monitor.feed
            else:
                feed = Feed(settings.source, self._node.settings.sources[settings.source], lambda: None)
                stack.callback(feed.stop)
            for block in stack.enter_context(closing(feed.listen())):
                channels = channels_of(settings, len(block.scale))
                wiring = tuple((channel, block.scale[channel]) for channel in channels)
                signal, health = Signal.of([block.samples[:, channels]], block.rate_hz, wiring), feed.health()
                early = wrong_rate(
                    health.delivered_rate_hz or block.rate_hz, block.rate_hz, EARLY_RATE_TOLERANCE
                )
                yield Chunk(signal=signal, gap=block.gap, trouble=health.fault or early)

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


def capture(
    chunks: Generator[Chunk, None, None],
    seconds: float,
    progress: Callable[[float, float], None] = lambda *_: None,
) -> Signal:
    """Gather `seconds` of signal from `listen`, in as many pieces as its gaps demand."""
    pieces: list[bytearray] = []
    first: Signal | None = None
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
            gathered_s += signal.seconds
            progress(min(gathered_s, seconds), seconds)
            if gathered_s >= seconds:
                break
    assert first
    return Signal(tuple(map(bytes, pieces)), first.rate_hz, first.channels, first.wiring).first(seconds)


def _check_length(seconds: float, signal: Signal) -> None:
    limit_s = longest_enrolment_s(signal.rate_hz, signal.channels)
    if not 1 <= seconds <= limit_s:
        raise UserError(f"{seconds:g} s cannot be taken at once: ask for 1 to {limit_s} seconds")
