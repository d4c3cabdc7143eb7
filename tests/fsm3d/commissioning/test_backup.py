"""`fsm3d backup` and `fsm3d restore`."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from fsm3.errors import UserError
from fsm3d.commissioning import backup
from fsm3d.commissioning.restore import restore_backup
from fsm3d.history.alerts import AlertLog
from fsm3d.history.store import Store
from fsm3d.node import open_bank
from support.broker import wait_for
from support.daemon import Box, script

SAMPLES = Path(__file__).parents[2] / "formats"
SECRET = "correct-horse-battery-staple"


@pytest.fixture
def new(tmp_path):
    box = Box(tmp_path / "new")
    yield box
    box.kill()


@pytest.fixture
def saved(box):
    """A backup of the first release's stores, with one alert open."""
    box.configure(script(("healthy", 1)), state_dir=str(box.state))
    box.config.write_text(f"# Line 3\n{box.config.read_text()}")
    for name in ("gearbox", "retired"):
        (box.state / "assets" / name).mkdir(parents=True)
        shutil.copyfile(SAMPLES / "bank-1.sqlite", box.state / "assets" / name / "bank.sqlite")
    shutil.copyfile(SAMPLES / "history-1.sqlite", box.state / "history.sqlite")
    return save(box)


def save(box):
    backup.write_backup(box.settings, box.config, box.folder / "box.zip")
    return box.folder / "box.zip"


def restore(path, box):
    return restore_backup(path, box.config, box.state, confirm=pytest.fail)


def files_of(box):
    return {path: path.read_bytes() for path in box.folder.rglob("*") if path.is_file()}


def test_a_running_box_comes_up_on_another_and_subscribers_can_tell(box, new, broker):
    heard = broker.start().subscribe()
    (box.folder / "token").write_text(SECRET)
    box.configure(script(("chipped_tooth", 1)), broker=broker, web={"port": 0, "token_file": "token"})
    box.teach("healthy", "chipped_tooth").start()
    raised = heard.wait_event(event="raised")
    box.run("backup", path := box.folder / "box.zip")
    assert SECRET.encode() not in path.read_bytes()
    assert "already exists" in box.refusal("backup", path)
    assert "stop it first" in box.refusal("restore", path, "--yes")
    box.run("alerts", "ack", raised["id"], "--reason", "after the backup")
    after_backup = heard.wait_event(event="acknowledged")
    box.stop()

    assert new.json("restore", path)["missing"] == [str(new.folder / "token")]
    assert new.config.read_text() == box.config.read_text()
    assert sum(point["abnormal_s"] for point in new.json("trend")) >= 3
    shutil.copy(box.folder / "token", new.folder)
    new.start()
    wait_for(lambda: new.json("status")["assets"][0]["counters"]["windows"] > 5, "verdicts")
    new.run("alerts", "shelve", raised["id"])
    shelved = heard.wait_event(event="shelved")
    assert (shelved["id"], shelved["label"], shelved["seq"]) == (raised["id"], "chipped_tooth", 1)
    assert shelved["store_id"] != after_backup["store_id"]
    assert {event["id"] for event in heard.events(kind="machine")} == {raised["id"]}


def test_every_bank_and_undelivered_event_comes_back_in_a_folder_of_this_box(saved, new):
    restore(saved, new)
    assert new.settings.state_dir == new.state
    assert new.config.read_text().startswith("# Line 3\n")
    for name in ("gearbox", "retired"):
        assert [each.label for each in open_bank(new.settings, name).enrolments()] == [
            "healthy",
            "broken_tooth",
        ]
    log = AlertLog(Store(new.state, fall_back=False), queue_events=True)
    [pending] = log.pending("gearbox", 10)
    assert pending.store_id != log.position("gearbox")[0]
    assert {path.stat().st_mode & 0o007 for path in new.state.rglob("*")} == {0}


def test_nothing_is_replaced_unasked_and_what_was_there_is_kept(saved, new):
    new.state.mkdir(parents=True)
    new.configure(script(("off", 1)))
    for name in ("history.sqlite", "history.sqlite-journal"):
        (new.state / name).write_text(name)
    before = files_of(new)
    assert "pass --yes" in new.refusal("restore", saved)
    assert files_of(new) == before

    config, history = new.json("restore", saved, "--yes")["set_aside"]
    assert Path(config).read_bytes() == before[new.config]
    assert Path(f"{history}-journal").read_text() == "history.sqlite-journal"
    assert new.settings.state_dir == new.state
    assert [alert["label"] for alert in new.json("alerts", "list", "--open")] == ["broken_tooth"]


def test_the_node_keeps_its_name_and_its_model(box, new, monkeypatch):
    (model := box.folder / "plant.safetensors").write_text("weights")
    box.configure(script(("healthy", 1)), model=str(model))
    box.config.write_text(box.config.read_text().replace('node = "box"\n', ""))
    monkeypatch.setattr("socket.gethostname", lambda: "line3")
    path = save(box)
    monkeypatch.setattr("socket.gethostname", lambda: "spare")
    restore(path, new)
    settings = new.settings
    assert (settings.node, settings.model.parent, settings.model.read_text()) == (
        "line3",
        new.folder,
        "weights",
    )


def changed(**fields):
    return lambda manifest: json.dumps(json.loads(manifest) | fields)


@pytest.mark.parametrize(
    ("member", "change", "words"),
    [
        ("manifest.json", changed(fsm3d_backup=2), "upgrade fsm3d"),
        ("manifest.json", changed(banks=["../elsewhere"]), "not made by"),
        ("manifest.json", changed(banks=["absent"]), "not made by"),
        ("fsm3d.toml", lambda text: b"later_key = 1\n" + text, "at 'later_key'"),
        ("assets/retired/bank.sqlite", lambda bank: bank[:9000], "retired/bank.sqlite in .* is damaged"),
        ("history.sqlite", lambda history: history[:63] + b"\x63" + history[64:], "has format 99"),
    ],
)
def test_a_bad_backup_is_refused_whole(saved, new, member, change, words):
    with zipfile.ZipFile(saved) as good, zipfile.ZipFile(saved.with_name("bad.zip"), "w") as bad:
        for name in good.namelist():
            bad.writestr(name, change(good.read(name)) if name == member else good.read(name))
    with pytest.raises(UserError, match=words):
        restore(saved.with_name("bad.zip"), new)
    assert files_of(new) == {}


def test_a_backup_that_was_cut_short_or_has_a_flipped_bit_is_refused(saved, new):
    whole = saved.read_bytes()
    middle = len(whole) // 2
    for content in (whole[:middle], whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]):
        saved.write_bytes(content)
        with pytest.raises(UserError, match="is damaged"):
            restore(saved, new)
    assert files_of(new) == {}


@pytest.mark.parametrize("length", [0, 9000])
def test_a_damaged_store_does_not_replace_a_good_backup(box, saved, length):
    before, history = saved.read_bytes(), box.state / "history.sqlite"
    history.write_bytes(history.read_bytes()[:length])
    with pytest.raises(UserError, match=r"history\.sqlite is damaged"):
        save(box)
    assert saved.read_bytes() == before


def test_a_database_can_be_written_between_the_steps_of_its_copy_which_still_ends(box, saved, monkeypatch):
    source, target = box.state / "history.sqlite", box.folder / "copy"
    with closing(sqlite3.connect(source, timeout=0, isolation_level=None)) as daemon:

        def writing_at_each(step):
            while True:
                daemon.execute("UPDATE store SET lost_events = ?", [step])
                yield step
                step += 1

        monkeypatch.setattr(backup, "PAGES_PER_STEP", 4)
        monkeypatch.setattr(backup, "count", writing_at_each)
        backup.copy_database(source, target)
        [(written,)] = daemon.execute("SELECT lost_events FROM store")
    with closing(sqlite3.connect(target)) as copy:
        assert copy.execute("SELECT lost_events FROM store").fetchall() == [(written,)]
    assert written > 10
