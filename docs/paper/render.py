"""Writes the tables of docs/paper.md from results.jsonl, which holds lines of `fsm3d reproduce --json`."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from fsm3.reproduce.methods import METHODS
from fsm3.reproduce.scenarios import TABLES, TIMINGS
from fsm3.reproduce.tables import CellRun, plan

RESULTS = Path(__file__).with_name("results.jsonl")
PAGE = Path(__file__).parents[1] / "paper.md"

Results = dict[CellRun, dict[str, Any]]


def read_results() -> Results:
    """Where a run was made at both budgets, the paper's counts."""
    lines = sorted(
        map(json.loads, RESULTS.read_text("utf-8").splitlines()), key=lambda r: r["budget"] == "paper"
    )
    stored = {(line["table"], line["scenario"], line["shots"], line["method"]): line for line in lines}
    return {run: stored[run.table, run.cell.scenario.name, run.cell.shots, run.method] for run in plan()}


def markdown(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


def row_of(results: Results, table: int, method: str) -> list[dict[str, Any]]:
    return [result for run, result in results.items() if (run.table, run.method) == (table, method)]


def beside(ours: float, paper: float | None) -> str:
    return f"{ours:.1f}" if paper is None else f"{ours:.1f} ({paper:.1f})"


def means(row: list[dict[str, Any]]) -> tuple[float, float | None]:
    return mean(each["accuracy"] for each in row), row[0]["paper"] and mean(each["paper"] for each in row)


def entry(result: dict[str, Any] | None) -> str:
    if result is None:
        return ""
    if result["table"] == TIMINGS:
        return ", ".join(beside(result[key], result[f"paper_{key}"]) for key in ("train_s", "eval_s"))
    return beside(result["accuracy"], result["paper"])


def table_of(results: Results, table: int) -> str:
    rows = []
    for name, method in METHODS.items():
        if row := row_of(results, table, name):
            budgets = [each["budget"] for each in row]
            budget = budgets[0] if len(set(budgets)) == 1 else f"paper in {budgets.count('paper')} cells"
            entries = [entry(results.get(CellRun(table, cell, name))) for cell in TABLES[table]]
            rows.append(
                [method.title, budget, *entries, *([] if table == TIMINGS else [beside(*means(row))])]
            )
    cells = [f"{cell.scenario.name}, {cell.shots}-shot" for cell in TABLES[table]]
    return markdown(["Method", "Budget", *cells, *([] if table == TIMINGS else ["Mean"])], rows)


def summary(results: Results) -> str:
    rows = []
    for table in sorted(TABLES.keys() - {TIMINGS}):
        ours, paper = means(row_of(results, table, "fsm3-mn"))
        spectrum, default = (means(row_of(results, table, name))[0] for name in ("spectrum", "default"))
        assert paper is not None
        figures = (f"{figure:.2f}" for figure in (paper, ours, spectrum, default))
        rows.append([str(table), *figures, f"{(100 - default) / (100 - paper):.2f}"])
    headings = [
        "FSM3-MN in the paper",
        "FSM3-MN here",
        "Log spectrum",
        "Default",
        "Default's errors ÷ paper's",
    ]
    return markdown(["Table", *headings], rows)


def render(page: str) -> str:
    """Fill what lies between each `<!-- table N -->` or `<!-- table summary -->` and `<!-- end -->`."""
    results = read_results()

    def fill(marker: re.Match[str]) -> str:
        text = summary(results) if marker[1] == "summary" else table_of(results, int(marker[1]))
        return f"<!-- table {marker[1]} -->\n{text}\n<!-- end -->"

    return re.sub(r"<!-- table (\w+) -->.*?<!-- end -->", fill, page, flags=re.DOTALL)


if __name__ == "__main__":
    PAGE.write_text(render(PAGE.read_text("utf-8")), "utf-8")
