import json
from dataclasses import replace

import pytest

from fsm3.errors import UserError
from fsm3.reproduce.experiment import BUDGETS, Budget
from fsm3.training.trainer import EPISODIC, SUPERVISED
from support.command import invoke


@pytest.fixture(autouse=True)
def _tiny_budget(monkeypatch):
    tiny = Budget(replace(SUPERVISED, epochs=1), replace(EPISODIC, epochs=1, size=3), 20, 2, 50)
    monkeypatch.setitem(BUDGETS, "quick", tiny)


def test_json_gives_one_line_for_each_cell_and_progress_stays_out_of_it(data, tmp_path):
    result = invoke("reproduce", data, "--table", 10, "--method", "fsm3-mn", "--cache", tmp_path, "--json")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(row["scenario"], row["paper"]) for row in rows] == [
        ("CT, 30H", 62.76),
        ("CT, 40H", 74.04),
        ("CT, 50H", 76.48),
    ]
    assert {(row["table"], row["shots"], row["method"]) for row in rows} == {(10, 5, "fsm3-mn")}
    assert all(40 < row["accuracy"] <= 100 and 0 < row["ci95"] < 10 for row in rows)
    assert "3/3" in result.stderr


def test_table_11_shows_timings_and_plot_draws_each_run(data, tmp_path):
    arguments = "--table", 11, "--method", "fsm3-pn", "--cache", tmp_path, "--plot", tmp_path / "pictures"
    heading, bearing, _ = invoke("reproduce", data, *arguments).stdout.splitlines()
    assert "train_s" in heading
    assert "154.32" in bearing
    assert sorted(path.name for path in (tmp_path / "pictures").iterdir()) == [
        "table-11-ct-30h-5-shot-fsm3-pn.png",
        "table-11-outer-race-load-3-5-shot-fsm3-pn.png",
    ]


def test_a_missing_rig_stops_it_before_any_training(data, tmp_path):
    (tmp_path / "cwru").symlink_to(data / "cwru")
    with pytest.raises(UserError, match=r"phm_helical/manifest\.csv is missing"):
        invoke("reproduce", tmp_path, "--cache", tmp_path / "cache")
    assert not (tmp_path / "cache").exists()
