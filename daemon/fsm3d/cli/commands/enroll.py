from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from fsm3.errors import UserError
from fsm3cal.bank.labels import resolve_fault
from fsm3cal.enrolment.summary import Summary
from fsm3cal.signal.operating_point import NOT_TOLD, OperatingPoint
from fsm3cal.signal.stored import SURVEY_BEYOND_S, Signal
from fsm3cal.verdict import HEALTHY
from fsm3d.cli.durations import parse_duration
from fsm3d.cli.options import (
    AssetOption,
    ChannelOption,
    ConfigOption,
    JsonOption,
    LoadOption,
    RateOption,
    SpeedOption,
    UnitOption,
    YesOption,
)
from fsm3d.cli.output import print_json, progress, warn
from fsm3d.cli.session import listen, operations, operator, settings_of

if TYPE_CHECKING:
    from fsm3d.messages import SurveyStatus
    from fsm3d.operations import Operations

app = typer.Typer()

LIVE_S = 10
POLL_S = 1
RELOAD_S = 5
"""A daemon that only reloads its configuration answers again within this time."""
ADVICE = dict.fromkeys(["mixed_false_alarm", "mixed_fault"], ". To take another, add --part NUMBER")


@app.command()
def enroll(
    fault: Annotated[str | None, Option(metavar="NAME", help="Learn the signal as this fault.")] = None,
    healthy: Annotated[bool, Option("--healthy", help="Learn the signal as healthy.")] = False,
    seconds: Annotated[
        float | None, Option(min=1, help=f"How much to take: by default {LIVE_S} s live, or the whole file.")
    ] = None,
    duration: Annotated[
        str | None,
        Option("--for", metavar="TIME", help="Learn each healthy regime in this time, such as 7d."),
    ] = None,
    file: Annotated[Path | None, Option("--from", metavar="FILE", help="Learn from a recording.")] = None,
    alert: Annotated[str | None, Option("--from-alert", metavar="ID", help="Learn from an alert.")] = None,
    part: Annotated[
        int | None, Option(metavar="NUMBER", help="Which part of an alert that holds different signals.")
    ] = None,
    cancel: Annotated[bool, Option("--cancel", help="Give up a long healthy enrolment.")] = False,
    rate: RateOption = None,
    unit: UnitOption = None,
    channel: ChannelOption = None,
    speed: SpeedOption = None,
    load: LoadOption = None,
    asset: AssetOption = None,
    yes: YesOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Teach an asset healthy running or a fault: live, from a file, or from an alert."""
    settings = settings_of(config)
    if cancel:
        with operations(settings, write=True) as ops:
            ops.enrolment.cancel_survey(asset)
        print("The long enrolment was given up. The regimes that it had stored stay in the bank.")
        return
    label = _label(fault, healthy)
    if duration and (fault or file or alert or seconds):
        raise UserError(
            "--for learns healthy running live: leave out --fault, --from, --from-alert and --seconds"
        )
    seconds = parse_duration(duration) if duration else seconds
    point = OperatingPoint.checked(speed, load)
    _check_origin(file, alert, seconds, has_file_options=bool(rate or unit or channel) or point != NOT_TOLD)
    if part is not None and not alert:
        raise UserError("--part picks from an alert: add --from-alert ID, or leave it out")
    with operations(settings, write=True) as ops:
        if alert:
            if asset and asset != (owner := ops.alerts.detail(alert).alert.asset):
                raise UserError(f"alert {alert} is on {owner}, not {asset}: leave out --asset")
            store = partial(ops.enrolment.from_alert, alert, label, operator(), part=part)
        elif file:
            from fsm3d.cli.enrol_file import signals_of_file

            signals = signals_of_file(settings, asset, label, file, rate, unit, channel, seconds, point)
            store = partial(ops.enrolment.from_signals, asset, label, signals, ascii(file.name)[1:-1])
        elif healthy and seconds is not None and (duration or seconds > SURVEY_BEYOND_S):
            _follow_survey(ops, asset, ops.enrolment.start_survey(asset, seconds, cautious=not yes), as_json)
            return
        else:
            signals = [_take_live(ops, settings.pick_asset(asset), label, seconds or LIVE_S)]
            store = partial(ops.enrolment.from_signals, asset, label, signals, "live")
        summary = _store(store, yes=yes)
        watched = alert or ops.bank.healthy_enrolment(asset, None)
    if as_json:
        print_json(asdict(summary) | {"doubts": summary.doubts})
    else:
        print(summary.describe())
        if not watched:
            print("The machine is not watched until you run `fsm3d enroll --healthy`.")


def _label(fault: str | None, healthy: bool) -> str:
    if healthy == (fault is not None):
        raise UserError("say what the signal is: pass either --healthy or --fault NAME")
    return HEALTHY if fault is None else resolve_fault(fault)


def _check_origin(
    file: Path | None, alert: str | None, seconds: float | None, has_file_options: bool
) -> None:
    if alert and (file or seconds):
        raise UserError("--from-alert takes the alert's own signal: leave out --from and --seconds")
    if has_file_options and not file:
        raise UserError("--rate, --unit, --channel, --speed and --load describe a file: add --from FILE")
    if seconds is not None and not math.isfinite(seconds):
        raise UserError("--seconds must be a number")


def _take_live(ops: Operations, asset: str, label: str, seconds: float) -> Signal:
    from fsm3d.operations.live import capture

    with progress(f"Recording {label}") as advance:
        return capture(listen(ops, asset), seconds, advance)


def _store(store: Callable[[bool], Summary], *, yes: bool) -> Summary:
    """A terminal is asked about any doubt. A script is stopped only by one that would blind the monitor."""
    summary = store(not yes)
    for doubt in summary.coded_doubts:
        warn(doubt.sentence() + ADVICE.get(doubt.code, ""))
    if summary.stored:
        return summary
    if sys.stdin.isatty():
        if not typer.confirm("Store it all the same?", err=True):
            raise UserError("nothing was enrolled")
    elif summary.blinding_doubts:
        raise UserError("nothing was enrolled: if you are sure, add --yes")
    return store(False)


def _follow_survey(ops: Operations, asset: str | None, survey: SurveyStatus, as_json: bool) -> None:
    print("The daemon does this, even if you leave with Ctrl-C. `fsm3d status` follows it.", file=sys.stderr)
    heard_at = time.monotonic()
    with progress("Learning healthy running") as advance:
        while survey.outcome is None:
            advance(survey.done_s, survey.seconds)
            time.sleep(POLL_S)
            try:
                survey, heard_at = ops.live.asset_status(asset).survey or survey, time.monotonic()
            except UserError:
                if time.monotonic() - heard_at > RELOAD_S:
                    raise UserError(
                        "the daemon has stopped: it carries on learning when it runs again"
                    ) from None
    if not survey.stored:
        raise UserError(survey.outcome)
    print(survey.model_dump_json() if as_json else survey.outcome)
