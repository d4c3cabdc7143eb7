from prometheus_client.parser import text_string_to_metric_families

from support.broker import wait_for
from support.daemon import script
from support.web import Served


def scrape(served):
    families = text_string_to_metric_families(served.fetch("/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_a_scrape_has_signal_verdict_queue_loss_and_outbox(box, broker, monkeypatch):
    # The broker is never started, so the alert waits in the outbox.
    box.configure(script(("chipped_tooth", 1)), broker=broker).teach("healthy", "chipped_tooth")
    with Served(box) as served:
        served.wait_captured_alert()
        metrics = scrape(served)
        [alert] = served.operations.alerts.listing()

        assert metrics["fsm3d_state", "gearbox", "fault"] == 1
        assert metrics["fsm3d_state", "gearbox", "healthy"] == 0
        assert metrics["fsm3d_fault", "gearbox", "chipped_tooth"] == 1
        assert metrics["fsm3d_open_alerts", "gearbox", "machine", alert.severity] == 1
        assert 0.9 < metrics["fsm3d_acceleration_rms_g", "gearbox"] / alert.evidence.levels.rms_g < 1.1
        assert metrics["fsm3d_distance_ratio", "gearbox"] > 1
        assert metrics["fsm3d_windows_total", "gearbox"] >= 3
        assert metrics["fsm3d_lost_samples_total", "gearbox"] == 0
        assert {("fsm3d_queued_windows", "gearbox"), ("fsm3d_dropped_windows_total", "gearbox")} < set(
            metrics
        )
        assert metrics[("fsm3d_outbox_events",)] >= 1
        assert metrics[("fsm3d_mqtt_ok",)] == 0

        monkeypatch.setattr("fsm3d.web.freshness.STALE_AFTER_S", 0.2)
        served.operations.context.pipeline.monitors["gearbox"].feed.stop()
        wait_for(lambda: ("fsm3d_acceleration_rms_g", "gearbox") not in scrape(served), "old levels to go")
        assert scrape(served)["fsm3d_signal_age_seconds", "gearbox"] > 0.2
