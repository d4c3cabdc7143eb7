"""Files and folders that the service and its operators can all open, and nobody else."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fsm3.errors import UserError

FILE_MODE = 0o660
FOLDER_MODE = 0o2770  # Set-group-id, so that what an operator creates stays in the service's group.


def share(path: Path, *, like: Path) -> None:
    """Open `path` to its group. What root creates goes to the owner of the folder `like`."""
    if os.geteuid() == 0:
        folder = like.stat()
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)
    path.chmod(FOLDER_MODE if path.is_dir() else FILE_MODE)


def make_folder(path: Path) -> None:
    if not path.is_dir():
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        share(path, like=path.parent)
        sync(path.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def written_whole(path: Path, *, replace: bool) -> Iterator[Path]:
    """Yield a draft to write. It becomes `path` in one step, so a power cut leaves all of it or none."""
    if not path.parent.is_dir():
        raise UserError(f"the folder {path.parent} does not exist: create it, or choose another")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
        draft = Path(scratch, path.name)
        yield draft
        sync(draft)
        (os.replace if replace else os.link)(draft, path)
    sync(path.parent)
