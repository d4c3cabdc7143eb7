from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fsm3d.cli.options import AssetOption, ChannelOption, ConfigOption, JsonOption, RateOption, UnitOption
from fsm3d.cli.output import print_json, print_table, progress
from fsm3d.cli.session import settings_of

if TYPE_CHECKING:
    from fsm3cal.training.evaluation import Evaluation

app = typer.Typer()

_FIGURES = {
    "accuracy": "of verdicts are right",
    "false_alarms": "of healthy signal is called abnormal",
    "missed": "of faulty signal is not",
}


@app.command()
def evaluate(
    recordings: Annotated[
        Path, typer.Argument(help="A manifest.csv, or a folder with a folder for each label.")
    ],
    bank: Annotated[bool, typer.Option("--bank", help="Score the asset's bank. --asset implies it.")] = False,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Weights to score, instead of the configured ones.")
    ] = None,
    rate: RateOption = None,
    unit: UnitOption = None,
    channel: ChannelOption = None,
    asset: AssetOption = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a model or a bank on labelled recordings, with a confusion matrix.

    To score a model, half of the recordings are enrolled and the rest judged; then the halves swap.
    The model is also put through the trials of the model card.
    """
    from fsm3cal.training.evaluation import score_bank, score_columns, score_model
    from fsm3cal.training.manifest import Entry, read_manifest
    from fsm3cal.training.scoring import Scorer

    entries = read_manifest(recordings)
    open_entry = partial(Entry.open, rate_hz=rate, unit=unit, channels=channel)
    settings = settings_of(config) if bank or asset or config else None
    model, device = (model or settings.model, settings.device) if settings else (model, "auto")
    with progress("Evaluating") as move:
        if settings and (bank or asset):
            name = settings.pick_asset(asset)
            scored = f"the bank of {name}"
            evaluation = score_bank(settings.asset_folder(name), model, device, entries, open_entry, move)
        else:
            scored = f"the model {model}" if model else "the shipped model"
            evaluation = score_model(model, device, entries, open_entry, move)
    report = {"scored": scored, **_report(evaluation)}
    if not (bank or asset):
        with progress("Running the model card's trials") as move:
            report["columns"] = score_columns(Scorer(model, device), entries, open_entry, move)
    (print_json if as_json else _print_report)(report)


def _report(evaluation: Evaluation) -> dict[str, Any]:
    from fsm3cal.training.evaluation import share

    return {
        "accuracy": evaluation.accuracy,
        "false_alarms": evaluation.false_alarms,
        "missed": evaluation.missed,
        "confusion": evaluation.confusion,
        "recordings": [
            {**each._asdict(), "path": str(each.path), "accuracy": share([each])}
            for each in evaluation.judged
        ],
        "left_out": [{"path": str(path), "reason": reason} for path, reason in evaluation.left_out.items()],
    }


def _print_report(report: dict[str, Any]) -> None:
    confusion = report["confusion"]
    given = {outcome for row in confusion.values() for outcome in row}
    outcomes = [*confusion, *sorted(given - set(confusion))]
    print(f"Verdicts of {report['scored']} on {len(report['recordings'])} recordings:\n")
    print_table(
        ["label \\ verdict", *outcomes],
        ([label, *(row[outcome] for outcome in outcomes)] for label, row in confusion.items()),
    )
    print()
    for key, meaning in _FIGURES.items():
        if report[key] is not None:
            print(f"{report[key]:5.1f}% {meaning}")
    if columns := {name: share for name, share in report.get("columns", {}).items() if share is not None}:
        from fsm3cal.training.scoring import MEANINGS

        print("\nIn the trials of the model card, with each fault enrolled from 2 s:\n")
        rows = ([name, f"{share:.1f}", MEANINGS[name].replace("`", "")] for name, share in columns.items())
        print_table(["column", "%", "meaning"], rows)
    for label in sorted(
        {each["label"] for each in report["recordings"] if each["expected"] != each["label"]}
    ):
        print(f"The bank has no {label}, so unknown is the right verdict for it.")
    for each in report["left_out"]:
        print(f"Not judged: {each['path']}: {each['reason']}.")
