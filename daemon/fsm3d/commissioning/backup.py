"""A whole box in one zip file: its configuration, its banks, its history and any model of its own.

Only those go in. Passwords, keys and tokens are in files of their own, and so stay out.
"""

import sqlite3
import tempfile
import zipfile
from contextlib import closing
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Final

from pydantic import AwareDatetime, BaseModel

from fsm3.errors import UserError
from fsm3cal.bank.store import BANK_FILE
from fsm3cal.storage.database import BUSY_TIMEOUT_S, StorageError
from fsm3cal.storage.folders import written_whole
from fsm3d import clock
from fsm3d.config.settings import Name, Settings
from fsm3d.history.store import HISTORY_FILE

VERSION: Final = 1
MANIFEST: Final = "manifest.json"
CONFIG: Final = "fsm3d.toml"
MODEL: Final = "model.safetensors"

PAGES_PER_STEP: Final = 1024
_COPIES_IN_STEPS: Final = 3


class BackupVersion(BaseModel):
    fsm3d_backup: int


class BackupManifest(BackupVersion):
    release: str
    node: Name
    time: AwareDatetime
    banks: list[Name]
    has_history: bool
    has_model: bool

    @property
    def databases(self) -> list[str]:
        """Their paths, in the backup and in the state folder alike.

        The history is copied first, so that the banks have every baseline that its alerts refer to.
        """
        return [HISTORY_FILE] * self.has_history + [f"assets/{name}/{BANK_FILE}" for name in self.banks]

    def describe(self) -> str:
        parts = ["the configuration", *["the model"] * self.has_model, *["the history"] * self.has_history]
        return f"{', '.join(parts)} and {len(self.banks)} bank{'s' * (len(self.banks) != 1)} of {self.node}"


def write_backup(settings: Settings, config: Path, path: Path) -> BackupManifest:
    """An asset that has left the configuration still has its bank saved."""
    manifest = BackupManifest(
        fsm3d_backup=VERSION,
        release=metadata.version("fsm3d"),
        node=settings.node,
        time=clock.now(),
        banks=sorted(bank.parent.name for bank in settings.state_dir.glob(f"assets/*/{BANK_FILE}")),
        has_history=(settings.state_dir / HISTORY_FILE).exists(),
        has_model=settings.model is not None,
    )
    with written_whole(path, replace=True) as draft:
        draft.touch(mode=0o640)
        # Samples hardly compress. A box with no clock may date its files before 1980, where zip begins.
        with zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:
            archive.writestr(zipfile.ZipInfo(MANIFEST), manifest.model_dump_json(indent=1))
            archive.write(config, CONFIG)
            if settings.model:
                archive.write(settings.model, MODEL)
            for name in manifest.databases:
                with tempfile.NamedTemporaryFile(dir=draft.parent) as copy:
                    copy_database(settings.state_dir / name, Path(copy.name))
                    archive.write(copy.name, name)
    return manifest


class _KeepsChangingError(Exception):
    """Each write to a database starts a copy in steps over again."""


def copy_database(source: Path, target: Path) -> None:
    """As it stood at one moment. The copy is made in short steps, between which the daemon can write."""
    steps = count(1)

    def watch(_status: int, _remaining: int, pages: int) -> None:
        if next(steps) > _COPIES_IN_STEPS * (1 + pages / PAGES_PER_STEP):
            raise _KeepsChangingError

    try:
        with (
            closing(sqlite3.connect(source, BUSY_TIMEOUT_S)) as original,
            closing(sqlite3.connect(target)) as copy,
        ):
            copy.execute("PRAGMA synchronous = OFF")  # The backup is synced once, when whole.
            try:
                original.backup(copy, pages=PAGES_PER_STEP, progress=watch)
            except _KeepsChangingError:
                original.backup(copy)
            [(finding,)] = copy.execute("PRAGMA quick_check(1)")
            [(version,)] = copy.execute("PRAGMA user_version")
            if finding != "ok" or not version:
                raise sqlite3.DatabaseError("it is damaged")
    except sqlite3.OperationalError as error:
        raise UserError(f"cannot copy {source} ({error}): check the space where the backup goes") from None
    except sqlite3.DatabaseError:
        raise StorageError(
            f"{source} is damaged, so no backup was made: move it aside, and try again"
        ) from None
