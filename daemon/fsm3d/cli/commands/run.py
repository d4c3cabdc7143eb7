import logging
import os
import sys

import typer

from fsm3.errors import UserError
from fsm3d.cli.options import ConfigOption

app = typer.Typer()


@app.command()
def run(config: ConfigOption = None) -> None:
    """Watch the configured assets until stopped. SIGHUP reloads the configuration."""
    from fsm3cal.storage.database import StorageError
    from fsm3d.daemon import Daemon, FolderInUseError

    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
    logging.basicConfig(level=logging.INFO, format=f"{stamp}%(levelname)s %(message)s")
    try:
        Daemon(config).run()
    except (FolderInUseError, StorageError):
        raise
    except UserError as error:
        print(f"fsm3d: {error}", file=sys.stderr)
        raise typer.Exit(os.EX_CONFIG) from None  # The unit does not restart on this status.
