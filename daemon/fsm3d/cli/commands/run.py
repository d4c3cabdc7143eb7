import logging
import os
import sys

import typer

from fsm3d.cli.options import ConfigOption

app = typer.Typer()


@app.command()
def run(config: ConfigOption = None) -> None:
    """Watch the configured assets until stopped. SIGHUP reloads the configuration."""
    from fsm3d.daemon import ConfigurationError, Daemon

    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
    logging.basicConfig(level=logging.INFO, format=f"{stamp}%(levelname)s %(message)s")
    try:
        Daemon(config).run()
    except ConfigurationError as error:
        print(f"fsm3d: {error}", file=sys.stderr)
        raise typer.Exit(os.EX_CONFIG) from None  # The unit does not restart on this status.
