"""What most commands begin with. Imports wait until then, so that `--help` stays quick."""

from __future__ import annotations

import getpass
import os
from collections.abc import Generator
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import TYPE_CHECKING

from fsm3d.cli.output import warn

if TYPE_CHECKING:
    from fsm3d.config.settings import Settings
    from fsm3d.operations import Operations
    from fsm3d.operations.live import Chunk


def settings_of(config: Path | None) -> Settings:
    from fsm3d.config.loading import load_settings

    return load_settings(config)


def operations(settings: Settings, *, write: bool = False) -> AbstractContextManager[Operations]:
    from fsm3d.control.client import connect

    return connect(settings, write=write)


def daemon_runs(settings: Settings) -> bool:
    from fsm3d.control.folder import StateFolder

    with closing(StateFolder(settings.state_dir)) as folder:
        return folder.has_daemon()


def listen(ops: Operations, asset: str) -> Generator[Chunk, None, None]:
    """The live signal, with warnings at the end about any input that was not used."""
    warnings: list[str] = []
    try:
        with closing(ops.live.listen(asset)) as chunks:
            for chunk in chunks:
                warnings = [each.text for each in chunk.input_troubles.values()]
                yield chunk
    finally:
        for warning in warnings:
            warn(warning)


def operator() -> str:
    return os.environ.get("SUDO_USER") or getpass.getuser()
