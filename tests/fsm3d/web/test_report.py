"""`fsm3d report`. How a report looks in a browser is in web/test_page.py."""

import json
import re

from support.broker import wait_for
from support.daemon import script


def report(box, *arguments):
    path = box.folder / "report.html"
    assert box.json("report", *arguments, "--output", path) == {"path": str(path)}
    html = path.read_text()
    assert not re.search(r"<(link|img)|<script[^>]* src|href=", html)
    return html, json.loads(re.search(r'type="application/json">(.*?)</script>', html)[1])


def test_reports_are_whole_with_the_daemon_and_without_it(box):
    box.configure(script(("healthy", 2), ("broken_tooth", 1), speed=20)).teach("healthy").start()
    [alert] = wait_for(lambda: box.json("alerts", "list"), "an alert")
    html, charts = report(box)
    assert "Bands that changed most" in html
    assert {"waveform", "spectrum", "envelope", "rms"} <= set(charts)

    box.stop()
    html, charts = report(box, alert["id"])
    assert f"alert {alert['id']}" in html
    assert "simulated signal" in html
    assert [series["label"] for series in charts["spectrum"]["series"]] == ["healthy", "signal"]

    box.run("rebaseline", "--reason", "overhaul")
    _, charts = report(box.teach("healthy"), alert["id"])
    assert [series["label"] for series in charts["spectrum"]["series"]] == ["signal"]


def test_an_asset_that_never_ran_has_a_report_and_mistakes_are_named(box):
    box.configure(script(("healthy", 1)))
    html, charts = report(box)
    assert "the daemon is not running" in html
    assert charts == {}
    assert "no alert 'abc'" in box.refusal("report", "abc")
    assert "end it with .html" in box.refusal("report", "--output", box.config)
