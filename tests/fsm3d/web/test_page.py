"""The page in Chromium, as an engineer uses it."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from fsm3cal.files import open_recording
from support.broker import wait_for
from support.daemon import script
from support.indicators import noise, sine
from support.web import Served, chromium, drawn, tab, touch

MARKUP = "x<img src=x onerror=alert(1)></script>"
PHONE = {"viewport": {"width": 360, "height": 740}}

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def broken_gearbox(box):
    machine = {"speed_rpm": 1750, "gears": [[23, 41]]}
    scenes = script(("healthy", 2), ("broken_tooth", 1))
    return box.configure(scenes, asset={"machine": machine}).teach("healthy")


def events_of(served, alert_id):
    return [(each.event, each.by, each.note) for each in served.operations.alerts.detail(alert_id).events]


def test_an_alert_is_found_read_answered_named_and_reported(browser, box, tmp_path):
    with Served(broken_gearbox(box)) as served, tab(browser, served.url) as page:
        alert_id = served.wait_captured_alert()
        page.goto(served.link)
        page.get_by_role("link", name=re.compile("gearbox.*like no enrolled fault")).click()
        spectrum = drawn(page, "spectrum")
        assert [series["label"] for series in spectrum["series"]] == ["healthy", "signal"]
        assert "mesh 1" in [mark["label"] for mark in spectrum["marks"]]
        assert [mark["label"] for mark in drawn(page, "rms")["marks"]] == ["unknown"]

        page.get_by_role("link", name="like no enrolled fault").first.click()
        evidence = served.operations.alerts.detail(alert_id).alert.evidence
        expect(page.get_by_role("row", name="RMS, g")).to_contain_text(f"{evidence.healthy.rms_g:.3g}")
        assert drawn(page, "envelope")["series"][1]["tone"] in ("warning", "critical")

        page.get_by_label("Your name").first.fill("night shift")
        page.get_by_label("Why").fill(MARKUP)
        page.get_by_role("button", name="Acknowledge").click()
        expect(page.get_by_role("row", name="acknowledged")).to_contain_text(MARKUP)
        page.get_by_role("button", name="Shelve for").click()
        expect(page.get_by_role("row", name="shelved")).to_contain_text("for 8 h, until")
        expect(page.get_by_role("button", name="Shelve for")).to_be_focused()
        assert ("shelved", "night shift (page)", MARKUP) in events_of(served, alert_id)

        page.get_by_label("Your name").last.fill("night shift")
        page.get_by_label("Fault's name").fill(MARKUP)
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Name this fault").click()
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Fault: {MARKUP}")

        with page.expect_download() as download:
            page.get_by_role("link", name="Download a report").click()
        download.value.save_as(report := tmp_path / download.value.suggested_filename)

        page.get_by_role("link", name="gearbox").click()
        assert [series["label"] for series in drawn(page, "map")["series"]] == ["healthy", MARKUP]
        expect(page.locator("[data-slot=bank]")).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0

        page.get_by_text("Correct a fault's name").click()
        page.get_by_label("New name").fill("broken tooth")
        page.get_by_role("button", name="Rename").click()
        expect(page.locator(".state")).to_have_text("Fault: broken tooth")

    with tab(browser, report.as_uri()) as page:
        page.goto(report.as_uri())
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Fault: {MARKUP}")
        assert [series["label"] for series in drawn(page, "spectrum")["series"]] == ["healthy", "signal"]
        expect(page.get_by_text(f"It was named {MARKUP}.")).to_be_visible()
        assert [mark["label"] for mark in drawn(page, "rms")["marks"]] == [MARKUP]
        assert page.locator("img").count() == 0


def test_on_a_phone_a_false_alarm_is_stored_only_once_confirmed(browser, box):
    with Served(broken_gearbox(box)) as served, tab(browser, served.url, **PHONE) as page:
        alert_id = served.wait_captured_alert()
        served.operations.alerts.acknowledge(alert_id, "fitter", "x" * 400)
        page.goto(served.link)
        for path, chart in (("assets/gearbox", "map"), (f"alerts/{alert_id}", "spectrum")):
            page.goto(served.url + path)
            drawn(page, chart)
            assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.locator("[data-slot=events] table").bounding_box()["width"] < 360

        page.get_by_label("Your name").last.fill("fitter")
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.get_by_role("button", name="false alarm").click()
        expect(page.get_by_text("Nothing was changed.")).to_be_visible()
        assert len(served.operations.bank.listing("gearbox").enrolments) == 1

        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="false alarm").click()
        expect(page.get_by_text("Stored")).to_be_in_viewport()
        expect(page.get_by_text("It was marked as a false alarm.")).to_be_visible()
        assert events_of(served, alert_id)[-1][:2] == ("cleared", "fitter (page)")


def test_a_machine_is_enrolled_live_and_looks_stale_once_the_monitor_is_gone(browser, box):
    with Served(box.configure(script(("healthy", 1)))) as served, tab(browser, served.url) as page:
        page.goto(served.link)
        page.get_by_role("link", name="Not trained yet").click()
        expect(page.get_by_role("button", name="Enrol as healthy")).to_be_in_viewport()
        page.get_by_role("button", name="Enrol as healthy").click()
        expect(page.get_by_text("Stored 10.0 s of healthy")).to_be_in_viewport()
        expect(page.locator(".state")).to_have_text("Healthy")
        assert page.locator(".advisory, .warning, .critical").count() == 0

        page.get_by_role("button", name="Undo", exact=True).click()
        expect(page.locator(".state")).to_have_text("Not trained yet")
        page.get_by_role("button", name="Bring back").click()
        expect(page.locator(".state")).to_have_text("Healthy")

        served.server.stop()
        expect(page.get_by_role("alert")).to_contain_text("No answer from the monitor since")
        expect(page.locator("[data-pulse]")).to_have_css("opacity", "0.35")


def test_signal_that_has_stopped_is_shown_as_old_on_any_channel(browser, box, monkeypatch):
    monkeypatch.setattr("fsm3d.web.freshness.STALE_AFTER_S", 0.5)
    with (
        Served(box.configure(script(("healthy", 1), channels=2))) as served,
        tab(browser, served.url) as page,
    ):
        served.wait_windows(1)
        served.operations.context.pipeline.monitors["gearbox"].feed.stop()
        page.goto(served.url + "assets/gearbox")
        expect(page.get_by_text("The last signal came")).to_be_visible()
        expect(page.locator("[data-chart=waveform]")).to_have_css("opacity", "0.35")

        first_channel = drawn(page, "waveform")
        page.get_by_label(re.compile("^Channel")).select_option("1")
        wait_for(lambda: drawn(page, "waveform") != first_channel, "the other channel")
        page.get_by_label("Spectrum to").first.select_option("600 Hz")
        wait_for(lambda: drawn(page, "spectrum")["x_range"] == [0, 600], "the narrower spectrum")

        plot = page.locator("[data-chart=spectrum] .u-over")
        plot.drag_to(plot, source_position={"x": 300, "y": 50}, target_position={"x": 500, "y": 50})
        wait_for(lambda: 100 < drawn(page, "spectrum")["x"][0] < 200, "the zoomed spectrum")
        plot.dblclick()
        wait_for(lambda: drawn(page, "spectrum")["x_range"][0] == 0, "the whole spectrum")


def test_known_tones_read_true_on_each_channel_and_zoom_by_touch(browser, box):
    tones = [sine(50, 48_000, peak=0.2) + sine(1234.5, 48_000, peak=0.3), sine(12_345, 48_000)]
    soundfile.write(
        box.folder / "tones.wav", np.transpose(tones) + noise((48_000, 2), 0.002), 48_000, "FLOAT"
    )
    box.configure({"kind": "replay", "path": "later.wav", "unit": "g", "loop": True})
    with Served(box) as served, tab(browser, served.url, has_touch=True, **PHONE) as page:
        page.goto(served.url + "assets/gearbox")
        expect(page.locator(".state")).to_have_text("No data")
        (box.folder / "tones.wav").rename(box.folder / "later.wav")
        legend, plot = (page.locator(f"[data-chart=spectrum] .u-{part}") for part in ("legend", "over"))
        expect(legend).to_have_text(re.compile(r"1234\.5 Hz.*0\.3 g"))
        expect(page.locator("[data-slot=levels]")).to_have_text(re.compile(r"Channel 0\s+RMS0\.255 g"))
        plot.tap(position={"x": 2, "y": 50})
        expect(legend).to_have_text(re.compile(r"at50\.0 Hz.*0\.2 g"))

        page.get_by_label(re.compile("^Channel")).select_option("1")
        expect(page.locator("[data-slot=levels]")).to_have_text(re.compile(r"Channel 1\s+RMS0\.707 g"))
        page.get_by_label("Levels of").select_option("0")
        wait_for(lambda: drawn(page, "rms")["series"][1]["y"][0] == 0.255, "the quiet channel's trend")
        expect(page.get_by_label(re.compile("^Channel"))).to_have_value("0")

        touch(page, plot, [0.25], [0.4], [0.5])
        wait_for(
            lambda: drawn(page, "spectrum")["x_range"] == pytest.approx([6000, 12_000], abs=100),
            "a drag's zoom",
        )
        touch(page, plot, [0.4, 0.6], [0.3, 0.7], [0.2, 0.8])
        wait_for(
            lambda: drawn(page, "spectrum")["x_range"] == pytest.approx([8000, 10_000], abs=100),
            "a pinch's zoom",
        )
        page.get_by_role("button", name="Zoom out").click()
        wait_for(lambda: drawn(page, "spectrum")["x_range"] == [0, 24_000], "the whole spectrum")


def test_the_worst_asset_moves_first_and_keeps_the_focus_until_the_token_changes(browser, box):
    assets = {name: {"source": "daq"} for name in ("fan", "gearbox")}
    box.configure(script(("healthy", 1), speed=2), assets=assets)
    with Served(box, names=["box"]) as served, tab(browser, served.url) as page:
        served.wait_windows(1)
        page.goto(served.link)
        tiles = page.locator(".tiles a")
        tiles.filter(has_text="fan").focus()
        for trouble, names in (("damaged", ["gearbox", "fan"]), (None, ["fan", "gearbox"])):
            served.operations.context.pipeline.monitors["gearbox"].report("bank", "warning", trouble)
            expect(tiles.locator("h2")).to_have_text(names)
            expect(tiles.filter(has_text="fan")).to_be_focused()

        served.access.renew_token()
        expect(page.get_by_role("alert")).to_contain_text("sign in again")


def test_a_running_enrolment_outlives_a_reload_and_can_be_cancelled(browser, box):
    with Served(box.configure(script(("healthy", 1), speed=1))) as served, tab(browser, served.url) as page:
        page.goto(served.url + "assets/gearbox")
        page.get_by_label("Seconds").fill("100")
        page.get_by_role("button", name="Enrol as healthy").click()
        expect(page.locator("output")).to_contain_text("Sign in first")

        page.goto(served.link)
        page.goto(served.url + "assets/gearbox")
        page.get_by_label("Seconds").fill("100")
        page.get_by_role("button", name="Enrol as healthy").click()
        expect(page.get_by_text("Recording healthy")).to_be_visible()
        page.reload()
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator("output")).to_contain_text("nothing was stored")
        feed = served.operations.context.pipeline.monitors["gearbox"].feed
        wait_for(lambda: not feed._listeners, "the recording to end")
        assert served.operations.bank.listing("gearbox").enrolments == []


def test_a_doubtful_enrolment_is_held_until_it_is_confirmed(box):
    box.configure(
        script(("healthy", 1), speed=20), asset={"machine": {"limits": {"rms_g": {"warning": 0.01}}}}
    )
    with Served(box) as served:
        served.json("/assets/gearbox/enroll", {"healthy": True, "seconds": 3})
        assert "may not be healthy" in served.json("/assets/gearbox/enrolment")["slots"]["enrolment"]
        assert served.operations.bank.listing("gearbox").enrolments == []
        assert "Stored 3.0 s" in served.json("/assets/gearbox/enroll/confirm", {})["message"]


def test_storage_trouble_is_shown_where_an_answer_is_given(box):
    box.configure(script(("healthy", 1), speed=1)).state.mkdir()
    (box.state / "history.sqlite").write_text("not a database, " * 100)
    with Served(box) as served:
        [alert] = wait_for(served.operations.alerts.listing, "the storage alert")
        assert "is damaged" in served.json(f"/alerts/{alert.id}/detail")["slots"]["storage"]
        assert "NOT stored" in served.json(f"/alerts/{alert.id}/ack", {"by": "fitter"})["message"]


def test_stopping_does_not_wait_for_a_long_enrolment(box):
    with Served(box.configure(script(("healthy", 1), speed=1))) as served, ThreadPoolExecutor() as pool:
        feed = served.operations.context.pipeline.monitors["gearbox"].feed
        reply = pool.submit(served.json, "/assets/gearbox/enroll", {"healthy": True, "seconds": 120})
        wait_for(lambda: feed._listeners, "the recording to start")
        served.server.stop()
        assert "the monitor is stopping" in reply.result()["message"]
        assert served.operations.bank.listing("gearbox").enrolments == []


def click_at(page, chart, x):
    element = page.locator(f"[data-chart={chart}]")
    left = element.evaluate("(element, x) => plots.get(element).valToPos(x, 'x')", x)
    element.locator(".u-over").click(position={"x": left, "y": 40})


@pytest.mark.parametrize("screen", [{}, PHONE])
def test_known_tones_read_true_under_the_cursors_in_the_trends_and_in_the_waterfall(browser, box, screen):
    tones = {23: 0.1, 46: 0.05, 69: 0.02, 276: 0.3, 368: 0.4, 391: 0.03}
    signal = sum(sine(hz, 8000, peak) for hz, peak in tones.items())
    soundfile.write(box.folder / "tones.wav", np.tile(signal, 4) + noise(32_000, 0.01), 8000, "FLOAT")
    machine = {"speed_rpm": 1400, "gears": [[16, 48]], "channel_names": ["drive end"]}
    box.configure(
        {"kind": "replay", "path": "tones.wav", "unit": "g", "speed": 10}, asset={"machine": machine}
    )
    with Served(box) as served, tab(browser, served.url, **screen) as page:
        wait_for(lambda: served.operations.alerts.readings("gearbox", 0, np.inf, 9, 0), "a reading")
        page.goto(served.url + "assets/gearbox")
        assert {each["label"]: each["y"][0] for each in drawn(page, "shafts")["series"]}[
            "1×"
        ] == pytest.approx(4.8, 0.01)
        assert drawn(page, "meshes")["series"][0]["y"] == pytest.approx([0.4], rel=0.01)

        spectrum = page.locator("[data-chart=spectrum]")
        page.get_by_label("Spectrum to").first.select_option("600 Hz")
        page.wait_for_function(
            "() => plots.get(document.querySelector('[data-chart=spectrum]'))?.scales.x.max == 600"
        )
        page.get_by_label("Cursor").select_option("sidebands")
        click_at(page, "spectrum", 369)
        click_at(page, "spectrum", 393)
        expect(spectrum).to_contain_text("Sidebands of 368.0 Hz, 23.0 Hz apart")

        page.get_by_label("Show").first.select_option("velocity")
        page.get_by_label("Spectrum to").first.select_option("12 orders")
        page.get_by_label("Cursor").select_option("harmonics")
        expect(page.get_by_role("heading", name="Spectrum: mm/s against orders")).to_be_visible()
        click_at(page, "spectrum", 1.02)
        expect(spectrum).to_contain_text(re.compile(r"Harmonics of (1\.000|1\.001|0\.999) orders"))
        expect(spectrum).to_contain_text(re.compile(r"4\.(79|8)\d* mm/s"))

        page.get_by_label("Spectrum to").last.select_option("600 Hz")
        page.wait_for_function(
            "() => plots.get(document.querySelector('[data-chart=waterfall]')).scales.x.max == 600"
        )
        click_at(page, "waterfall", 277)
        expect(page.locator("[data-chart=waterfall]")).to_contain_text(
            re.compile(r"27[56]\.\d Hz.*0\.(29|3|31) g")
        )
        assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_an_alerts_signal_is_played_and_downloaded(browser, box, tmp_path):
    with Served(broken_gearbox(box)) as served, tab(browser, served.url) as page:
        page.goto(f"{served.url}alerts/{served.wait_captured_alert()}")
        player = page.locator("audio").last
        assert player.evaluate("audio => audio.play().then(() => audio.duration)") >= 3
        for link, suffix in (("WAV", ".wav"), ("UFF 58", ".uff")):
            with page.expect_download() as download:
                page.get_by_role("link", name=link).last.click()
            download.value.save_as(path := tmp_path / download.value.suggested_filename)
            with open_recording(path) as file:
                assert (path.suffix, file.rate_hz) == (suffix, 12_800)
