"""The features of a bank's enrolments. They can always be made again from the raw samples."""

import io
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from fsm3.engine import Engine
from fsm3cal.bank.store import Bank, Enrolment
from fsm3cal.diagnosis.embedding import Embedded, common_rate, embed_support
from fsm3cal.storage.database import StorageError


class SupportCache:
    def __init__(self, bank: Bank, engine: Engine) -> None:
        self._bank = bank
        self._engine = engine
        self._held: dict[tuple[int, float], Embedded] = {}

    def get(self, groups: Sequence[tuple[Sequence[Enrolment], float]]) -> list[dict[Enrolment, Embedded]]:
        """Each group of enrolments at its rate. The bank stores one rate: the first, if that is their own."""
        found: list[dict[Enrolment, Embedded]] = []
        held: dict[tuple[int, float], Embedded] = {}
        for enrolments, rate_hz in groups:
            own_rate = bool(enrolments) and rate_hz == common_rate([each.rate_hz for each in enrolments])
            found.append({each: self._get(each, rate_hz, own_rate and not found) for each in enrolments})
            held |= {(each.id, rate_hz): embedded for each, embedded in found[-1].items()}
        self._held = held
        return found

    def put(self, enrolment: int, rate_hz: float, embedded: Embedded) -> None:
        arrays = io.BytesIO()
        np.savez(arrays, *embedded)
        row = enrolment, self._engine.model_id, rate_hz, arrays.getvalue()
        self._bank.database.query("INSERT OR REPLACE INTO embeddings VALUES (?, ?, ?, ?)", *row)

    def _get(self, enrolment: Enrolment, rate_hz: float, worth_storing: bool) -> Embedded:
        if held := self._held.get((enrolment.id, rate_hz)):
            return held
        key = enrolment.id, self._engine.model_id, rate_hz
        sql = "SELECT arrays FROM embeddings WHERE enrolment = ? AND model = ? AND rate_hz = ?"
        if stored := self._bank.database.value(sql, *key):
            return Embedded(*np.load(io.BytesIO(stored)).values())
        embedded = embed_support(self._engine, self._bank.signal(enrolment), rate_hz)
        if worth_storing:
            with suppress(StorageError):  # A full or read-only disk must not stop the judging.
                self.put(enrolment.id, rate_hz, embedded)
        return embedded
