"""Write a sample of each stored format at its present version, from simulated signal.

Samples that exist are never written again: they stand for what users stored with an earlier release.
"""

import shutil
import tempfile
from pathlib import Path

import tomli_w

from fsm3cal.bank import archive
from fsm3cal.bank import store as bank
from fsm3cal.evidence.types import Evidence, Levels
from fsm3cal.signal.stored import Signal
from fsm3cal.verdict import Verdict
from fsm3d.commissioning import backup
from fsm3d.config.loading import load_settings
from fsm3d.history import store
from fsm3d.history.cases import Observation
from fsm3d.node import NodeState
from fsm3d.sources.simulator import simulate

RATE_HZ = 2000


def fill(folder):
    table = {"node": "box", "state_dir": ".", "mqtt": {}, "sources": {"rig": {"kind": "simulator"}}}
    (config := folder / "fsm3d.toml").write_text(
        tomli_w.dumps(table | {"assets": {"gearbox": {"source": "rig"}}})
    )
    settings = load_settings(config)
    node = NodeState(settings, store.Store(folder, fall_back=False))
    asset = node.asset("gearbox")
    for condition in ("healthy", "broken_tooth"):
        asset.enroll(condition, simulate(condition, 3, RATE_HZ), RATE_HZ, speed_rpm=1800, load=0.8)
    archive.export_bank(asset.bank, folder / "archive.zip", "box/gearbox")
    asset.bank.database.query("DELETE FROM embeddings")
    asset.bank.database.query("VACUUM")

    verdict = Verdict("fault", "broken_tooth", regime="r1", familiar=True)
    levels = Levels(rms_g=0.5, peak_g=2, crest=4, kurtosis=9)
    witness = Observation(verdict, Evidence(levels=levels))
    [raised] = node.alert_managers["gearbox"].apply(
        lambda machine: machine.observe(verdict, 5), lambda _: witness
    )
    node.captures.add(
        raised.case.alert.id, [(True, Signal.of([simulate("broken_tooth", 1, RATE_HZ)], RATE_HZ))], baseline=1
    )
    node.trends.add("gearbox", verdict, levels, 60)
    node.trends.flush()
    backup.write_backup(settings, config, folder / "backup.zip")


with tempfile.TemporaryDirectory() as scratch:
    fill(Path(scratch))
    for made, name in [
        ("assets/gearbox/bank.sqlite", f"bank-{bank.FORMAT.version}.sqlite"),
        ("history.sqlite", f"history-{store.FORMAT.version}.sqlite"),
        ("archive.zip", f"archive-{archive.VERSION}.zip"),
        ("backup.zip", f"backup-{backup.VERSION}.zip"),
    ]:
        if not (sample := Path(__file__).with_name(name)).exists():
            shutil.copyfile(Path(scratch, made), sample)
