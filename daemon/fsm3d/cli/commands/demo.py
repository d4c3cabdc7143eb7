import signal
from contextlib import suppress
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def demo(
    stay: Annotated[bool, typer.Option("--stay", help="Keep running, and serve the page.")] = False,
) -> None:
    """Watch a simulated gearbox, learn its fault and get the alert. It needs no hardware or broker."""
    from fsm3d.demo.walkthrough import run_demo

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the daemon is stopped too.
    with suppress(KeyboardInterrupt):
        run_demo(stay=stay)
