from __future__ import annotations

import sys
import time
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from fsm3.errors import UserError
from fsm3cal.verdict import Verdict
from fsm3d.cli.options import AssetOption, ConfigOption, JsonOption
from fsm3d.cli.output import print_json
from fsm3d.cli.session import operations, settings_of

if TYPE_CHECKING:
    from fsm3d.commissioning.view import LiveView
    from fsm3d.config.settings import Settings

app = typer.Typer()


@app.command()
def watch(
    seconds: Annotated[int | None, typer.Option(min=1, help="Stop after so many seconds of signal.")] = None,
    asset: AssetOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show an asset's level, spectrum and verdict as they come. Off a terminal, print a line a second."""
    from rich.live import Live

    settings = settings_of(config)
    name = settings.pick_asset(asset)
    source = settings.assets[name].source
    title = f"{name}, from source {source} ({settings.sources[source].kind}). Ctrl-C ends."
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        live = stack.enter_context(Live(auto_refresh=False)) if sys.stdout.isatty() and not as_json else None
        for view in islice(stack.enter_context(closing(_views(settings, name))), seconds):
            if live:
                live.update(view.screen(title), refresh=True)
            elif as_json:
                print_json(asdict(view))
            else:
                print(view.line(), flush=True)


def _views(settings: Settings, name: str) -> Generator[LiveView, None, None]:
    """It goes on while the device is replugged, or the daemon starts or stops."""
    from fsm3d.commissioning.listening import Judge, live_windows
    from fsm3d.commissioning.view import LiveView
    from fsm3d.control.folder import StateFolder

    while True:
        with operations(settings) as ops, closing(StateFolder(settings.state_dir)) as folder:
            judge = Judge(ops, settings, name)
            try:
                with closing(live_windows(ops, name)) as windows:
                    for window in windows:
                        yield LiveView.of(window, judge(window))
                        if not judge.is_daemon and folder.has_daemon():
                            break  # The daemon needs the device that this holds.
            except UserError as error:
                yield LiveView(Verdict("no_data", reason=str(error)))
        time.sleep(1)
