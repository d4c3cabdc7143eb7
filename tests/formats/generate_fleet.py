"""Write a sample of the fleet's ledger at its present version, unless there is one."""

import shutil
import tempfile
from pathlib import Path

from fsm3d.fleet.ledger import FORMAT, LEDGER_FILE, Ledger, Position
from fsm3d.fleet.notices import Notice

with tempfile.TemporaryDirectory() as scratch:
    ledger = Ledger(Path(scratch))
    ledger.remember("box", "pump", Position("one", 7), {"area": "north"})
    ledger.begin_silence("box")
    ledger.queue("pat", Notice("box/pump/1", 1, "told", ""), send=False)
    ledger.queue("pat", Notice("box/pump/2", 1, "waiting", ""))
    if not (sample := Path(__file__).with_name(f"fleet-{FORMAT.version}.sqlite")).exists():
        shutil.copyfile(Path(scratch, LEDGER_FILE), sample)
