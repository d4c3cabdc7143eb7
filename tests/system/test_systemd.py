"""The unit, checked by systemd's own tools and then run under a real systemd in a container."""

import grp
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.command import invoke
from support.daemon import PROGRAM

ROOT = Path(__file__).parents[2]

CHECK_UNIT = """\
[Unit]
SuccessAction=exit
FailureAction=exit
[Service]
Type=oneshot
Environment=PATH=/usr/local/bin:/usr/bin:/usr/sbin
ExecStart=/bin/bash -c 'bash -eux /srv/io/check.sh >/srv/io/log 2>&1; journalctl -u fsm3d >>/srv/io/log'
"""

CHECK = """
soon() { for _ in $(seq 600); do eval "$1" && return; sleep 0.1; done; return 1; }
is() { [ "$(systemctl show fsm3d --value -p "$1")" = "$2" ]; }
as() { setpriv --reuid "$1" --regid "$1" --init-groups env HOME=/tmp USER="$1" "${@:2}"; }
sudo() { "$@"; }
useradd -U pat; useradd -U stranger; export USER=pat
INSTALL
cat >/etc/fsm3d/fsm3d.toml <<END
sources.daq = {kind = "simulator", speed = 4}
assets.gearbox.source = "daq"
END
START
is ActiveState active
as pat fsm3d enroll --healthy --seconds 4
soon 'as pat fsm3d status --json | grep -q "\\"state\\":\\"healthy\\""'
if as stranger fsm3d status || as stranger ls /var/lib/fsm3d; then exit 1; fi
systemctl reload fsm3d
soon '[ $(journalctl -u fsm3d | grep -c watching) = 2 ]'

printf '[Service]\\nWatchdogSec=3\\nRestartSec=0\\n' >/etc/systemd/system/fsm3d.service.d/quick.conf
systemctl daemon-reload; systemctl restart fsm3d
kill -STOP "$(systemctl show fsm3d --value -p MainPID)"
soon 'is NRestarts 1 && is ActiveState active'
for _ in 1 2 3 4 5 6 7; do
    pid=$(systemctl show fsm3d --value -p MainPID); kill -9 "$pid"
    soon '! is MainPID "$pid" && ! is MainPID 0'
done
soon 'is ActiveState active'
systemctl stop fsm3d
is Result success

rm -r /var/lib/fsm3d/assets
sudo fsm3d bank list
[ -z "$(find /var/lib/fsm3d ! -user fsm3d -o -perm /o+rwx)" ]

fsm3d unit --fleet >/etc/systemd/system/fsm3d-fleet.service
cp -r /etc/systemd/system/fsm3d{,-fleet}.service.d
systemctl daemon-reload; systemctl start fsm3d-fleet
as pat fsm3d fleet --link | grep token=
systemctl stop fsm3d-fleet
[ "$(systemctl show fsm3d-fleet --value -p Result)" = success ]

echo 'typo = 1' >>/etc/fsm3d/fsm3d.toml
systemctl start fsm3d || true
sleep 1
is ActiveState failed; is ExecMainStatus 78
echo all passed
"""


@pytest.fixture(params=[[], ["--fleet"]])
def unit(tmp_path, request):
    (tmp_path / "fsm3d.service").write_bytes(subprocess.check_output([PROGRAM, "unit", *request.param]))
    return tmp_path / "fsm3d.service"


def test_the_unit_is_valid_and_well_confined(unit):
    subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", unit], check=True)
    subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=30", unit], check=True)


@pytest.mark.parametrize("groups", ["dialout audio video render", "dialout video"])
def test_the_unit_names_the_device_groups_that_the_box_has(monkeypatch, groups):
    monkeypatch.setattr(grp, "getgrall", lambda: [SimpleNamespace(gr_name=name) for name in groups.split()])
    assert f"\nSupplementaryGroups={groups}\n" in invoke("unit").output


def documented(marker):
    """The commands that the docs give after this comment."""
    return re.search(rf"# {marker}\n(.*?)\n(\n|```)", (ROOT / "docs/commissioning.md").read_text(), re.S)[1]


@pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("systemd-nspawn"), reason="needs root and systemd-nspawn"
)
def test_the_documented_service_runs_restarts_and_serves_only_its_operators(tmp_path):
    (units := tmp_path / "units").mkdir()
    (io := tmp_path / "io").mkdir()
    (units / "check.service").write_text(CHECK_UNIT)
    (io / "fsm3d").symlink_to(PROGRAM)
    (io / "check.sh").write_text(
        CHECK.replace("INSTALL", documented("Set up the service")).replace("START", documented("Start it"))
    )
    # Only /usr comes from the host by itself. These paths are made anew inside, open to every user.
    needed = {ROOT, Path(sys.prefix), Path(sys.base_prefix)}
    tops = {Path(*path.parts[:2]) for path in needed} - {Path("/usr")}
    # The service has a /tmp of its own, which would hide a checkout there.
    hidden = " ".join(str(path) for path in needed if "tmp" in path.parts[:3])
    (units / "fsm3d.service.d").mkdir()
    (units / "fsm3d.service.d/checkout.conf").write_text(f"[Service]\nBindReadOnlyPaths={hidden}\n")
    container = ["systemd-nspawn", "-q", "-D", "/", "--volatile=yes", "--register=no", "--keep-unit"]
    container += ["--private-network", "--link-journal=no", "--console=read-only"]
    container += [
        f"--bind={units}:/etc/systemd/system",
        f"--bind={io}:/srv/io",
        f"--bind-ro={io}:/usr/local/bin",
    ]
    container += [f"--tmpfs={path}:mode=755" for path in sorted(tops - needed)]
    container += [f"--bind-ro={path}" for path in sorted(needed)]
    boot = ["-b", "--", "systemd.unit=check.service", "systemd.firstboot=off"]
    subprocess.run([*container, *boot], stdin=subprocess.DEVNULL, capture_output=True, timeout=280)
    assert "\nall passed" in (io / "log").read_text(), (io / "log").read_text()[-6000:]
