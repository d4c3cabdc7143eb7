"""What any release stored opens whole in this one."""

import shutil
from pathlib import Path

import pytest

from fsm3cal.bank import archive
from fsm3cal.bank import store as bank
from fsm3d import Asset
from fsm3d.commissioning import backup
from fsm3d.commissioning.restore import restore_backup
from fsm3d.history import store
from fsm3d.history.alerts import AlertLog
from fsm3d.history.captures import Captures
from fsm3d.history.trends import Trends
from fsm3d.sources.simulator import simulate

SAMPLES = Path(__file__).parent
TOLD = {1: (None, None), 2: (1800, 0.8)}
"""The speed and load in the bank and archive of each version."""


def assert_taught(asset):
    assert [(each.label, each.seconds) for each in asset.bank.enrolments()] == [
        ("healthy", 3),
        ("broken_tooth", 3),
    ]
    assert {verdict.label for verdict in asset.diagnose(simulate("broken_tooth", 2, 2000, seed=1), 2000)} == {
        "broken_tooth"
    }


@pytest.mark.parametrize("version", range(1, bank.FORMAT.version + 1))
def test_a_bank(tmp_path, version):
    shutil.copyfile(SAMPLES / f"bank-{version}.sqlite", tmp_path / "bank.sqlite")
    assert_taught(asset := Asset(tmp_path))
    assert {each.point for each in asset.bank.enrolments()} == {TOLD[version]}
    asset.enroll("healthy", simulate("healthy", 2, 2000, seed=2), 2000, speed_rpm=1790, load=0.5)
    assert Asset(tmp_path).bank.enrolments()[-1].point == (1790, 0.5)


@pytest.mark.parametrize("version", range(1, archive.VERSION + 1))
def test_a_bank_archive(tmp_path, version):
    asset = Asset(tmp_path)
    archive.import_bank(asset.bank, SAMPLES / f"archive-{version}.zip", restore=True)
    assert_taught(asset)
    assert {each.point for each in asset.bank.enrolments()} == {TOLD[version]}


@pytest.mark.parametrize("version", range(1, store.FORMAT.version + 1))
def test_a_history(tmp_path, version):
    shutil.copyfile(SAMPLES / f"history-{version}.sqlite", tmp_path / "history.sqlite")
    assert_remembered(store.Store(tmp_path, fall_back=False))


@pytest.mark.parametrize("version", range(1, backup.VERSION + 1))
def test_a_backup(tmp_path, version):
    restore_backup(SAMPLES / f"backup-{version}.zip", tmp_path / "fsm3d.toml", None, confirm=pytest.fail)
    assert_taught(Asset(tmp_path / "assets" / "gearbox"))
    assert_remembered(store.Store(tmp_path, fall_back=False))


def assert_remembered(history):
    log = AlertLog(history, queue_events=True)
    [case] = log.open_cases("gearbox")
    assert (case.alert.label, case.places) == ("broken_tooth", {("r1", True, None)})
    assert [event.evidence.levels.kurtosis for event in log.events(case.alert.id)] == [9]
    assert log.outbox() == (1, 0)
    assert Captures(history, 0).signal(case.alert.id, only_abnormal=True).seconds == 1
    assert [point.rms_g for point in Trends(history).points("gearbox", 0, 1e10, 10)] == [0.5]
