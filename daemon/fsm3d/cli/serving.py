"""What the commands that run as a service share: a log, and the exit status that systemd acts on."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer


@contextmanager
def as_a_service() -> Iterator[None]:
    from fsm3d.service.configuration import ConfigurationError

    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
    logging.basicConfig(level=logging.INFO, format=f"{stamp}%(levelname)s %(message)s")
    try:
        yield
    except ConfigurationError as error:
        print(f"fsm3d: {error}", file=sys.stderr)
        raise typer.Exit(os.EX_CONFIG) from None  # The units do not restart on this status.
