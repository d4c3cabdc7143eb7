import socket

import pytest

from fsm3.errors import UserError
from fsm3d.config.loading import load_settings

GOOD = """\
node = "line3"
state_dir = "state"
[mqtt]
port = 1883
[sources.daq]
kind = "serial"
port = "/dev/ttyACM0"
rate_hz = 12000
unit = "g"
[assets.gearbox]
source = "daq"
raise_after_s = 5
"""


def load(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "fsm3d.toml"
    path.write_bytes(text.encode(encoding))
    return load_settings(path)


def test_relative_paths_start_at_the_file(tmp_path):
    assert load(tmp_path, GOOD).state_dir == tmp_path / "state"


def test_a_file_saved_by_notepad_reads_the_same(tmp_path):
    assert load(tmp_path, GOOD.replace("\n", "\r\n"), "utf-8-sig") == load(tmp_path, GOOD)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(UserError, match="save it as UTF-8"):
        load(tmp_path, GOOD, "utf-16")


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        (
            "raise_after_s",
            "raise_afer_s",
            "unknown key assets.gearbox.raise_afer_s: did you mean raise_after_s?",
        ),
        ("rate_hz", "ratehz", "unknown key sources.daq.ratehz: did you mean rate_hz?"),
        ("[mqtt]", "[mqqt]", "unknown key mqqt: did you mean mqtt?"),
        ('port = "/dev/ttyACM0"', "", "sources.daq.port is missing: add it"),
        ('kind = "serial"', "", "sources.daq.kind is missing"),
        ('"serial"', '"serail"', "sources.daq.kind is 'serail': use one of 'serial'"),
        ("12000", "50", "sources.daq.rate_hz is 50: it should be greater than or equal to 200"),
        ("= 5", '= "soon"', "assets.gearbox.raise_after_s is 'soon': it should be a valid number"),
        ("= 5", "= nan", "assets.gearbox.raise_after_s is nan"),
        ('unit = "g"', 'unit = "furlong"', "sources.daq.unit: "),
        ('source = "daq"', 'source = "dac"', "there is no source 'dac': add [sources.dac], or use daq"),
        ("line3", "line/3", "node: 'line/3' cannot be a name"),
        ("assets.gearbox", 'assets."../up"', "'../up' cannot be a name"),
        ("assets.gearbox", 'assets."a+#"', "'a+#' cannot be a name"),
        ("assets.gearbox", 'assets."a\\u001b"', "'a\\x1b' cannot be a name"),
        ("1883", "1883\nport = 1", "line 5"),
        ("port = 1883", 'prefix = "plant/#"', "mqtt.prefix: 'plant/#' must be one topic"),
        ("port = 1883", 'prefix = "$SYS"', "mqtt.prefix: '$SYS' cannot start a topic"),
        ("= 5", "= 5\ntags.kw = 7.50", "assets.gearbox.tags.kw: write it in quotes"),
        ("= 5", "= 5\nspeed = {}", "assets.gearbox.speed: set exactly one of topic, channel and modbus"),
        ("= 5", "= 5\nload = {channel = 1, pulses_per_turn = 2}", "unknown key assets.gearbox.load.pulses"),
        ("= 5", "= 5\nspeed = {topic = 'a', register = 2}", "register does not go with topic"),
        ("= 5", "= 5\nspeed = {modbus = 'drive'}", "set register"),
        ("= 5", "= 5\nspeed = {modbus = 'tcp://drive', register = 2}", 'write it like "10.0.0.7:502"'),
        ("= 5", "= 5\nchannels = [0, 1]\nspeed = {channel = 1}", "channel 1 gives the speed"),
        ("[mqtt]", 'page_url = "javascript:go()"\n[mqtt]', "page_url is 'javascript:go()'"),
        ("[mqtt]", 'page_url = "https://box/?token=1"\n[mqtt]', "page_url: it goes into every alert"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(tmp_path, right, wrong, message):
    with pytest.raises(UserError) as refusal:
        load(tmp_path, GOOD.replace(right, wrong))
    assert message in str(refusal.value)
    assert str(refusal.value).isprintable()


@pytest.mark.parametrize(
    ("table", "most"), [('[assets.a{}]\nsource = "daq"\n', 512), ('[sources.s{}]\nkind = "simulator"\n', 64)]
)
def test_more_than_one_process_can_hold_open_is_refused(tmp_path, table, most):
    full = GOOD + "".join(map(table.format, range(1, most)))
    settings = load(tmp_path, full)
    assert most in (len(settings.assets), len(settings.sources))
    with pytest.raises(UserError, match="at most 512 assets and 64 sources: run another"):
        load(tmp_path, full + table.format(most))


def test_a_password_in_the_file_is_refused_and_not_shown(tmp_path):
    with pytest.raises(UserError, match="did you mean password_file") as refusal:
        load(tmp_path, GOOD.replace("port = 1883", 'password = "hunter2"'))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("broker", "web", "link"),
    [
        ("127.0.0.1", "", "http://127.0.0.1:8765"),
        ("broker.test", "", None),
        ("broker.test", 'host = "0.0.0.0"', f"http://{socket.gethostname()}:8765"),
        ("broker.test", 'host = "0.0.0.0"\nnames = ["line3.test"]', "http://line3.test:8765"),
        ("broker.test", 'host = "fd00::7"\nport = 80', "http://[fd00::7]:80"),
    ],
)
def test_alerts_link_to_the_page_only_where_subscribers_could_open_it(tmp_path, broker, web, link):
    text = GOOD.replace("port = 1883", f'host = "{broker}"') + f'[web]\ntoken_file = "token"\n{web}'
    assert load(tmp_path, text).page_link() == link


def test_channel_names_may_stand_beside_the_channels_or_in_the_machine(tmp_path):
    names = 'channel_names = ["drive end"]\n'
    assert load(tmp_path, GOOD + names) == load(tmp_path, f"{GOOD}machine.{names}") != load(tmp_path, GOOD)
