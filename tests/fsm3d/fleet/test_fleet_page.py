import subprocess
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, build_opener

import pytest
from playwright.sync_api import expect

from support.broker import wait_for
from support.fleet import PlayedAsset
from support.web import chromium, tab

MARKUP = "<img src=x onerror=alert(1)>"


def test_the_page_puts_the_worst_first_searches_links_and_never_shows_the_old_as_well(fleet, client):
    def played(node, name, state="healthy", **tags):
        asset = PlayedAsset(client, node, name, **tags)
        asset.state = state
        return asset

    played("gone", "old").announce(time="2020-01-01T00:00:00Z").sent.wait_for_publish()
    fleet.configure().start("from fsm3d.fleet import page; page.ROWS_PER_PAGE = 8")
    played("a", "well", equipment="10004711").announce()
    played("a", "newer", "a_later_releases_state").announce(url="javascript:alert(1)")
    played("a", "faster", "unfamiliar").announce()
    played("a", "seen").raise_alert("rub").change("rub", "acknowledged", acknowledged=True)
    played("a", "stuck").announce(valid_for_s=0)
    played("b", "worn").raise_alert(MARKUP)
    played("b", "worst").raise_alert("spall", "critical")
    played("c", "dead").announce()
    client.publish("fsm3d/c/status", "offline", retain=True)
    client.publish("fsm3d/c/dead/state", "not JSON")
    wait_for(lambda: "cannot be read" in fleet.page())

    with chromium() as browser, tab(browser, fleet.url) as page:
        page.clock.install()
        page.goto(fleet.url)
        names, rows = page.locator("tbody th"), page.locator("tbody tr")
        expect(names).to_have_text(["worst", "newer", "worn", "seen", "stuck", "dead", "old", "faster"])
        expect(rows.filter(has_text="worn")).to_contain_text(MARKUP)
        expect(rows.filter(has_text="faster")).to_have_class("advisory")
        expect(rows.filter(has_text="dead")).to_contain_text("stale was healthy")
        expect(page.get_by_role("region", name="Silent boxes").get_by_role("link")).to_have_text(
            ["c", "gone"]
        )
        expect(page.get_by_role("link", name="worst")).to_have_attribute(
            "href", "http://b.test:8765/assets/worst"
        )
        expect(page.get_by_role("link", name="newer")).to_have_count(0)

        page.get_by_role("link", name="Next").click()
        expect(names).to_have_text(["well"])
        for words, found in [("4711", ["well"]), ("B/ SPALL", ["worst"]), ("is:normal", ["well"])]:
            page.get_by_label("Search").fill(words)
            expect(names).to_have_text(found)

        page.get_by_role("link", name="well").focus()
        played("a", "another").announce()
        wait_for(lambda: "another" in fleet.page("?q=another&page=x").partition("<tbody>")[2])
        page.clock.fast_forward(5000)
        expect(names).to_have_text(["another", "well"])
        expect(page.get_by_role("link", name="well")).to_be_focused()
        fleet.stop()
        page.clock.fast_forward(5000)
        expect(page.get_by_role("alert")).to_contain_text("out of date")


def test_a_box_is_remembered_until_its_retained_topics_are_removed(fleet, client):
    def shown(node):
        return node in fleet.page()

    def remove(node):
        for topic in ("status", "pump/state"):
            client.publish(f"fsm3d/{node}/{topic}", b"", qos=1, retain=True).wait_for_publish()

    fleet.configure().start()
    for node in ("kept", "retired"):
        client.publish(f"fsm3d/{node}/status", "online", retain=True)
        PlayedAsset(client, node, "pump").announce()
    wait_for(lambda: shown("retired") and "2 assets" in fleet.page())
    remove("retired")
    wait_for(lambda: not shown("retired"))
    fleet.stop()
    remove("kept")
    fleet.start()
    assert (shown("kept"), shown("retired"), "before the fleet started" in fleet.page()) == (
        True,
        False,
        True,
    )


def test_a_page_that_others_can_reach_asks_for_the_token(fleet):
    fleet.configure(names=["office.test"]).start()
    with pytest.raises(HTTPError, match="401") as refusal:
        fleet.page()
    assert b"fsm3d fleet --link" in refusal.value.read()
    link = subprocess.check_output(fleet.command("--link"), text=True).strip()
    assert b"No asset has been heard" in build_opener(HTTPCookieProcessor).open(link).read()
    assert "already runs" in subprocess.run(fleet.command(), capture_output=True, text=True).stderr
