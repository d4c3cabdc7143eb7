"""Puts a backup's files in place. All are checked before any is moved, and none that was there is deleted."""

import json
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Final, NamedTuple

import tomli
from pydantic import BaseModel, ValidationError

from fsm3.errors import UserError
from fsm3cal.bank import store as bank
from fsm3cal.storage.database import Database, NewerFormatError, StorageError
from fsm3cal.storage.folders import make_folder, share, sync, written_whole
from fsm3d import clock
from fsm3d.commissioning.backup import CONFIG, MANIFEST, MODEL, VERSION, BackupManifest, BackupVersion
from fsm3d.config.loading import MAX_CONFIG_BYTES, default_state_dir, load_settings
from fsm3d.config.settings import Settings
from fsm3d.control.folder import StateFolder
from fsm3d.history import store as history

MAX_MODEL_BYTES: Final = 1_000_000_000

_UNREADABLE: Final = (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, UnicodeDecodeError)


class Restored(NamedTuple):
    manifest: BackupManifest
    state_dir: Path
    set_aside: list[Path]
    """Where the files that were in the way now are."""
    missing: list[Path]
    """Files that the configuration names and this box lacks, such as passwords."""


def restore_backup(
    path: Path, config: Path, state_dir: Path | None, confirm: Callable[[list[Path]], None]
) -> Restored:
    """`confirm` is given the files that are in the way, if any, and raises to refuse."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _restore(archive, config, state_dir, confirm)
    except (*_UNREADABLE, ValidationError, tomli.TOMLDecodeError):
        raise UserError(f"{path} is damaged, or was not made by `fsm3d backup`") from None


def _restore(
    archive: zipfile.ZipFile, config: Path, state_dir: Path | None, confirm: Callable[[list[Path]], None]
) -> Restored:
    manifest = _read_manifest(archive)
    text, settings = _adapted_config(archive, manifest, config, state_dir or _present_state_dir(config))
    files = {settings.model: _read(archive, MODEL, MAX_MODEL_BYTES)} if settings.model else {}
    files[config] = text.encode()
    files = {path: new for path, new in files.items() if not (path.exists() and path.read_bytes() == new)}
    databases = {name: settings.state_dir / name for name in manifest.databases}
    with closing(StateFolder(settings.state_dir)) as folder:
        if not folder.lock_or_find_daemon():
            raise UserError(f"a daemon runs on {folder.path}: stop it first, or pass --state-dir")
        if in_the_way := [path for path in (*files, *databases.values()) if path.exists()]:
            confirm(in_the_way)
        if sum(archive.getinfo(name).file_size for name in databases) > shutil.disk_usage(folder.path).free:
            raise UserError(f"the backup does not fit into {folder.path}: make room, or pass --state-dir")
        with tempfile.TemporaryDirectory(dir=folder.path, prefix=".restore.") as scratch:
            drafts = {target: _unpack(archive, name, scratch) for name, target in databases.items()}
            stamp = f"{clock.now():%Y%m%d-%H%M%S.%f}"
            # The configuration goes first, as it is the likeliest to be closed to this user.
            set_aside = [kept for path, new in files.items() if (kept := _write(path, new, stamp))]
            set_aside += [kept for path, new in drafts.items() if (kept := _move_in(path, new, stamp))]
    missing = [path for path in _paths_in(settings) if not path.exists()]
    return Restored(manifest, settings.state_dir, set_aside, missing)


def _read(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    if archive.getinfo(name).file_size > limit:
        raise zipfile.BadZipFile
    return archive.read(name)


def _read_manifest(archive: zipfile.ZipFile) -> BackupManifest:
    text = _read(archive, MANIFEST, MAX_CONFIG_BYTES)
    if (version := BackupVersion.model_validate_json(text).fsm3d_backup) > VERSION:
        raise NewerFormatError(
            f"{archive.filename} has format {version}, and this release reads {VERSION}: upgrade fsm3d"
        )
    return BackupManifest.model_validate_json(text)


def _present_state_dir(config: Path) -> Path | None:
    """Where the state goes is a matter of this box, so a configuration that it already has decides."""
    with suppress(UserError):
        return load_settings(config).state_dir
    return None


def _adapted_config(
    archive: zipfile.ZipFile, manifest: BackupManifest, config: Path, state_dir: Path | None
) -> tuple[str, Settings]:
    """The saved text, changed only where it would mean something else on this box."""

    def settings_of(text: str) -> Settings:
        table = {"state_dir": default_state_dir(config)} | tomli.loads(text)
        try:
            return Settings.model_validate(table, context={"folder": config.parent})
        except ValidationError as error:
            key = ".".join(map(str, error.errors()[0]["loc"]))
            raise UserError(
                f"this release cannot use the backup's configuration, at {key!r}: "
                f"install fsm3d {manifest.release!r:.40}, which made it, or a later one"
            ) from None

    text = _read(archive, CONFIG, MAX_CONFIG_BYTES).decode("utf-8-sig")
    saved = settings_of(text)
    if saved.node != manifest.node:  # It was the old box's host name, and every topic has it.
        text = _with_key(text, "node", manifest.node)
    if state_dir and state_dir != saved.state_dir:
        text = _with_key(text, "state_dir", str(state_dir))
    if saved.model and (saved.model.parent, saved.model.suffix) != (config.parent, Path(MODEL).suffix):
        text = _with_key(text, "model", MODEL)
    return text, settings_of(text)


def _with_key(text: str, key: str, value: str) -> str:
    """Set a key above the first table, and keep the user's comments."""
    top, *tables = re.split(r"(?m)^(?=[ \t]*\[)", text, maxsplit=1)
    line = f"{key} = {json.dumps(value, ensure_ascii=False)}"
    top, found = re.subn(rf"""(?m)^[ \t]*["']?{key}["']?[ \t]*=[^\r\n]*""", lambda _: line, top)
    return "".join([top if found else f"{line}\n{top}", *tables])


def _unpack(archive: zipfile.ZipFile, name: str, scratch: str) -> Path:
    """Opening a database migrates it, and refuses a format that is too new."""
    draft, is_history = Path(archive.extract(name, scratch)), name == history.HISTORY_FILE
    try:
        with closing(Database(draft, history.FORMAT if is_history else bank.FORMAT)) as database:
            database.verify()
            if is_history:
                history.start_sequences_over(database)
    except (StorageError, NewerFormatError) as error:
        cause = str(error).replace(str(draft), f"{name} in {archive.filename}")
        raise UserError(f"nothing was restored: {cause}") from None
    sync(draft)
    return draft


def _write(path: Path, content: bytes, stamp: str) -> Path | None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(path, replace=True) as draft:
        draft.write_bytes(content)
        draft.chmod(0o644)  # The service must read it, whatever this user's umask.
        return _set_aside(path, stamp)


def _move_in(path: Path, draft: Path, stamp: str) -> Path | None:
    for folder in reversed(path.parents[:2]):
        make_folder(folder)
    kept = _set_aside(path, stamp)
    share(draft, like=path.parent)
    draft.rename(path)
    sync(path.parent)
    return kept


def _set_aside(path: Path, stamp: str) -> Path | None:
    kept = path.with_name(f"{path.name}.before-restore-{stamp}")
    # SQLite would play a journal that a crash left behind into the restored file.
    for suffix in ("-journal", ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{kept}{suffix}")
    return kept if kept.exists() else None


def _paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, BaseModel | dict):
        for each in dict(value).values():
            yield from _paths_in(each)
