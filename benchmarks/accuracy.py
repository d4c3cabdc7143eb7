"""Scores each family of rigs with a model that was fitted without it, and writes the tables of the docs.

python -m benchmarks.accuracy MODELS    # the folder in which those models are kept, so that it resumes
"""

import json
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fsm3.model import SHIPPED, load_model, save_model
from fsm3cal.signal.quality import LOW_RATE_HZ
from fsm3cal.training.fitting.build import Builder
from fsm3cal.training.rigs import family_of, find_lives, find_rigs
from fsm3cal.training.scoring import MEANINGS, Scorer

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("FSM3D_DATA", ROOT.parent / "shared" / "data"))
NAMING = ("same", "guess", "named", "misnamed", "stranger", "again", "again_wrong")
DETECTION = ("false", "missed", "false_new", "missed_new", "false_one", "green", "dead", "refused")
LONE = ("missed_one", "same_one", "misnamed_one", "named_lone", "misnamed_lone")
UNLEARNT = {"no_shape": "An untrained shape network", "no_lines": "Both networks untrained"}
HEADLINES = {
    "same": "The right state and name, where the fault was enrolled",
    "named": "The fault is named at other speeds and loads",
    "misnamed": "It is given a name of the wrong kind",
    "again": "The same damage comes back on another part, and is named",
    "again_wrong": "It comes back and is named wrongly",
    "stranger_named": "A fault that was never enrolled takes another's name",
    "false": "Healthy running is not called healthy, where it was enrolled",
    "missed": "A fault raises no alarm there",
    "false_one": "With one speed and load enrolled, healthy running elsewhere raises an alarm",
    "green": "With one enrolled, a fault elsewhere is called healthy",
}

Row = Mapping[str, Any]

rigs, builder = cache(partial(find_rigs, DATA)), cache(partial(Builder, DATA))


def build(folder: Path, family: str) -> None:
    paths = [folder / each / f"{family}.safetensors" for each in ("no_lines", "no_shape", "")]
    if not all(path.exists() for path in paths):
        numbers = builder().numbers(family)
        models = builder().numbers(family, episodes=0), numbers, builder().with_shape(numbers, family)
        for model, path in zip(models, paths, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            save_model(model, path)


def model_for(folder: Path, variant: str, name: str) -> Path:
    """No fit sees the slow rigs, so the shipped model serves for them."""
    if variant == "shipped" or rigs()[name].rate_hz < LOW_RATE_HZ:
        return SHIPPED
    return folder / ("" if variant == "left_out" else variant) / f"{family_of(name)}.safetensors"


def score(folder: Path, job: tuple[str, bool, str]) -> Row:
    variant, told, name = job
    kept = folder / "scores" / f"{variant}-{told}-{name}.json"
    if not kept.exists():
        scores = Scorer(model_for(folder, variant, name), told=told).score_rig(rigs()[name])
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(scores.percentages() | {"calibration": calibration(scores.confidences)}))
    return json.loads(kept.read_text())


def calibration(named: Sequence[tuple[float, bool]]) -> float | None:
    """The mean gap between the confidence of a name and the share of right ones, in percentage points."""
    if not named:
        return None
    confidence, right = np.array(named).T
    return 100 * float(abs(np.bincount((5 * confidence).astype(int), confidence - right)).sum()) / len(named)


def mean(rows: Iterable[Row]) -> Row:
    rows = list(rows)
    known = {column: [row[column] for row in rows if row[column] is not None] for column in rows[0]}
    return {column: float(np.mean(own)) if own else None for column, own in known.items()}


def table(heading: str, columns: Sequence[str], rows: Mapping[str, Row]) -> str:
    def cell(value: object) -> str:
        return "" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)

    lines = [[heading, *columns], ["---"] * (1 + len(columns))]
    lines += [[name, *(cell(row[column]) for column in columns)] for name, row in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def life_table() -> str:
    rows = {}
    for name, life in find_lives(DATA).items():
        for told in (True, False):
            plain, drifted = Scorer(told=told).score_life(life)
            later = {f"{key}, another day": value for key, value in drifted._asdict().items()}
            rows[f"`{name}`, {'told' if told else 'not told'}"] = plain._asdict() | later
    return table("Run", list(next(iter(rows.values()))), rows)


def tables(results: Mapping[tuple[str, bool, str], Row], fast: Sequence[str]) -> dict[str, str]:
    def overall(variant: str, told: bool) -> Row:
        row = mean(results[variant, told, name] for name in fast)
        return {**row, "stranger_named": 100 - row["stranger"]}

    summary = {
        f"{words}, {'told' if told else 'not told'}": overall(variant, told)
        for variant, words in (("left_out", "Left out"), ("shipped", "Shipped"))
        for told in (True, False)
    }
    by_rig = {f"`{name}`": results["left_out", True, name] for name in rigs()}
    learning = {"Both networks trained": overall("left_out", True)}
    learning |= {words: overall(variant, True) for variant, words in UNLEARNT.items()}
    headlines = {
        words: {
            "Speed and load told": overall("left_out", True)[key],
            "Not told": overall("left_out", False)[key],
        }
        for key, words in HEADLINES.items()
    }
    limits = load_model(SHIPPED).parameters.limits
    in_decibels = {
        name: {score: None if value >= 100 else 4.343 * value for score, value in row.items()}
        for name, row in ({"base": limits.base} | limits.allowances).items()
    }
    return {
        "columns": table("Column", ["Meaning"], {f"`{k}`": {"Meaning": v} for k, v in MEANINGS.items()}),
        "naming": table("Model", (*NAMING, "calibration"), summary),
        "detection": table("Model", DETECTION, summary),
        "lone": table("Model", LONE, summary),
        "naming by rig": table("Rig", NAMING, by_rig),
        "detection by rig": table("Rig", DETECTION, by_rig),
        "learning": table("Left out, told", NAMING, learning),
        "lives": life_table(),
        "limits": table("Decibels", list(limits.base), in_decibels),
        "headlines": table("Percent of verdicts", ["Speed and load told", "Not told"], headlines),
    }


def main(folder: Path) -> None:
    fast = [name for name, rig in rigs().items() if rig.rate_hz >= LOW_RATE_HZ]
    jobs = [("left_out", told, name) for told in (True, False) for name in rigs()]
    jobs += [("shipped", told, name) for told in (True, False) for name in fast]
    jobs += [(variant, True, name) for variant in UNLEARNT for name in fast]
    cores = len(os.sched_getaffinity(0))
    with ProcessPoolExecutor(cores, get_context("spawn"), torch.set_num_threads, (1,)) as pool:
        list(pool.map(partial(build, folder), sorted(set(map(family_of, fast)))))
        results = dict(zip(jobs, pool.map(partial(score, folder), jobs), strict=True))
    made = tables(results, fast)
    for page in (ROOT / "README.md", ROOT / "docs" / "model-card.md"):
        marked = r"(<!-- table: (.+?) -->\n).*?(<!-- end -->)"
        page.write_text(
            re.sub(marked, lambda m: f"{m[1]}{made[m[2]]}\n{m[3]}", page.read_text(), flags=re.DOTALL)
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
