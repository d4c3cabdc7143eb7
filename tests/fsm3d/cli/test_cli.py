import subprocess
import sys
from importlib import metadata

import pytest
from typer.testing import CliRunner

from fsm3d import cli
from support.daemon import script


def test_init_writes_a_configuration_that_loads_and_never_overwrites_one(box):
    box.run("init", "--node", "line3")
    assert 'node = "line3"' in box.config.read_text()
    assert list(box.settings.assets) == ["gearbox"]
    assert "already exists" in box.refusal("init")


def test_a_bad_configuration_ends_the_daemon_with_the_status_that_stops_restarts(box):
    result = box.configure(script(("healthy", 1)), devise="cpu").run("run", ok=False)
    assert result.returncode == 78
    assert result.stderr.endswith("unknown key devise: did you mean device?\n")


def test_a_missing_file_or_port_is_named_with_its_remedy(box):
    assert "fsm3d init" in box.refusal("status")
    box.configure({"kind": "serial", "port": str(box.folder / "ttyNONE"), "rate_hz": 1000, "unit": "g"})
    line = box.refusal("enroll", "--healthy")
    assert "ttyNONE" in line
    assert "fsm3d devices" in line


def test_cuda_without_a_gpu_is_a_clear_error(box, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "no GPU" in box.configure(script(("healthy", 1)), device="cuda").refusal("run")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["enroll"], "either --healthy or --fault"),
        (["enroll", "--fault", "=cmd"], "cannot name a fault"),
        (["enroll", "--healthy", "--from-alert", "abc"], "there is no alert 'abc'"),
        (["enroll", "--healthy", "--seconds", "3600"], "start `fsm3d run`"),
        (["enroll", "--healthy", "--asset", "pump"], "there is no asset 'pump'"),
        (["enroll", "--fault", "wear", "--for", "7d"], "--for learns healthy running live"),
        (["enroll", "--healthy", "--speed", "1780"], "add --from FILE"),
        (["bank", "remove", "nothing"], "the bank has no 'nothing'"),
        (["alerts", "shelve", "abc", "--for", "ever"], "not a length of time"),
    ],
)
def test_a_mistake_gets_one_plain_line(box, arguments, message):
    assert message in box.configure(script(("healthy", 1))).refusal(*arguments)


def test_help_groups_the_commands_by_job_and_loses_none():
    app = cli.build_app()
    app.command("newcomer")(lambda: None)
    shown = CliRunner().invoke(app, ["--help"]).output
    order = [
        "Set up a box",
        "│ init ",
        "│ doctor ",
        "Teach the",
        "│ enroll ",
        "Other commands",
        "│ newcomer ",
    ]
    assert sorted(order, key=shown.index) == order


def test_the_version_is_the_packages():
    shown = subprocess.check_output([sys.executable, "-m", "fsm3d", "--version"], text=True)
    assert shown == f"fsm3d {metadata.version('fsm3d')}\n"


@pytest.mark.parametrize("arguments", [["--help"], ["status"], ["bank", "list"], ["alerts", "list"]])
def test_everyday_commands_import_nothing_heavy(box, arguments):
    command = (
        box.configure(script(("healthy", 1))).command(*arguments)
        if arguments != ["--help"]
        else ["", "--help"]
    )
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "fsm3d", *command[1:]],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "scipy", "flask"}
