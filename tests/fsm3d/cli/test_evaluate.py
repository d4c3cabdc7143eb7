import json
from collections import Counter
from pathlib import Path

import pytest

from fsm3.errors import UserError
from fsm3cal.training.evaluation import Evaluation, Judged, split
from fsm3cal.training.manifest import Entry, read_manifest
from fsm3d.node import open_asset
from support.command import invoke

LABELS = ("healthy", "chipped_tooth", "broken_tooth")


@pytest.fixture
def folders(data, tmp_path):
    """Both takes of three gear states in one regime, in a folder for each label."""
    for label in LABELS:
        (folder := tmp_path / "recordings" / label).mkdir(parents=True)
        for take in (1, 2):
            (folder / f"{take}.flac").symlink_to(data / "phm_helical" / f"{label}_40hz_high_{take}.flac")
    return tmp_path / "recordings"


@pytest.fixture
def taught(box, folders):
    """A bank that knows a middle part of take 1 of healthy and of the chipped tooth."""
    asset = open_asset(box.configure({"kind": "simulator"}).settings, "gearbox")
    for label in LABELS[:2]:
        recording = Entry(folders / label / "1.flac", label).read(unit="500g")
        asset.enroll(label, recording.samples[1000:], recording.rate_hz)
    return box


def evaluate(folders, *arguments):
    return json.loads(invoke("evaluate", folders, "--unit", "500g", "--json", *arguments).stdout)


def test_a_model_gets_those_columns_of_the_model_card_that_the_recordings_can_fill(folders):
    columns = evaluate(folders)["columns"]
    assert (columns["same"], columns["false"], columns["dead"], columns["refused"]) == (100, 0, 0, 0)
    assert columns["named"] is columns["again"] is columns["false_one"] is None


def test_a_model_is_scored_once_on_every_recording(folders):
    report = evaluate(folders)
    assert len({each["path"] for each in report["recordings"]}) == len(report["recordings"]) == 6
    assert {label: sum(row.values()) for label, row in report["confusion"].items()} == dict.fromkeys(
        LABELS, 8
    )
    assert report["accuracy"] >= 90


def test_mislabelled_recordings_cannot_score_by_being_remembered(folders):
    first, second = (folders / label / "2.flac" for label in LABELS[1:])
    first.rename(second.with_name("3.flac"))
    second.rename(first)
    report = evaluate(folders)
    assert [each["accuracy"] for each in report["recordings"] if each["label"] != "healthy"] == [0] * 4


def test_a_bank_is_not_scored_on_what_it_enrolled_and_is_left_unchanged(folders, taught):
    bank = taught.settings.asset_folder("gearbox") / "bank.sqlite"
    before = bank.read_bytes()
    report = evaluate(folders, "--bank", "--config", taught.config)
    assert {each["path"] for each in report["left_out"]} == {
        str(folders / each / "1.flac") for each in LABELS[:2]
    }
    expected = {each["label"]: each["expected"] for each in report["recordings"]}
    assert expected == {"healthy": "healthy", "chipped_tooth": "chipped_tooth", "broken_tooth": "unknown"}
    assert report["missed"] == 0
    assert bank.read_bytes() == before


def test_the_text_report_has_a_row_for_each_label_and_names_what_it_left_out(folders):
    (folders / "broken_tooth" / "2.flac").unlink()
    lines = invoke("evaluate", folders, "--unit", "500g").stdout.splitlines()
    assert [line.split()[0] for line in lines[3:5]] == ["healthy", "chipped_tooth"]
    assert "broken_tooth/1.flac: the only one of its label" in lines[-1]


def test_an_empty_bank_is_refused_and_not_made(folders, box):
    with pytest.raises(UserError, match="enroll --healthy"):
        evaluate(folders, "--bank", "--config", box.configure({"kind": "simulator"}).config)
    assert not box.state.exists()


def test_the_halves_are_the_takes_where_each_condition_has_two(data):
    halves, lone = split(read_manifest(data / "phm_helical"))
    assert ([{entry.take for entry in half} for half in halves], lone) == ([{"1"}, {"2"}], [])


def test_a_withheld_verdict_is_a_miss_but_no_false_alarm():
    evaluation = Evaluation(
        [
            Judged(Path("a"), "healthy", "healthy", Counter(healthy=6, unknown=1, chip=1, off=2)),
            Judged(Path("b"), "chip", "chip", Counter(chip=5, unknown=2, healthy=2, sensor_fault=1)),
        ]
    )
    assert (evaluation.accuracy, evaluation.false_alarms, evaluation.missed) == (55, 20, 30)
