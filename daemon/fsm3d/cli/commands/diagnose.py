from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from statistics import mode
from typing import Annotated

import typer

from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.verdict import ABNORMAL, State, Verdict
from fsm3d.cli.options import (
    AssetOption,
    ChannelOption,
    ConfigOption,
    JsonOption,
    LoadOption,
    RateOption,
    SpeedOption,
    UnitOption,
)
from fsm3d.cli.output import print_json, print_table, progress
from fsm3d.cli.session import settings_of

app = typer.Typer()

PROGRESS_BEYOND_S = 60
NOTABLE_SHARE = 0.25
GRAVEST_FIRST = (ABNORMAL, ("sensor_fault",), ("unfamiliar",))


@app.command()
def diagnose(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings of the asset.")],
    rate: RateOption = None,
    unit: UnitOption = None,
    channel: ChannelOption = None,
    speed: SpeedOption = None,
    load: LoadOption = None,
    asset: AssetOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Judge recordings against an asset's bank, second by second. No alert is raised."""
    from fsm3cal.diagnosis.regime_names import regime_names
    from fsm3cal.files import open_recording
    from fsm3d.node import open_asset

    point = OperatingPoint.checked(speed, load)
    settings = settings_of(config)
    name = settings.pick_asset(asset)
    judge = None
    for path in files:
        with open_recording(path, rate, unit, channel) as file:
            judge = judge or open_asset(settings, name)  # After the file opens, so that its errors come fast.
            seconds, verdicts = file.samples / file.rate_hz, []
            with progress(path.name) if seconds > PROGRESS_BEYOND_S else nullcontext() as advance:
                for verdict in judge.diagnose_blocks(file.blocks(), file.rate_hz, point):
                    verdicts.append(verdict)
                    if advance:
                        advance(verdict.start_s + 1, seconds)
            regimes = regime_names(judge.profile(file.rate_hz))
        (state, label), count = _overall(verdicts, settings.assets[name].raise_after_s)
        if as_json:
            summary = {"state": state, "label": label, "windows": Counter(each.state for each in verdicts)}
            print_json({"file": str(path), **summary, "verdicts": list(map(asdict, verdicts))})
        else:
            print(f"{path}: {label or state} in {count} of {len(verdicts)} windows")
            _show_runs(verdicts, seconds, regimes)


def _overall(verdicts: Sequence[Verdict], raise_after_s: float) -> tuple[tuple[State, str | None], int]:
    """The gravest kind of verdict that is more than a stray, with its count. A stop hides nothing."""
    running = [each for each in verdicts if each.state != "off"]
    enough = max(min(raise_after_s, NOTABLE_SHARE * len(running)), 1)
    kinds = ([each for each in running if each.state in states] for states in GRAVEST_FIRST)
    counted = next((kind for kind in kinds if len(kind) >= enough), running or verdicts)
    return Counter((each.state, each.label) for each in counted).most_common(1)[0]


def _show_runs(verdicts: Sequence[Verdict], seconds: float, regimes: Mapping[str, str]) -> None:
    runs = [list(run) for _, run in groupby(verdicts, lambda each: (each.state, each.label))]
    ends = [run[0].start_s for run in runs[1:]] + [seconds]
    rows = (_row(run, end_s, regimes) for run, end_s in zip(runs, ends, strict=True))
    print_table(["seconds", "state", "distance", "confidence", "regime", "note"], rows)
    if any(each.state == "untrained" for each in verdicts):
        print("Nothing healthy is enrolled yet: run `fsm3d enroll --healthy`.")


def _row(run: Sequence[Verdict], end_s: float, regimes: Mapping[str, str]) -> list[object]:
    first = run[0]
    notes = {
        "fault": first.label,
        "unknown": first.nearest and f"nearest to {first.nearest}",
        "unfamiliar": "no sign of damage, but it never ran like this when enrolled",
    }
    distance = _mean([each.distance for each in run])
    confidence = _mean([each.confidence for each in run])
    return [
        f"{first.start_s:.0f}-{end_s:.0f}",
        first.state,
        distance,
        confidence,
        regimes.get(mode(each.regime or "" for each in run)),
        notes.get(first.state, first.reason),
    ]


def _mean(values: Sequence[float | None]) -> str | None:
    known = [value for value in values if value is not None]
    return f"{sum(known) / len(known):.2f}" if known else None
