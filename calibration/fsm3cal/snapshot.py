"""A scratch copy of an asset, for looking at its bank while the daemon may be using it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fsm3.errors import UserError
from fsm3cal.asset import Asset
from fsm3cal.bank.store import BANK_FILE, Bank


@contextmanager
def snapshot(folder: Path, model: Path | None, device: str) -> Iterator[Asset]:
    """The bank stays as it is, even though another model would embed it again."""
    bank = Bank(folder) if (folder / BANK_FILE).exists() else None
    if not (bank and bank.healthy()):
        raise UserError("the bank has no healthy signal yet: run `fsm3d enroll --healthy`")
    with TemporaryDirectory() as scratch:
        bank.database.query("VACUUM INTO ?", str(Path(scratch, BANK_FILE)))
        yield Asset(scratch, model, device)
