"""The paper's Figures 7 and 8: t-SNE of what FE and ME make of each domain."""

import re
from pathlib import Path

from fsm3.reproduce.experiment import Experiment
from fsm3.reproduce.methods import METHODS
from fsm3.reproduce.tables import CellRun
from fsm3.training.trainer import infer
from fsm3cal.plots.feature_map import new_figure, scatter, thin, tsne


def draw_run(run: CellRun, experiment: Experiment, folder: Path) -> None:
    """Write one PNG, named for the run."""
    figure = new_figure(11, 7)
    figure.suptitle(str(run))
    network, _ = experiment.train(METHODS[run.method], run.cell)
    domains = {"source": run.cell.scenario.source, "target": run.cell.scenario.target}
    for column, (name, domain) in zip(figure.subplots(2, 2).T, domains.items(), strict=True):
        samples = experiment.samples(domain)
        labels = [domain[index].label for index in samples.labels.tolist()]
        shown = thin(labels)
        extracted = infer(network.extractor, network.prepare(samples.windows[shown]))
        parts = {"FE": extracted, "ME": infer(network.embedding, extracted)}
        for axes, (part, features) in zip(column, parts.items(), strict=True):
            scatter(axes, tsne(features.flatten(1).numpy(), "cosine"), [labels[index] for index in shown])
            axes.set_title(f"{part}, {name} domain")
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / f"{re.sub('[^a-z0-9]+', '-', str(run).lower())}.png")
