"""From the numbers on a text stream's lines to its channels: the accelerations, and nothing else."""

import numpy as np

from fsm3.errors import UserError
from fsm3cal.signal.units import Unit, phrases_of
from fsm3d.config.sources import SerialSettings
from fsm3d.sources.block import Run
from fsm3d.sources.text import Shape
from fsm3d.sources.text_labels import choose_columns
from fsm3d.sources.timestamps import TimestampFilter


class TextChannels:
    """For lines of one shape."""

    def __init__(self, shape: Shape, settings: SerialSettings) -> None:
        self.shape = shape
        self._port = settings.port
        self._units, possible_clocks = choose_columns(shape.tokens)
        if not self._units:
            line = b" ".join(token or b"#" for token in shape.tokens).decode(errors="replace")
            raise UserError(
                f"{self._port} sends no acceleration, to judge by the labels and units in {line[:80]!r}: "
                "have the board print one"
            )
        self._timestamps = TimestampFilter(list(self._units), possible_clocks, settings.rate_hz)
        self._may_hide_counts = len(phrases_of(settings.unit)) == 1

    @property
    def units(self) -> list[Unit | None]:
        """What the lines state, for each channel."""
        return [self._units[column] for column in self._timestamps.channels or ()]

    def feed(self, runs: list[Run]) -> list[Run]:
        runs = [piece for run in runs for piece in self._timestamps.feed(run)]
        if runs and self._may_hide_counts:
            self._refuse_raw_counts(np.concatenate([run.raw for run in runs]))
            self._may_hide_counts = False
        return runs

    def _refuse_raw_counts(self, rows: np.ndarray) -> None:
        """Where no label tells, large whole numbers beside small decimals cannot be in the same unit."""
        is_whole, sizes = (rows == rows.round()).all(axis=0), np.abs(rows).max(axis=0)
        moves = (rows != rows[0]).any(axis=0)
        if (
            not is_whole.all()
            and (is_counts := is_whole & moves & (sizes > 10 * sizes[~is_whole].max())).any()
        ):
            raise UserError(
                f"{self._port} sends what look like raw counts on channel {is_counts.argmax()}, beside "
                "decimals: have the board print only accelerations, or list a unit for each channel"
            )
