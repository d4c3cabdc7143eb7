"""A running Reader that keeps its blocks."""

from contextlib import contextmanager

import numpy as np
from pydantic import TypeAdapter

from fsm3d.config.sources import SourceSettings
from fsm3d.sources.reader import Reader
from support.broker import wait_for

SOURCE_SETTINGS = TypeAdapter(SourceSettings)


class Reading:
    def __init__(self, table):
        self.blocks = []
        self.reader = Reader("daq", SOURCE_SETTINGS.validate_python(table), self.blocks.append)

    def samples(self, count, since=0):
        """The first `count` rows, from block `since` on, once they have come."""
        wait_for(lambda: sum(len(block.samples) for block in self.blocks[since:]) >= count, f"{count} rows")
        return np.concatenate([block.samples for block in self.blocks[since:]])[:count]

    def problem(self, words):
        def found():
            problem = self.reader.health().problem
            return problem if problem and words in problem else None

        return wait_for(found, f"a problem with {words!r}")


@contextmanager
def reading(table):
    session = Reading(table)
    session.reader.start()
    try:
        yield session
    finally:
        session.reader.stop()
    assert not session.reader.is_alive()
