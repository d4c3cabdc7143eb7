from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from fsm3cal.verdict import Verdict
from fsm3d.cli.options import AssetOption, ChannelOption, ConfigOption, JsonOption, RateOption, UnitOption
from fsm3d.cli.output import print_json, print_table, progress
from fsm3d.cli.session import settings_of

app = typer.Typer()

PROGRESS_BEYOND_S = 60


@app.command()
def diagnose(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings of the asset.")],
    rate: RateOption = None,
    unit: UnitOption = None,
    channel: ChannelOption = None,
    asset: AssetOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Judge recordings against an asset's bank, second by second. No alert is raised."""
    from fsm3cal.files import open_recording
    from fsm3d.node import open_asset

    settings = settings_of(config)
    name = settings.pick_asset(asset)
    judge = None
    for path in files:
        with open_recording(path, rate, unit, channel) as file:
            judge = judge or open_asset(settings, name)  # After the file opens, so that its errors come fast.
            seconds, verdicts = file.samples / file.rate_hz, []
            with progress(path.name) if seconds > PROGRESS_BEYOND_S else nullcontext() as advance:
                for verdict in judge.diagnose_blocks(file.blocks(), file.rate_hz):
                    verdicts.append(verdict)
                    if advance:
                        advance(verdict.start_s + 1, seconds)
        _report(path, verdicts, seconds, as_json)


def _report(path: Path, verdicts: Sequence[Verdict], seconds: float, as_json: bool) -> None:
    [((state, label), count)] = Counter((each.state, each.label) for each in verdicts).most_common(1)
    if as_json:
        print_json(
            {"file": str(path), "state": state, "label": label, "verdicts": list(map(asdict, verdicts))}
        )
        return
    print(f"{path}: {label or state} in {count} of {len(verdicts)} windows")
    runs = [list(run) for _, run in groupby(verdicts, lambda each: (each.state, each.label))]
    ends = [run[0].start_s for run in runs[1:]] + [seconds]
    print_table(["seconds", "state", "distance", "confidence", "note"], map(_row, runs, ends))
    if state == "untrained":
        print("Nothing healthy is enrolled yet: run `fsm3d enroll --healthy`.")


def _row(run: Sequence[Verdict], end_s: float) -> list[object]:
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
        notes.get(first.state, first.reason),
    ]


def _mean(values: Sequence[float | None]) -> str | None:
    known = [value for value in values if value is not None]
    return f"{sum(known) / len(known):.2f}" if known else None
