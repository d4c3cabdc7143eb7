import grp
import re
import sys
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

USUAL_PROGRAM = "/opt/fsm3d/bin/fsm3d"
DEVICE_GROUPS = ("dialout", "audio", "video", "render")
"""Serial ports, sound cards and GPUs. CUDA needs `render` from JetPack 6.2 on."""


@app.command()
def unit(
    fleet: Annotated[bool, typer.Option("--fleet", help="The unit for `fsm3d fleet` instead.")] = False,
) -> None:
    """Print the systemd unit for this installation."""
    text = (
        files("fsm3d")
        .joinpath("fsm3d-fleet.service" if fleet else "fsm3d.service")
        .read_text(encoding="utf-8")
    )
    groups = " ".join(filter(_exists, DEVICE_GROUPS))
    text = re.sub(r"(?m)^(SupplementaryGroups=).*", rf"\g<1>{groups}", text)
    program = str(Path(sys.executable).with_name("fsm3d")).replace("%", "%%")
    print(text.replace(USUAL_PROGRAM, f'"{program}"'), end="")


def _exists(group: str) -> bool:
    return any(each.gr_name == group for each in grp.getgrall())
