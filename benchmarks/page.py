"""The page and reports, with the daemon and Chromium on one core: a usual asset, then a large one."""

from benchmarks.rig import RATE_HZ, Box, box_and_broker  # isort: skip

import logging
import re
import time
from urllib.request import urlopen

from benchmarks.interfaces import fill, show
from fsm3cal.evidence.readings import pack
from fsm3cal.evidence.spectra import corrected_spectrum
from fsm3d.history.readings import KEPT_MINUTES, Reading, Readings
from fsm3d.history.store import HISTORY_FILE, Store
from support.broker import wait_for
from support.indicators import noise
from support.web import chromium, drawn

YEAR_H = "8784"


def spread_history_over_the_past(box: Box) -> None:
    """`fill` takes seconds, so give its trend points and alerts the times that they would have had."""
    store, now = Store(box.state, fall_back=False), time.time()
    store.query(
        "UPDATE trends SET time = ? - age FROM "
        "(SELECT number AS n, sum(running_s) OVER (ORDER BY number DESC) AS age FROM trends) "
        "WHERE number = n",
        now,
    )
    store.query(
        "UPDATE alerts SET latest = json_set(latest, '$.raised_at', "
        "?1 - (?1 - (SELECT min(time) FROM trends)) * (1 - 1.0 * number / (SELECT max(number) FROM alerts)))",
        now,
    )


def fill_readings(box: Box, days: int) -> None:
    """A spectrum for each hour, and the lines of each minute of the last two days."""
    readings, now = Readings(Store(box.state, fall_back=False)), time.time()
    packed = pack(corrected_spectrum(noise(RATE_HZ, 0.1), RATE_HZ))
    spectra = {"spectrum": packed, "envelope": packed[:600]}
    for minute in range(days * 1440, 0, -1):
        if (hourly := minute % 60 == 0) or minute < KEPT_MINUTES:
            fields = {
                "time": now - 60 * minute,
                "regime": None,
                "speed_rpm": 1740,
                "lines": {"1×": 1, "2×": 0.5},
            }
            readings.add("gearbox", [Reading(**fields, **(spectra if hourly else {}))])
    size = (box.state / HISTORY_FILE).stat().st_size
    readings.flush()
    added = (box.state / HISTORY_FILE).stat().st_size - size
    print(f"  the readings of one channel take {added / 1e6:.1f} MB")


def measure(assets: int, enrolments: int, alerts: int, days: int) -> None:
    print(f"{assets} assets, {enrolments} enrolments, {alerts} alerts, {days} days of trend")
    with box_and_broker() as (box, _), chromium() as browser:
        names = ["gearbox", *(f"a{number}" for number in range(1, assets))]
        tables = {name: {"source": "daq", "machine": {"speed_rpm": 1740}} for name in names}
        box.configure({"kind": "simulator", "rate_hz": RATE_HZ}, assets=tables, web={"port": 0})
        box.state.mkdir()
        fill(box, enrolments, alerts, days)
        spread_history_over_the_past(box)
        fill_readings(box, days)
        url = re.search(r"the page is at (\S+)", box.start().log)[1]
        wait_for(lambda: b"spectrum" in urlopen(f"{url}assets/gearbox/live").read(), "the first window")
        for path in ("tiles", "metrics", *(f"assets/gearbox/{part}" for part in ("live", "alerts", "bank"))):
            show(f"GET /{path}", lambda path=path: urlopen(url + path).read())
        show(
            "fsm3d report", lambda: box.run("report", "--asset", "gearbox", "-o", box.folder / "report.html")
        )

        page = browser.new_page()
        page.goto(f"{url}assets/gearbox")
        drawn(page, "rms")

        def open_year() -> None:
            page.evaluate("plots.forEach((plot) => delete plot.chart.x_range)")
            page.get_by_label("Last").select_option(YEAR_H)
            page.wait_for_function(
                "() => plots.get(document.querySelector('[data-chart=rms]')).chart.x_range"
            )

        show("choose a year of trend, until it is drawn", open_year)
        first, last = drawn(page, "rms")["x_range"]
        assert last - first > (days - 1) * 86400


if __name__ == "__main__":
    logging.disable()
    measure(assets=4, enrolments=10, alerts=100, days=36)
    measure(assets=40, enrolments=100, alerts=10_000, days=366)
