from dataclasses import replace

import pytest
import torch

from fsm3.errors import UserError
from fsm3.reproduce import published
from fsm3.reproduce.experiment import BUDGETS, Budget, Experiment
from fsm3.reproduce.finetuning import finetune
from fsm3.reproduce.methods import METHODS
from fsm3.reproduce.samples import cut_domain
from fsm3.reproduce.scenarios import TABLES, Cell
from fsm3.reproduce.tables import plan
from fsm3.training.trainer import EPISODIC, SUPERVISED, Stage, seeded
from fsm3cal.training.paper_data import PaperData

SECONDS_LONG = Budget(replace(SUPERVISED, epochs=2), replace(EPISODIC, epochs=1, size=30), 50, 3, 60)
WORST_FAULTS = Cell(TABLES[5][0].scenario, shots=5)


@pytest.fixture(scope="module")
def experiment(data, tmp_path_factory):
    return Experiment(PaperData(data), SECONDS_LONG, checkpoints=tmp_path_factory.mktemp("checkpoints"))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_beats_chance_on_faults_that_it_never_trained_on(method, experiment):
    score = experiment.score(METHODS[method], WORST_FAULTS)
    assert score.accuracy - score.ci95 > 45  # Chance is 33.


def test_training_reads_nothing_of_the_target(experiment):
    asked = []
    watched = replace(experiment, load=lambda category: asked.append(category) or experiment.load(category))
    watched.train(METHODS["fsm3-mn"], WORST_FAULTS)
    assert tuple(asked) == WORST_FAULTS.scenario.source


def test_no_recording_is_in_both_domains_of_any_cell(experiment):
    for scenario in {cell.scenario for cells in TABLES.values() for cell in cells}:
        source, target = (
            {signal[:64].numpy().tobytes() for category in domain for signal in experiment.load(category)}
            for domain in (scenario.source, scenario.target)
        )
        assert source.isdisjoint(target), scenario.name


def test_no_query_shares_a_sample_with_its_support():
    # Each sample is its own index, so a window shows where it was cut.
    takes = [torch.arange(70_000.0), torch.arange(70_000.0, 190_000.0)]
    samples = cut_domain(TABLES[10][0].scenario.target, lambda _: takes, 500)
    first, last = samples.starts, samples.starts + 6599
    assert ((last < 70_000) | (first >= 70_000)).all()
    assert (first.min(), last.max()) == (0, 189_999)
    with seeded(0):
        support, queries = samples.sampler(ways=2, shots=5).draw(100)
    assert (first[queries][..., None] - first[support][..., None, :]).abs().min() >= 6600


def test_methods_share_their_pre_training(experiment, tmp_path):
    fresh, stages = replace(experiment, checkpoints=tmp_path), set()
    fresh.train(METHODS["feature-knn"], WORST_FAULTS)
    fresh.train(METHODS["dspn-pre"], WORST_FAULTS, lambda stage, *_: stages.add(stage))
    assert stages == {"episodic"}


def test_a_score_is_the_same_from_scratch_and_from_checkpoints(experiment):
    runs = (experiment, experiment, replace(experiment, checkpoints=None))
    assert len({each.score(METHODS["fsm3-pn"], WORST_FAULTS)[:2] for each in runs}) == 1


def test_finetuning_leaves_the_backbone_as_it_was():
    backbone = torch.nn.Linear(4, 4)
    before = backbone.weight.clone()
    finetune(backbone, torch.randn(1, 3, 4), torch.randn(1, 2, 5, 4))
    assert torch.equal(before, backbone.weight)


def test_the_paper_budget_is_table_2():
    assert BUDGETS["paper"] == Budget(Stage(80, 0.001, 16, 15), Stage(100, 0.0001, 100), 600, 600, 500)


def test_the_runs_are_exactly_the_cells_that_the_paper_fills():
    ten = published.ACCURACY[10]
    assert len(ten) == 10
    for table, rows in published.ACCURACY.items():
        figures = [run.published_accuracy for run in plan([table], ten)]
        assert figures == [figure for row in rows.values() for figure in row if figure]
    assert all(run.published_seconds for run in plan([11], ten))


@pytest.mark.parametrize(
    ("table", "scenario", "shots", "figure"),
    [
        (4, "Load 0→2", 1, 99.86),
        (5, "Inner Race, Load 1", 1, 99.88),
        (6, "Outer Race, Load 0", 1, 72.94),
        (8, "40L→40H", 5, 86.38),
        (9, "MT, 40H", 1, 98.44),
        (10, "CT, 50H", 5, 76.48),
        (11, "CT, 30H", 5, 62.76),
    ],
)
def test_a_cell_stands_beside_the_papers_own_figure(table, scenario, shots, figure):
    cells = {(run.cell.scenario.name, run.cell.shots): run for run in plan([table], ["fsm3-mn"])}
    assert cells[scenario, shots].published_accuracy == figure


@pytest.mark.parametrize(
    ("tables", "methods", "cause"),
    [([7], [], "no table 7"), ([], ["svm"], "no method svm"), ([4], ["fsm3-pn"], "five shots")],
)
def test_a_run_that_does_not_exist_is_refused(tables, methods, cause):
    with pytest.raises(UserError, match=cause):
        plan(tables, methods)
