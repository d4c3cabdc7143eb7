"""The support bank: every enrolment's raw samples, in one SQLite file for each asset."""

import json
import sqlite3
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from fsm3.errors import UserError
from fsm3cal.bank.labels import check_note, resolve_fault, spelling_key
from fsm3cal.signal.operating_point import OperatingPoint
from fsm3cal.signal.stored import Signal, Wiring
from fsm3cal.storage.database import Database, Format
from fsm3cal.verdict import HEALTHY

BANK_FILE = "bank.sqlite"
MAX_FAULTS = 64
MAX_DROPPED = 16
"""Of the enrolments that made room at a limit, the latest so many can be brought back."""

FORMAT = Format(
    name="bank",
    application_id=0x46534D42,
    steps=[
        """
        CREATE TABLE baselines (
            id INTEGER PRIMARY KEY AUTOINCREMENT, uid TEXT NOT NULL UNIQUE, time REAL NOT NULL,
            reason TEXT NOT NULL, borrowed_from TEXT, replaces INTEGER REFERENCES baselines);
        CREATE TABLE bank (baseline INTEGER NOT NULL REFERENCES baselines, revision INTEGER NOT NULL);
        CREATE TABLE enrolments (
            id INTEGER PRIMARY KEY AUTOINCREMENT, uid TEXT NOT NULL UNIQUE, label TEXT NOT NULL,
            baseline INTEGER NOT NULL REFERENCES baselines, time REAL NOT NULL, rate_hz REAL NOT NULL,
            channels INTEGER NOT NULL, seconds REAL NOT NULL, wiring TEXT NOT NULL, origin TEXT NOT NULL,
            removed_in INTEGER);
        CREATE TABLE pieces (
            enrolment INTEGER NOT NULL REFERENCES enrolments ON DELETE CASCADE, samples BLOB NOT NULL);
        CREATE INDEX pieces_by_enrolment ON pieces (enrolment);
        CREATE TABLE embeddings (
            enrolment INTEGER PRIMARY KEY REFERENCES enrolments ON DELETE CASCADE,
            model TEXT NOT NULL, rate_hz REAL NOT NULL, arrays BLOB NOT NULL);
        INSERT INTO baselines (uid, time, reason)
            VALUES (lower(hex(randomblob(16))), strftime('%s'), 'first baseline');
        INSERT INTO bank VALUES (1, 0)
        """,
        """
        ALTER TABLE enrolments ADD COLUMN speed_rpm REAL;
        ALTER TABLE enrolments ADD COLUMN load REAL;
        ALTER TABLE enrolments ADD COLUMN dropped INTEGER NOT NULL DEFAULT 0
        """,
    ],
)


def new_uid() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True)
class Baseline:
    """A period in which healthy meant the same thing: one overhaul, one mounting, one machine."""

    reason: str
    borrowed_from: str | None = None
    replaces: int | None = None
    time: float = field(default_factory=time.time)
    uid: str = field(default_factory=new_uid)
    id: int = 0


@dataclass(frozen=True)
class Enrolment:
    label: str
    baseline: int
    rate_hz: float
    channels: int
    seconds: float
    wiring: Wiring = ()
    """Known where the signal came from the asset's own source."""
    origin: str = ""
    time: float = field(default_factory=time.time)
    uid: str = field(default_factory=new_uid)
    id: int = 0
    speed_rpm: float | None = None
    load: float | None = None
    """Both as they were told, if they were."""

    @property
    def point(self) -> OperatingPoint:
        return OperatingPoint(self.speed_rpm, self.load)


class Bank:
    def __init__(self, folder: Path) -> None:
        self.database = Database(folder / BANK_FILE, FORMAT)

    @property
    def revision(self) -> int:
        """Rises with every change, whichever process made it."""
        return self.database.value("SELECT revision FROM bank")

    @property
    def baseline(self) -> int:
        return self.database.value("SELECT baseline FROM bank")

    def baselines(self) -> dict[int, Baseline]:
        return {row["id"]: Baseline(**row) for row in self.database.query("SELECT * FROM baselines")}

    def enrolments(self, *, removed: bool = False) -> list[Enrolment]:
        rows = self.database.query(
            "SELECT * FROM enrolments WHERE (removed_in IS NOT NULL) = ? ORDER BY id", removed
        )
        return [_enrolment(row) for row in rows]

    def healthy(self) -> list[Enrolment]:
        """What healthy means today."""
        baseline = self.baseline
        return [each for each in self.enrolments() if each.label == HEALTHY and each.baseline == baseline]

    def faults(self) -> list[str]:
        return sorted({each.label for each in self.enrolments()} - {HEALTHY})

    def signal(self, enrolment: Enrolment) -> Signal:
        rows = self.database.query(
            "SELECT samples FROM pieces WHERE enrolment = ? ORDER BY rowid", enrolment.id
        )
        return Signal(
            tuple(row[0] for row in rows),
            enrolment.rate_hz,
            enrolment.channels,
            enrolment.wiring,
            enrolment.point,
        )

    @contextmanager
    def change(self) -> Iterator[sqlite3.Connection]:
        """Everything done inside is stored together, or not at all."""
        with self.database.transaction() as connection:
            connection.execute("UPDATE bank SET revision = revision + 1")
            yield connection

    def add(self, enrolment: Enrolment, pieces: Iterable[bytes]) -> int:
        with self.change() as connection:
            [(new_id,)] = connection.execute(
                "INSERT INTO enrolments "
                "(uid, label, baseline, time, rate_hz, channels, seconds, wiring, origin, speed_rpm, load) "
                "VALUES (:uid, :label, :baseline, :time, :rate_hz, :channels, :seconds, :wiring, :origin, "
                ":speed_rpm, :load) RETURNING id",
                vars(enrolment) | {"wiring": json.dumps(enrolment.wiring)},
            )
            connection.executemany("INSERT INTO pieces VALUES (?, ?)", ((new_id, piece) for piece in pieces))
        return new_id

    def add_baseline(self, baseline: Baseline) -> int:
        with self.change() as connection:
            [(new_id,)] = connection.execute(
                "INSERT INTO baselines (uid, time, reason, borrowed_from, replaces) "
                "VALUES (:uid, :time, :reason, :borrowed_from, :replaces) RETURNING id",
                vars(baseline),
            )
        return new_id

    def switch_baseline(self, baseline: int) -> None:
        """Make it today's, and so this machine's own, in a way that `undo_rebaseline` can take back."""
        with self.change() as connection:
            if baseline != self.baseline:
                sql = "UPDATE baselines SET replaces = ?, borrowed_from = NULL WHERE id = ?"
                connection.execute(sql, [self.baseline, baseline])
                connection.execute("UPDATE bank SET baseline = ?", [baseline])

    def rebaseline(self, reason: str) -> None:
        """Start healthy afresh. Faults stay, each measured from the baseline of its own time."""
        with self.change():
            if not self.healthy():
                raise UserError("there is no healthy baseline to replace: enrol healthy signal first")
            self.switch_baseline(self.add_baseline(Baseline(check_note(reason))))

    def undo_rebaseline(self) -> None:
        with self.change() as connection:
            previous = self.baselines()[self.baseline].replaces
            if previous is None:
                raise UserError("this is the first baseline: there is no rebaseline to undo")
            connection.execute("UPDATE bank SET baseline = ?", [previous])

    def remove(self, target: str) -> list[Enrolment]:
        """Set aside one enrolment by id, or a label's enrolments. Their samples stay, for `undo_remove`."""
        with self.change():
            found = self._find(target)
            self.set_aside([each.id for each in found])
        return found

    def set_aside(self, enrolments: Sequence[int], *, dropped: bool = False) -> None:
        with self.change() as connection:
            connection.executemany(
                "UPDATE enrolments SET removed_in = (SELECT revision FROM bank), dropped = ? WHERE id = ?",
                [(dropped, each) for each in enrolments],
            )

    def drop(self, enrolments: Sequence[int]) -> None:
        """Set aside to make room. Unlike what a user removes, these are not kept for ever."""
        with self.change() as connection:
            self.set_aside(enrolments, dropped=True)
            connection.execute(
                "DELETE FROM enrolments WHERE id IN (SELECT id FROM enrolments WHERE dropped "
                "ORDER BY removed_in DESC LIMIT -1 OFFSET ?)",
                [MAX_DROPPED],
            )

    def undo_remove(self) -> list[Enrolment]:
        """Bring back what was last set aside."""
        with self.change() as connection:
            faults = {spelling_key(label): label for label in self.faults()}
            rows = connection.execute(
                "UPDATE enrolments SET removed_in = NULL, dropped = 0 "
                "WHERE removed_in = (SELECT max(removed_in) FROM enrolments) RETURNING *"
            ).fetchall()
            if not rows:
                raise UserError("nothing has been removed from this bank")
            for row in rows:  # The name may have been enrolled again meanwhile, in another spelling.
                self._relabel(row["label"], faults.get(spelling_key(row["label"]), row["label"]))
        return [_enrolment(row) for row in rows]

    def rename(self, old: str, new: str) -> str:
        with self.change():
            faults = self.faults()
            if (old := resolve_fault(old, faults)) not in faults:
                raise self._not_found(old)
            others = [label for label in faults if label != old]
            if (new := resolve_fault(new, others)) in others:
                raise UserError(f"the bank already has a fault named {new!r}: choose another name")
            self._relabel(old, new)
        return new

    def set_wiring(self, enrolments: Sequence[int], wiring: Wiring) -> None:
        with self.change() as connection:
            rows = [(json.dumps(wiring), each) for each in enrolments]
            connection.executemany("UPDATE enrolments SET wiring = ? WHERE id = ?", rows)

    def discard(self, enrolments: Sequence[int]) -> None:
        """Delete for good."""
        with self.change() as connection:
            connection.executemany("DELETE FROM enrolments WHERE id = ?", [(each,) for each in enrolments])

    def _relabel(self, old: str, new: str) -> None:
        self.database.query("UPDATE enrolments SET label = ? WHERE label = ?", new, old)

    def _find(self, target: str) -> list[Enrolment]:
        key = spelling_key(target)
        candidates = self.healthy() if key == HEALTHY else self.enrolments()
        named = [each for each in candidates if spelling_key(each.label) == key]
        if found := named or [each for each in candidates if str(each.id) == key]:
            return found
        raise self._not_found(target)

    def _not_found(self, target: str) -> UserError:
        return UserError(f"the bank has no {target!r}: list it to see what it holds")


def _enrolment(row: sqlite3.Row) -> Enrolment:
    fields = dict(row)
    del fields["removed_in"], fields["dropped"]
    wiring = tuple(map(tuple, json.loads(fields.pop("wiring"))))
    return Enrolment(**fields, wiring=wiring)
