from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from fsm3.errors import UserError
from fsm3cal.verdict import HEALTHY
from fsm3d.cli.bank_plot import plot
from fsm3d.cli.options import AssetOption, ConfigOption, JsonOption
from fsm3d.cli.output import local_time, print_json, print_table, warn
from fsm3d.cli.session import operations, settings_of

if TYPE_CHECKING:
    from fsm3cal.bank.store import Enrolment
    from fsm3d.operations.bank import BankListing

bank = typer.Typer(no_args_is_help=True)
app = typer.Typer()
app.add_typer(bank, name="bank", help="List, change, export and import what an asset has learnt.")
bank.command()(plot)

FileArgument = Annotated[Path, Argument(metavar="FILE", help="A bank archive.")]


@bank.command("list")
def list_(asset: AssetOption = None, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Show every enrolment."""
    with operations(settings_of(config)) as ops:
        listing = ops.bank.listing(asset)
    if as_json:
        print(listing.model_dump_json())
        return
    if listing.enrolments:
        headings = ["id", "label", "seconds", "rate (Hz)", "channels", "enrolled", "from", "note"]
        print_table(headings, (_row(each, listing) for each in listing.enrolments))
    if not any(each.label == HEALTHY and each.baseline == listing.baseline for each in listing.enrolments):
        print("No verdict is possible until you run `fsm3d enroll --healthy`.")
    if listing.removed:
        print(f"{len(listing.removed)} removed: `fsm3d bank remove --undo` brings back the latest.")


@bank.command()
def remove(
    target: Annotated[str | None, Argument(metavar="LABEL|ID", help="A label, or one enrolment.")] = None,
    undo: Annotated[bool, Option("--undo", help="Bring back what was removed last.")] = False,
    asset: AssetOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Stop using a label or an enrolment. Its signal is kept, so this can be undone."""
    if undo == (target is not None):
        raise UserError("give either a label or an id to remove, or --undo")
    with operations(settings_of(config), write=True) as ops:
        if target is None:
            _tell("Brought back", ops.bank.undo_remove(asset), as_json)
        else:
            _tell(
                "Removed", ops.bank.remove(asset, target), as_json, " `fsm3d bank remove --undo` undoes it."
            )


@bank.command()
def rename(
    old: str, new: str, asset: AssetOption = None, as_json: JsonOption = False, config: ConfigOption = None
) -> None:
    """Give a fault another name."""
    with operations(settings_of(config), write=True) as ops:
        label = ops.bank.rename(asset, old, new)
    print_json({"label": label}) if as_json else print(f"The fault is now called {label}.")


@bank.command()
def export(
    file: FileArgument, asset: AssetOption = None, as_json: JsonOption = False, config: ConfigOption = None
) -> None:
    """Write the whole bank to one file, as a backup or for another machine."""
    from fsm3cal.bank.archive import export_bank
    from fsm3d.node import open_bank

    settings = settings_of(config)
    name = settings.pick_asset(asset)
    _tell("Exported", export_bank(open_bank(settings, name), file, f"{settings.node}/{name}"), as_json)


@bank.command("import")
def import_(
    file: FileArgument,
    restore: Annotated[bool, Option("--restore", help="Put the bank back as it was then.")] = False,
    asset: AssetOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Borrow another machine's faults, or restore a backup."""
    from fsm3cal.bank.archive import import_bank
    from fsm3d.node import open_bank

    settings = settings_of(config)
    name = settings.pick_asset(asset)
    with operations(settings, write=True) as ops:
        # An archive may be gigabytes, so it goes straight into the bank, in one transaction.
        own = open_bank(settings, name)
        before, held = own.healthy(), own.enrolments()
        added = import_bank(own, file, restore=restore)
        ops.bank.refresh(name)
    _tell("Imported", added if restore else [each for each in added if each.label != HEALTHY], as_json)
    if later := {each.uid for each in held} & {each.uid for each in own.enrolments(removed=True)}:
        warn(
            f"{len(later)} set aside, as the archive lacks them: `fsm3d bank remove --undo` brings them back"
        )
    if before and before[0].baseline != own.baseline:
        warn("the archive's healthy baseline is now the one in use: `fsm3d rebaseline --undo` goes back")


def _tell(verb: str, enrolments: Sequence[Enrolment], as_json: bool, advice: str = "") -> None:
    if as_json:
        print_json([asdict(each) for each in enrolments])
    elif enrolments:
        count = "1 enrolment" if len(enrolments) == 1 else f"{len(enrolments)} enrolments"
        print(f"{verb} {count} of {', '.join(dict.fromkeys(each.label for each in enrolments))}.{advice}")
    else:
        print(f"{verb} nothing: the bank has it all already.")


def _row(enrolment: Enrolment, listing: BankListing) -> list[object]:
    [baseline] = [each for each in listing.baselines if each.id == enrolment.baseline]
    note = None
    if baseline.id != listing.baseline:
        note = f"borrowed from {baseline.borrowed_from}" if baseline.borrowed_from else "another baseline"
        note += ", only to measure its faults" if enrolment.label == HEALTHY else ""
    shape = f"{enrolment.seconds:.1f}", f"{enrolment.rate_hz:g}", enrolment.channels
    return [enrolment.id, enrolment.label, *shape, local_time(enrolment.time), enrolment.origin or None, note]
