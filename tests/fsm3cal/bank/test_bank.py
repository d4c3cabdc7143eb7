import json
import zipfile

import numpy as np
import pytest

from fsm3.errors import UserError
from fsm3cal.bank.archive import export_bank, import_bank
from fsm3cal.bank.labels import check_note, resolve_fault, resolve_label
from fsm3cal.bank.store import MAX_DROPPED, Bank, Enrolment
from fsm3cal.signal.stored import Signal
from support.limits import run_capped


def add(bank, label):
    samples = np.random.default_rng(len(bank.enrolments())).standard_normal((400, 2))
    signal = Signal.of([samples, samples[:200]], 200)
    bank.add(Enrolment(label, bank.baseline, 200, 2, signal.seconds), signal.pieces)


def labels(bank):
    return [each.label for each in bank.enrolments()]


@pytest.fixture
def bank(tmp_path):
    bank = Bank(tmp_path / "ours")
    for label in ("healthy", "chipped_tooth", "chipped_tooth", "imbalance"):
        add(bank, label)
    return bank


@pytest.fixture
def archive(bank, tmp_path):
    export_bank(bank, tmp_path / "bank.zip", "line3/gearbox")
    return tmp_path / "bank.zip"


@pytest.mark.parametrize("spelling", ["Chipped Tooth", " chipped-tooth ", "CHIPPED__TOOTH"])
def test_another_spelling_is_the_same_fault(spelling):
    assert resolve_fault(spelling, ["imbalance", "chipped_tooth"]) == "chipped_tooth"


@pytest.mark.parametrize(
    "text", ["", "=1+1", "+x", "-x", "@x", "../x", "a\nb", "a\x1b[2J", "x" * 65, "Unknown"]
)
def test_a_name_that_could_act_or_mislead_is_refused(text):
    with pytest.raises(UserError):
        resolve_label(text)


@pytest.mark.parametrize("name", ["ශ්\u200dරී", "می\u200cشکند", "歯\u3000欠け", "दाँत"])
def test_a_name_may_be_in_any_script(name):
    assert resolve_label(name) == name
    assert check_note(name).split() == name.split()


def test_an_invisible_character_makes_no_second_name():
    assert resolve_label("heal\u200dthy") == "healthy"


def test_a_note_cannot_drive_a_terminal():
    assert check_note("two\nlines") == "two lines"
    with pytest.raises(UserError, match="printable"):
        check_note("\x1b[2J")


def test_removals_are_undone_latest_first(bank):
    before = bank.enrolments()
    bank.remove("Chipped Tooth")
    bank.remove("4")
    assert labels(bank) == ["healthy"]
    assert [each.label for each in bank.undo_remove()] == ["imbalance"]
    bank.undo_remove()
    assert bank.enrolments() == before
    with pytest.raises(UserError, match="nothing has been removed"):
        bank.undo_remove()


def test_a_rename_cannot_merge_faults_or_touch_healthy(bank):
    for old, new in [
        ("imbalance", "Chipped Tooth"),
        ("imbalance", "healthy"),
        ("healthy", "x"),
        ("nope", "x"),
    ]:
        with pytest.raises(UserError):
            bank.rename(old, new)
    bank.rename("chipped tooth", "Chipped Tooth")
    assert bank.faults() == ["Chipped Tooth", "imbalance"]


def test_a_rebaseline_keeps_faults_and_can_be_undone(bank):
    before = bank.healthy()
    bank.rebaseline("new bearing")
    assert (bank.healthy(), bank.faults()) == ([], ["chipped_tooth", "imbalance"])
    bank.undo_rebaseline()
    assert bank.healthy() == before


def test_another_machine_borrows_only_the_faults(archive, tmp_path):
    theirs = Bank(tmp_path / "theirs")
    add(theirs, "healthy")
    own = theirs.healthy()
    import_bank(theirs, archive, restore=False)
    assert (theirs.healthy(), theirs.faults()) == (own, ["chipped_tooth", "imbalance"])
    assert theirs.baselines()[theirs.enrolments()[-1].baseline].borrowed_from == "line3/gearbox"
    assert import_bank(theirs, archive, restore=False) == []


def test_a_restore_brings_every_sample(bank, archive, tmp_path):
    restored = Bank(tmp_path / "new")
    import_bank(restored, archive, restore=True)
    assert len(restored.healthy()) == 1
    assert list(map(restored.signal, restored.enrolments())) == list(map(bank.signal, bank.enrolments()))


def test_a_restore_sets_aside_what_was_enrolled_since(bank, archive):
    then = bank.enrolments()
    add(bank, "healthy")
    import_bank(bank, archive, restore=True)
    assert bank.enrolments() == then
    assert [each.label for each in bank.undo_remove()] == ["healthy"]


def test_a_restore_takes_back_a_new_name(bank, archive):
    bank.rename("imbalance", "wear")
    import_bank(bank, archive, restore=True)
    assert bank.faults() == ["chipped_tooth", "imbalance"]


def test_what_made_room_is_kept_for_a_while_and_what_was_removed_for_ever(bank):
    [removed] = bank.remove("imbalance")
    for _ in range(MAX_DROPPED + 3):
        add(bank, "healthy")
        bank.drop([bank.healthy()[-1].id])
    assert removed in bank.enrolments(removed=True)
    assert len(bank.enrolments(removed=True)) == 1 + MAX_DROPPED


@pytest.mark.parametrize("text", ["healthy.", "Healthy!", "healthy_", "heal-thy", "healthy (?)"])
def test_punctuation_makes_no_fault_of_healthy(text):
    assert resolve_label(text) == "healthy"
    with pytest.raises(UserError, match="cannot name a fault"):
        resolve_fault(text)


def rewritten(archive, change):
    with zipfile.ZipFile(archive) as source:
        members = {name: source.read(name) for name in source.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(manifest, members)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as target:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            target.writestr(name, content)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest, _: manifest.update(fsm3d_bank=99), "upgrade fsm3d"),
        (lambda _, members: members.pop("4.f32"), "damaged"),
        (lambda _, members: members.update({"4.f32": b"\xff" * 4800}), "damaged"),
        (lambda manifest, _: manifest["entries"][3]["enrolment"].update(label="=cmd"), "cannot name"),
        (lambda manifest, _: manifest["entries"][3].update(piece_bytes=[10**10]), "more than the limit"),
        (lambda manifest, _: manifest.update(padding=" " * 9_000_000), "over the limit"),
    ],
)
def test_a_bad_archive_is_refused_whole(archive, tmp_path, change, message):
    rewritten(archive, change)
    theirs = Bank(tmp_path / "theirs")
    with pytest.raises(UserError, match=message):
        import_bank(theirs, archive, restore=True)
    assert (theirs.enrolments(), len(theirs.baselines())) == ([], 1)


def test_an_export_overwrites_nothing(bank, archive):
    with pytest.raises(UserError, match="already exists"):
        export_bank(bank, archive, "line3/gearbox")


def test_an_archive_that_unpacks_to_too_much_is_refused_in_little_memory_and_time(archive, tmp_path):
    with zipfile.ZipFile(archive) as source:
        manifest = source.read("manifest.json")
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb:
        bomb.writestr("manifest.json", manifest)
        with bomb.open("1.f32", "w") as member:
            for _ in range(300):
                member.write(bytes(1_000_000))
    imports = "import pathlib, numpy; from fsm3cal.bank import archive, store as bank"
    code = """
        try:
            archive.import_bank(bank.Bank(pathlib.Path(sys.argv[1])), pathlib.Path(sys.argv[2]), restore=True)
        except ValueError as refusal:
            print(refusal)
    """
    [refusal] = run_capped(imports, code, tmp_path / "theirs", archive, megabytes=50, seconds=3)
    assert "over the limit" in refusal
