from enum import Enum
from pathlib import Path
from typing import Annotated, Any

import typer

from fsm3d.cli.options import JsonOption
from fsm3d.cli.output import print_json, print_table, progress

app = typer.Typer()


class BudgetName(str, Enum):
    QUICK = "quick"
    PAPER = "paper"


@app.command()
def reproduce(
    data: Annotated[Path, typer.Argument(help="The folder that holds cwru/ and phm_helical/.")],
    table: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="4, 5, 6, 8, 9, 10 or 11; all by default. Repeatable."),
    ] = None,
    method: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Such as fsm3-mn; all by default. Repeatable.")
    ] = None,
    budget: Annotated[BudgetName, typer.Option(help="How long to train.")] = BudgetName.QUICK,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Decides the weights and the tasks.")] = 0,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to resume from; by default, your cache folder.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw each run's features with t-SNE into this folder.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run the paper's experiments, and show the results beside its own."""
    import platformdirs
    import torch

    from fsm3.reproduce.experiment import BUDGETS, Experiment
    from fsm3.reproduce.tables import plan
    from fsm3cal.plots.paper_figure import draw_run
    from fsm3cal.training.paper_data import PaperData

    runs = plan(table or (), method or ())
    load = PaperData(data)
    # A missing file should stop the command now, not hours into it.
    for run in runs:
        for category in run.cell.scenario.source + run.cell.scenario.target:
            load(category)
    # Sums round differently with the number of threads, and networks this small gain little from more.
    torch.set_num_threads(1)
    cache = cache or platformdirs.user_cache_path("fsm3d") / "reproduce"
    experiment = Experiment(load, BUDGETS[budget.value], seed, cache)
    results = []
    for number, run in enumerate(runs, start=1):
        with progress(f"{number}/{len(runs)} {run}") as move:
            result = run.perform(experiment, lambda _stage, done, total: move(done, total))
            if plot:
                draw_run(run, experiment, plot)
            move(1, 1)
        results.append(result | {"budget": budget.value, "seed": seed})
        if as_json:
            print_json(results[-1])
    if not as_json:
        _print_results(results)


def _print_results(results: list[dict[str, Any]]) -> None:
    columns = list(dict.fromkeys(column for result in results for column in result))
    print_table(columns, ([result.get(column) for column in columns] for result in results))
