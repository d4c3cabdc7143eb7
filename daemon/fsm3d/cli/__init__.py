"""The `fsm3d` command."""

import logging
import pkgutil
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from fsm3.errors import UserError
from fsm3d.cli import commands

JOBS = {
    "Set up a box": ("demo", "init", "devices", "calibrate", "doctor", "unit", "run"),
    "See how the machines are": ("status", "page", "watch", "alerts", "trend", "report", "fleet"),
    "Teach the monitor": ("enroll", "rebaseline", "bank"),
    "Work with recordings": ("record", "inspect", "diagnose"),
    "Keep a box": ("backup", "restore"),
    "Train and score models": ("prepare", "train", "evaluate", "export", "reproduce"),
}
"""The headings of `fsm3d --help`, each with its commands in the order in which they are needed."""
OTHER_JOBS = "Other commands"


class _GroupedByJob(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        jobs = {name: job for job, names in JOBS.items() for name in names if name in self.commands}
        jobs |= {name: OTHER_JOBS for name in self.commands if name not in jobs}
        self.commands = {name: self.commands[name] for name in jobs}
        for name, command in self.commands.items():
            command.rich_help_panel = jobs[name]  # type: ignore[attr-defined]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        print("fsm3d", metadata.version("fsm3d"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Watch machines' vibration, learn their faults from seconds of signal, and alert."""


def build_app(only: str | None = None) -> typer.Typer:
    """Load the command named `only`, so that it starts fast, or else all of them."""
    app = typer.Typer(
        cls=_GroupedByJob, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    app.callback()(_root)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [only] if only in names else names:
        app.add_typer(import_module(f"{commands.__name__}.{name}").app)
    return app


def main() -> None:
    logging.getLogger("fsm3d").addHandler(logging.NullHandler())  # Only `run` keeps a log.
    try:
        build_app(only=sys.argv[1] if sys.argv[1:] else None)(prog_name="fsm3d")
    except (UserError, OSError) as error:
        print(f"fsm3d: {error}", file=sys.stderr)
        sys.exit(1)
