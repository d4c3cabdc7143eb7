"""What `fsm3d doctor` checks. Each finding that is not `ok` ends with its remedy."""

import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from fsm3.errors import UserError
from fsm3cal.signal.wording import describe_points
from fsm3d import clock
from fsm3d.commissioning.listening import Judge, live_windows
from fsm3d.config.loading import load_settings
from fsm3d.config.settings import MqttSettings, Settings
from fsm3d.config.sources import is_device
from fsm3d.control.client import connect
from fsm3d.mqtt.link import CONNECTING, Link
from fsm3d.node import open_bank
from fsm3d.operations import Operations
from fsm3d.operations.live import Status
from fsm3d.pipeline.windows import Window
from fsm3d.sources.delivery import wrong_rate

LISTEN_WINDOWS = 5
LISTENERS = 8
# Over so few seconds, one stall of the host can pass for a smaller error in the rate.
BEYOND_JITTER = 0.25
BROKER_POLL_S = 0.02
LOW_DISK_BYTES = 200e6

Result = Literal["ok", "warning", "failed"]
Finding = tuple[Result, str]


@dataclass(frozen=True)
class Check:
    name: str
    result: Result
    detail: str
    asset: str | None = None


def examine(config: Path | None, asset: str | None) -> Iterator[Check]:
    """A failure stops only the checks that rest on it."""
    try:
        settings = load_settings(config)
    except UserError as error:
        yield Check("config", "failed", str(error))
        return
    names = list(settings.assets) if asset is None else [settings.pick_asset(asset)]
    yield Check("config", "ok", f"node {settings.node} watches {', '.join(settings.assets)}")
    yield _check("clock", _clock)
    try:
        with connect(settings) as ops:
            status = ops.live.status()
            yield _check("permissions", _storage, settings, status)
            yield _check("state", _ownership, status)
            yield _check("daemon", _daemon, status)
            yield _check("broker", _broker, settings.mqtt, status)
            yield _check("gpu", _gpu, settings, status)
            # Only a daemon can share one device among several listeners.
            with ThreadPoolExecutor(LISTENERS if status.running else 1) as pool:
                for checks in pool.map(lambda name: list(_of_asset(ops, settings, name)), names):
                    yield from checks
    except (UserError, OSError) as error:
        yield Check("permissions", "failed", str(error))


def _check(name: str, find: Callable[..., Finding], *arguments: object, asset: str | None = None) -> Check:
    try:
        return Check(name, *find(*arguments), asset)
    except (UserError, OSError) as error:
        return Check(name, "failed", str(error), asset)


def _clock() -> Finding:
    if clock.is_synced():
        return "ok", "synchronised"
    return "warning", "not synchronised, so alerts may carry wrong times: run `timedatectl set-ntp true`"


def _storage(settings: Settings, status: Status) -> Finding:
    folder = settings.state_dir
    if status.storage_trouble:
        return "failed", status.storage_trouble
    if not os.access(folder, os.W_OK):
        return (
            "failed",
            f"{folder} is not writable: join the group fsm3d, or check that its disk is not read-only",
        )
    free = shutil.disk_usage(folder).free
    if free < LOW_DISK_BYTES:
        return "warning", f"{folder} has only {free / 1e6:.0f} MB free: make room, or lower capture_budget_mb"
    return "ok", f"{folder} is writable, with {free / 1e9:.1f} GB free"


def _ownership(status: Status) -> Finding:
    return ("failed", status.orphaned_state) if status.orphaned_state else ("ok", "all of it has an asset")


def _daemon(status: Status) -> Finding:
    if status.running:
        return "ok", "running"
    return "warning", "not running, so nothing is watched: run `fsm3d run`, or start the service"


def _broker(settings: MqttSettings | None, status: Status) -> Finding:
    if settings is None:
        return "warning", "none is set, so alerts reach only the log and the history: add [mqtt]"
    # The daemon can read secrets that an operator cannot, and has seen whether publishing is allowed.
    seen = status.mqtt if status.running else None
    problem, warnings = (seen.problem, seen.warnings) if seen else _try_broker(settings)
    address = "{}:{}".format(*settings.address)
    if problem:
        return "failed", f"{address}: {'; '.join([problem, *warnings])}"
    if warnings:
        return "warning", f"connected to {address}, but {'; '.join(warnings)}"
    return "ok", f"connected to {address}"


def _try_broker(settings: MqttSettings) -> tuple[str | None, list[str]]:
    link = Link(settings, f"fsm3d-doctor-{uuid.uuid4().hex[:8]}")
    link.start()
    try:
        while link.problems == [CONNECTING] and link.is_alive():
            time.sleep(BROKER_POLL_S)
        return "; ".join(link.problems) or None, link.warnings
    finally:
        link.stop()


def _gpu(settings: Settings, status: Status) -> Finding:
    from fsm3cal.asset import load_engine

    engine = status.engine or load_engine(settings.model, settings.device).describe()
    if engine["device"] == "cuda":
        return "ok", f"model {engine['model']} runs on the GPU"
    if settings.device == "cuda":
        return "failed", "the daemon fell back to the CPU: see its log, check `nvidia-smi`, and restart it"
    if settings.device == "auto" and Path("/dev/nvidiactl").exists():
        return "warning", "there is a GPU, but torch is not using it: install a CUDA build of torch"
    return "ok", f"model {engine['model']} runs on the CPU"


def _bank(settings: Settings, name: str) -> Finding:
    bank = open_bank(settings, name)
    bank.database.verify()
    if not (healthy := bank.healthy()):
        return "failed", "nothing healthy is enrolled, so nothing is judged: run `fsm3d enroll --healthy`"
    seconds = sum(each.seconds for each in healthy)
    return "ok", f"{seconds:.0f} s of healthy signal; faults: {', '.join(bank.faults()) or 'none yet'}"


def _of_asset(ops: Operations, settings: Settings, name: str) -> Iterator[Check]:
    yield _check("bank", _bank, settings, name, asset=name)
    try:
        with closing(live_windows(ops, name)) as stream:
            heard = [(time.monotonic(), window) for window in islice(stream, LISTEN_WINDOWS)]
    except (UserError, OSError) as error:
        yield Check("signal", "failed", str(error), name)
        return
    times, windows = zip(*heard, strict=True)
    yield _check("signal", _signal, ops, settings, name, windows, asset=name)
    if inputs := settings.assets[name].inputs:
        yield _check("inputs", _inputs, ops, name, list(inputs), windows[-1], asset=name)
    if is_device(settings.sources[settings.assets[name].source]):
        yield _check("rate", _rate, ops, name, times, windows, asset=name)
    else:
        yield Check("rate", "ok", f"{windows[-1].rate_hz:g} Hz, not from a device", name)


def _signal(ops: Operations, settings: Settings, name: str, windows: Sequence[Window]) -> Finding:
    for verdict in map(Judge(ops, settings, name), windows):
        if verdict.state == "sensor_fault":
            return "failed", str(verdict.reason)
    return "ok", f"rms {', '.join(f'{level:.3g}' for level in windows[-1].samples.std(axis=1))} g"


def _inputs(ops: Operations, name: str, wanted: Sequence[str], window: Window) -> Finding:
    status = ops.live.asset_status(name)
    if alerts := [alert.headline for alert in status.alerts if alert.cause in wanted and status.counters]:
        return "failed", "; ".join(alerts)
    if troubles := [each.text for each in window.troubles.values()]:
        return "warning", "; ".join(troubles)
    told = {"speed": window.point.speed_rpm, "load": window.point.load}
    if awaited := [each for each in told if each in wanted and told[each] is None]:
        return "warning", f"no {' or '.join(awaited)} has come yet: try again in a minute"
    return "ok", describe_points([window.point]) or "`running` shows no trouble"


def _rate(ops: Operations, name: str, times: Sequence[float], windows: Sequence[Window]) -> Finding:
    """A few seconds give a rough figure. The daemon has a better one, from up to 30 s."""
    rate_hz = windows[-1].rate_hz
    delivered_hz = ops.live.asset_status(name).delivered_rate_hz
    if delivered_hz is None:
        if not all(window.follows for window in windows[1:]):
            return "warning", "samples were lost just now: check the cable and the baud rate"
        # The first windows may have been waiting in a buffer.
        stream_s = sum(window.seconds for window in windows[2:])
        delivered_hz = rate_hz * stream_s / (times[-1] - times[1])
    if problem := wrong_rate(delivered_hz, rate_hz):
        return "failed" if abs(delivered_hz / rate_hz - 1) > BEYOND_JITTER else "warning", problem
    return "ok", f"about {delivered_hz:.0f} Hz arrive"
