"""The daemon's service inside the test's own process, serving its page on a free loopback port."""

import json
import shutil
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright

from fsm3cal.storage.folders import make_folder
from fsm3d.config.web import WebSettings
from fsm3d.history.store import Store
from fsm3d.service.assembly import Service
from fsm3d.web.access import PageAccess
from fsm3d.web.server import WebServer
from support.broker import wait_for


class Served:
    def __init__(self, box, **web):
        settings = box.settings
        make_folder(settings.state_dir)
        self._service = Service(settings, Store(settings.state_dir, fall_back=True))
        self._stopping = threading.Event()
        self._loop = threading.Thread(target=self._step)
        self.operations = self._service.operations
        web = WebSettings(port=0, **web)
        self.server = WebServer(web, self.operations)
        self.access = PageAccess(web, settings.state_dir)

    def __enter__(self):
        self._loop.start()
        self.server.start()
        self.url = self.server.url
        self.link = self.access.sign_in_link()
        self.bearer = f"Bearer {self.access.token()}"
        self.address = self.url.split("/")[2]
        return self

    def __exit__(self, *_):
        self.server.stop()
        self._stopping.set()
        self._loop.join()
        self._service.stop()

    def _step(self):
        while not self._stopping.is_set():
            self._service.step()

    def fetch(self, path, form=None, **headers):
        """GET, or POST the form as JSON."""
        connection = HTTPConnection(self.address, timeout=60)
        body = None if form is None else json.dumps(form)
        headers = {"Content-Type": "application/json"} | {k.replace("_", "-"): v for k, v in headers.items()}
        connection.request("POST" if body else "GET", path, body, headers)
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        return SimpleNamespace(status=response.status, headers=response.headers, text=text)

    def json(self, path, form=None):
        return json.loads(self.fetch(path, form, Authorization=self.bearer).text)

    def wait_windows(self, count, asset="gearbox"):
        wait_for(lambda: self.operations.live.asset_status(asset).counters.windows >= count, "windows")

    def wait_captured_alert(self):
        [alert_id, *_] = wait_for(lambda: self.operations.node.captures.alert_ids("gearbox"), "a capture")
        return alert_id


@contextmanager
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@contextmanager
def tab(browser, only_under, **options):
    """A page that must throw no error and ask for nothing but what lies under that address."""
    page = browser.new_page(**options)
    complaints = []
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and complaints.append(line.text))
    page.on("request", lambda request: request.url.startswith(only_under) or complaints.append(request.url))
    yield page
    page.close()
    assert complaints == []


def drawn(page, name):
    """The chart's data, once it is on its canvas."""
    page.locator(f"[data-chart={name}] canvas").wait_for()
    return page.evaluate("name => plots.get(document.querySelector(`[data-chart=${name}]`)).chart", name)


def touch(page, element, *steps):
    """Move fingers across the element. Each step has their places, as shares of its width."""
    element.scroll_into_view_if_needed()
    area, session = element.bounding_box(), page.context.new_cdp_session(page)
    kinds = ["touchStart", *["touchMove"] * (len(steps) - 1), "touchEnd"]
    for kind, shares in zip(kinds, [*steps, []], strict=True):
        y = area["y"] + area["height"] - 10
        fingers = [{"x": area["x"] + share * area["width"], "y": y} for share in shares]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
