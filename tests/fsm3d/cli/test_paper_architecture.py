import numpy as np
import soundfile

from fsm3cal.signal.resampling import resample
from fsm3cal.training.manifest import read_manifest
from fsm3d.node import open_asset
from support.command import invoke


def test_the_paper_architecture_trains_and_then_names_a_new_fault_in_the_daemon(data, box, broker, tmp_path):
    entries = {(entry.label, entry.load): entry for entry in read_manifest(data / "cwru")}
    for label in ("inner_007", "ball_007", "outer_014"):
        (tmp_path / "source" / label).mkdir(parents=True)
        (tmp_path / "source" / label / "0.flac").symlink_to(entries[label, "0"].path)
    model = tmp_path / "paper.safetensors"
    invoke(
        "train",
        tmp_path / "source",
        "--architecture",
        "paper",
        "--epochs",
        1,
        "--unit",
        "13.1072g",
        "-o",
        model,
    )

    # The first half of each recording is enrolled, and the second is streamed.
    halves = {}
    for label in ("healthy", "outer_021", "inner_021"):
        recording = entries[label, "1"].read()
        halves[label] = np.array_split(resample(recording.samples[:, 0], recording.rate_hz, 12_000), 2)
    stream = np.concatenate([halves[label][1][:60_000] for label in ("healthy", "outer_021")])
    soundfile.write(tmp_path / "stream.wav", stream, 12_000, "FLOAT")
    replay = {"kind": "replay", "path": "stream.wav", "unit": "g", "speed": 10, "loop": False}
    broker.start()
    box.configure(replay, broker=broker, model=model.name)
    asset = open_asset(box.settings, "gearbox")
    for label, (first, _) in halves.items():
        asset.enroll(label, first, 12_000)

    subscriber = broker.subscribe()
    box.start()
    assert subscriber.wait_event(event="raised", kind="machine")["label"] == "outer_021"
    assert box.json("status")["engine"]["model"].startswith("paper-")
    box.stop()
