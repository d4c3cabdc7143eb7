import base64
import re
import subprocess
import sys

import pytest

from fsm3.errors import UserError
from fsm3d.config.web import WebSettings
from fsm3d.web.server import WebServer
from support.daemon import Box, script
from support.web import Served

TOKEN = "correct-horse-battery-staple"
BEARER = f"Bearer {TOKEN}"
PATHS = ["/", "/tiles", "/metrics", "/assets/gearbox/live", "/static/page.js", "/nothing"]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with Served(Box(tmp_path_factory.mktemp("local")).configure(script(("healthy", 1), speed=1))) as served:
        yield served


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    box = Box(tmp_path_factory.mktemp("locked")).configure(script(("healthy", 1), speed=1))
    (box.folder / "token").write_text(f"\ufeff{TOKEN}\r\n")
    with Served(box, token_file=box.folder / "token", names=["Box.Plant.example"]) as served:
        yield served


def test_the_default_is_loopback():
    assert WebSettings().host == "127.0.0.1"


@pytest.mark.parametrize(
    "table", [{"host": "0.0.0.0"}, {"host": "::"}, {"host": ""}, {"host": "box"}, {"names": ["box"]}]
)
def test_beyond_loopback_even_looking_needs_the_token(table):
    assert WebSettings(**table).token_to_read


def test_by_default_anyone_on_the_box_may_look_but_every_change_needs_the_token(local):
    assert {local.fetch(path).status for path in PATHS[:-1]} == {200}
    rules = local.server._server.wsgi_app.url_map.iter_rules()
    changes = [re.sub("<.*>", "gearbox", rule.rule) for rule in rules if "POST" in rule.methods]
    assert "/assets/gearbox/enroll" in changes
    assert {local.fetch(path, {"healthy": True, "seconds": 1}).status for path in changes} == {401}
    assert local.operations.bank.listing("gearbox").enrolments == []
    assert (local.operations.node.settings.state_dir / "page-token").stat().st_mode & 0o777 == 0o660


def test_the_printed_link_signs_in_until_the_token_changes(box):
    box.configure(script(("healthy", 1), speed=1), web={"port": 0})
    assert "start it" in box.refusal("page")
    with Served(box) as served:
        link = box.run("page").stdout.strip().removeprefix(served.url)
        welcome = served.fetch(f"/{link}")
        assert (welcome.status, welcome.headers["Location"]) == (303, "/")
        cookie = welcome.headers["Set-Cookie"].partition(";")[0]
        assert served.fetch("/assets/gearbox/enroll/dismiss", {}, Cookie=cookie).status == 200

        renewed = box.json("page", "--new-token")["url"].removeprefix(served.url)
        assert "sign in again" in served.fetch("/assets/gearbox/enroll/dismiss", {}, Cookie=cookie).text
        assert [served.fetch(f"/{each}").status for each in (link, renewed)] == [401, 303]

        (box.state / "page-token").write_text("")
        assert served.fetch("/assets/gearbox/enroll/dismiss", {}, Authorization="Bearer ").status == 401


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:1234", 200),
        ("[::1]:8765", 200),
        ("rebound.example", 403),
        ("127.0.0.1.rebound.example", 403),
        ("localhost@rebound.example", 403),
        ("192.0.2.1", 403),
        ("[", 403),
    ],
)
def test_only_loopback_names_pass_without_a_token(local, host, status):
    assert local.fetch("/", Host=host).status == status


@pytest.mark.parametrize("origin", ["http://other.example", "http://127.0.0.1:1", "null"])
def test_another_site_can_neither_read_nor_act(local, origin):
    assert local.fetch("/tiles", Origin=origin).status == 403
    form = {"healthy": True, "seconds": 1}
    assert (
        local.fetch("/assets/gearbox/enroll", form, Origin=origin, Authorization=local.bearer).status == 403
    )
    assert local.operations.bank.listing("gearbox").enrolments == []


def test_a_plain_form_cannot_act_even_if_the_browser_names_no_origin(local):
    form = {"healthy": True, "seconds": 1}
    assert (
        local.fetch(
            "/assets/gearbox/enroll", form, Content_Type="text/plain", Authorization=local.bearer
        ).status
        == 415
    )


@pytest.mark.parametrize("path", PATHS)
def test_with_a_token_nothing_opens_without_it(locked, path):
    for offered in ["", "Bearer", f"Bearer {TOKEN[:-1]}", "Bearer é", "Basic !", "Digest a=b"]:
        refusal = locked.fetch(path, Authorization=offered)
        assert (refusal.status, refusal.headers["WWW-Authenticate"][:5]) == (401, "Basic")
    assert locked.fetch(path, Authorization=BEARER).status == (404 if path == "/nothing" else 200)


def test_a_browser_gives_the_token_as_its_password(locked):
    password = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    assert locked.fetch("/", Authorization=f"Basic {password}").status == 200


@pytest.mark.parametrize(("host", "status"), [("box.plant.example", 200), ("192.0.2.1", 200), ("other", 403)])
def test_with_a_token_addresses_and_listed_names_pass(locked, host, status):
    assert locked.fetch("/", Host=host, Authorization=BEARER).status == status


@pytest.mark.parametrize(("content", "cause"), [(None, "No such"), (b"\n", "16"), (b"\xff" * 40, "UTF-8")])
def test_a_token_file_that_would_protect_nothing_stops_the_start(local, tmp_path, content, cause):
    if content:
        (tmp_path / "token").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        WebServer(WebSettings(token_file=tmp_path / "token"), local.operations)


def test_a_port_in_use_is_named_with_the_remedy(local):
    port = int(local.address.split(":")[1])
    with pytest.raises(UserError, match=f"port {port}.*set another"):
        WebServer(WebSettings(port=port), local.operations).start()


@pytest.mark.parametrize(
    ("path", "form", "status", "words"),
    [
        ("/assets/pump/live", None, 404, "no asset 'pump'"),
        ("/assets/gearbox/live?channel=-1", None, 400, "channel"),
        ("/assets/gearbox/live?top=nan", None, 400, "top"),
        ("/assets/gearbox/trends?hours=soon", None, 400, "hours"),
        ("/alerts/0/detail", None, 404, "no alert"),
        ("/alerts/0/ack", {}, 400, "no alert"),
        ("/alerts/0/shelve", {"seconds": "inf"}, 400, "limited time"),
        ("/assets/gearbox/enroll/confirm", {}, 400, "no recording is waiting"),
        ("/assets/gearbox/bank/remove", {"enrolment": 7}, 400, "the bank has no"),
        ("/assets/gearbox/trends?channel=3", None, 404, "no trend of channel 3"),
        ("/assets/gearbox/enroll", [], 400, "the request"),
        ("/assets/gearbox/enroll", {"seconds": 1}, 400, "name first"),
        ("/assets/gearbox/enroll", {"fault": "=1+1", "seconds": 1}, 400, "cannot name a fault"),
        ("/assets/gearbox/enroll", {"fault": "wear", "seconds": 1e9}, 400, "1 to 120 seconds"),
        ("/assets/gearbox/enroll", {"fault": "x" * 20_000}, 413, ""),
    ],
)
def test_a_bad_request_is_refused_with_its_reason(local, path, form, status, words):
    refusal = local.fetch(path, form, Authorization=local.bearer)
    assert refusal.status == status
    assert words in refusal.text


def test_a_refusal_shows_the_address_as_text(local):
    refusal = local.fetch("/assets/%3Cscript%3E", Accept="text/html")
    assert "&lt;script&gt;" in refusal.text
    assert "default-src 'self'" in refusal.headers["Content-Security-Policy"]


def test_the_web_libraries_stay_out_of_a_daemon_with_no_page():
    code = "import sys, fsm3d.daemon; print({'flask', 'cheroot', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
