"""What may not be ready when the box boots ends the daemon with a status on which systemd restarts it."""

import socket

from support.daemon import script


def test_an_address_that_cannot_be_used_yet_is_worth_a_restart(box):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = box.configure(script(("healthy", 1)), web={"port": taken.getsockname()[1]}).run(
            "run", ok=False
        )
    assert (result.returncode, "cannot listen" in result.stderr) == (1, True)


def test_a_gpu_that_is_not_ready_is_worth_a_restart(box, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    result = box.configure(script(("healthy", 1)), device="cuda").run("run", ok=False)
    assert (result.returncode, "no GPU" in result.stderr) == (1, True)
