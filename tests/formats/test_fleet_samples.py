import shutil
from pathlib import Path

import pytest

from fsm3d.fleet.ledger import FORMAT, LEDGER_FILE, Ledger
from fsm3d.fleet.notices import Notice


@pytest.mark.parametrize("version", range(1, FORMAT.version + 1))
def test_a_fleet_ledger(tmp_path, version):
    shutil.copyfile(Path(__file__).with_name(f"fleet-{version}.sqlite"), tmp_path / LEDGER_FILE)
    ledger = Ledger(tmp_path)
    assert ledger.assets() == [("box", "pump", {"area": "north"})]
    assert (ledger.position("box", "pump"), ledger.begin_silence("box")) == (("one", 7), None)
    ledger.queue("pat", Notice("box/pump/1", 1, "told", ""))
    number, notice = ledger.next_unsent("pat")
    ledger.record_attempt(number, sent=True)
    assert (notice.title, ledger.next_unsent("pat")) == ("waiting", None)
