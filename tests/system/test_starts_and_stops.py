"""A belt drive's real starts and stops, through the daemon."""

import numpy as np
import soundfile

from fsm3d import Asset
from support.broker import wait_for

RATE_HZ = 1600
COUNTS_PER_G = 256


def read(data, name):
    return (
        soundfile.read(data / "belt_ramps" / f"{name}.flac", dtype="int16")[0].astype(np.float32)
        / COUNTS_PER_G
    )


def test_starts_and_stops_raise_nothing_once_one_is_enrolled(data, box):
    runs = np.concatenate([read(data, f"healthy_{number}") for number in (1, 2, 3, 4, 5)] * 3)
    np.save(box.folder / "runs.npy", runs)
    box.configure(
        {
            "kind": "replay",
            "path": str(box.folder / "runs.npy"),
            "rate_hz": RATE_HZ,
            "unit": "g",
            "speed": 100,
        }
    )
    Asset(box.state / "assets" / "gearbox").enroll("healthy", read(data, "healthy_1"), RATE_HZ)
    box.start()
    wait_for(lambda: box.json("status")["assets"][0]["counters"]["windows"] >= len(runs) // RATE_HZ)
    assert [
        each
        for each in box.json("alerts", "list")
        if each["kind"] == "machine" or each["state"] == "sensor_fault"
    ] == []


def test_without_its_belt_it_is_not_healthy_on_its_plateaus(data, tmp_path):
    asset = Asset(tmp_path)
    asset.enroll("healthy", read(data, "healthy_1"), RATE_HZ)
    states = [each.state for each in asset.diagnose(read(data, "no_belt_3"), RATE_HZ)]
    assert {states[second] for second in (3, 4, 10, 11, 17, 18)} <= {"unknown", "unfamiliar"}
