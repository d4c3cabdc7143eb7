"""Which runs fill a table, and their results beside the paper's."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from fsm3.errors import UserError
from fsm3.reproduce import published
from fsm3.reproduce.experiment import Experiment
from fsm3.reproduce.methods import METHODS
from fsm3.reproduce.scenarios import TABLES, TIMINGS, Cell
from fsm3.training.trainer import Progress


class CellRun(NamedTuple):
    table: int
    cell: Cell
    method: str

    def __str__(self) -> str:
        return f"Table {self.table}: {self.cell.scenario.name}, {self.cell.shots}-shot, {self.method}"

    @property
    def published_accuracy(self) -> float | None:
        """Table 11 times cells of the other tables, and takes its accuracy from them."""
        table = next(number for number, cells in TABLES.items() if self.cell in cells)
        row = published.ACCURACY[table].get(self.method)
        return row[TABLES[table].index(self.cell)] if row else None

    @property
    def published_seconds(self) -> tuple[float, float] | None:
        row = published.SECONDS.get(self.method)
        return row[TABLES[TIMINGS].index(self.cell)] if row else None

    def perform(self, experiment: Experiment, progress: Progress | None = None) -> dict[str, Any]:
        if self.table == TIMINGS:
            experiment = replace(experiment, budget=experiment.budget.without_early_stop())
        score = experiment.score(METHODS[self.method], self.cell, progress)
        result = {
            "table": self.table,
            "scenario": self.cell.scenario.name,
            "shots": self.cell.shots,
            "method": self.method,
            "accuracy": round(score.accuracy, 2),
            "ci95": round(score.ci95, 2),
            "paper": self.published_accuracy,
        }
        if self.table == TIMINGS:
            result["train_s"], result["eval_s"] = round(score.train_s, 2), round(score.eval_s, 2)
            result["paper_train_s"], result["paper_eval_s"] = self.published_seconds or (None, None)
        return result


def plan(tables: Iterable[int] = (), methods: Iterable[str] = ()) -> list[CellRun]:
    """The runs of these tables and methods, row by row. Naming none means all."""
    tables, methods = dict.fromkeys(tables) or TABLES, dict.fromkeys(m.lower() for m in methods) or METHODS
    for kind, chosen, known in (("table", tables, TABLES), ("method", methods, METHODS)):
        if unknown := [name for name in chosen if name not in known]:
            raise UserError(f"there is no {kind} {unknown[0]}: choose from {', '.join(map(str, known))}")
    runs = [
        CellRun(table, cell, method)
        for table in tables
        for method in methods
        for cell in TABLES[table]
        if METHODS[method].takes(cell.shots)
    ]
    if not runs:
        raise UserError(
            "prototype methods need five shots, which only tables 6, 8, 10 and 11 have: choose one"
        )
    return runs
