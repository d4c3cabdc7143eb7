"""The main job on real recordings, at their true rate: learn on a live stream, then alert over MQTT."""

import pytest
import soundfile

from fsm3d import Asset
from support.broker import wait_for
from support.daemon import script
from support.players import AudioPlayer, SerialPlayer

RATE_HZ = 66_670
FULL_SCALE_G = 500


@pytest.mark.parametrize("player_type", [SerialPlayer, AudioPlayer])
def test_a_chipped_tooth_is_learnt_live_and_named_in_a_recording_never_seen(data, box, broker, player_type):
    def play(label, take):
        player.play(soundfile.read(data / "phm_helical" / f"{label}_30hz_high_{take}.flac")[0] * FULL_SCALE_G)

    def machine_events():
        return [(each["event"], each["state"], each["label"]) for each in heard.events()[taught:]]

    heard = broker.start().subscribe()
    with player_type(box.folder, RATE_HZ) as player:
        play("healthy", 1)
        box.configure(player.source, broker=broker, asset={"raise_after_s": 5, "clear_after_s": 4})
        box.start(environment=player.environment)
        heard.wait_state("untrained")
        box.run("enroll", "--healthy", "--seconds", 4)
        play("chipped_tooth", 1)
        heard.wait_windows(1)
        box.run("enroll", "--fault", "chipped_tooth", "--seconds", 4)
        heard.wait_event(event="raised")  # The monitor keeps watch while it is taught.
        play("healthy", 1)
        taught = heard.wait_event(event="cleared")["seq"]

        play("healthy", 2)
        heard.wait_windows(10)
        assert machine_events() == []

        play("chipped_tooth", 2)
        heard.wait_windows(10)
        assert machine_events() == [("raised", "fault", "chipped_tooth")]

        play("healthy", 2)
        heard.wait_state("healthy")
        play("broken_tooth", 2)
        heard.wait_state("unknown")
        assert machine_events() == [
            ("raised", "fault", "chipped_tooth"),
            ("cleared", "healthy", "chipped_tooth"),
            ("raised", "unknown", None),
        ]
        box.stop()


def test_an_unplugged_source_is_no_data_until_it_returns_and_stalls_no_other_asset(box, broker):
    from fsm3d.sources.simulator import simulate

    heard = broker.start().subscribe()
    with SerialPlayer(box.folder, 2000) as player:
        player.play(simulate("healthy", 5, 2000, channels=3))
        quick = {"raise_after_s": 2, "clear_after_s": 2, "no_data_after_s": 3}
        box.configure(
            None,
            broker=broker,
            sources={"daq": player.source, "other": script(("healthy", 1), speed=1)},
            assets={
                "gearbox": {"source": "daq", "channels": [0, 2], **quick},
                "pump": {"source": "daq", "channels": [1], **quick},
                "fan": {"source": "other"},
            },
        ).start()
        heard.wait_state("untrained", "pump")
        assert box.json("enroll", "--healthy", "--seconds", 3, "--asset", "gearbox")["channels"] == 2
        assert "--asset" in box.refusal("enroll", "--healthy")

        player.unplug()
        assert (
            str(player.port) in heard.wait_event(asset="gearbox", event="raised", state="no_data")["reason"]
        )
        heard.wait_windows(2, "fan")
        player.replug()
        heard.wait_state("healthy")
        wait_for(lambda: len(heard.events(event="cleared", kind="sensor")) == 2)
        assert heard.events(asset="fan") == []


def test_a_chipped_tooth_on_a_spur_gearbox_raises_one_alert_by_its_name(data, box, broker):
    def take(label, number):
        return soundfile.read(data / "phm_spur" / f"{label}_40hz_high_{number}.flac")[0] * FULL_SCALE_G

    heard = broker.start().subscribe()
    with SerialPlayer(box.folder, RATE_HZ) as player:
        player.play(take("healthy", 2))
        box.configure(player.source, broker=broker, asset={"raise_after_s": 5})
        asset = Asset(box.state / "assets" / "gearbox")
        asset.enroll("healthy", take("healthy", 1), RATE_HZ)
        asset.enroll("chipped_tooth", take("spur_2", 1), RATE_HZ)
        box.start(environment=player.environment)
        heard.wait_state("healthy")
        player.play(take("spur_2", 2))
        heard.wait_windows(12)
        assert [(each["event"], each["label"]) for each in heard.events()] == [("raised", "chipped_tooth")]
        box.stop()
