import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fsm3.errors import UserError
from fsm3d.cli.options import ConfigOption, JsonOption, YesOption
from fsm3d.cli.output import local_time, print_json, warn

app = typer.Typer()


@app.command()
def restore(
    file: Annotated[Path, Argument(metavar="FILE", help="What `fsm3d backup` wrote.")],
    state_dir: Annotated[
        Path | None, Option(metavar="FOLDER", help="Keep the banks and the history here instead.")
    ] = None,
    yes: YesOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Bring a backup up on this box, with its open alerts and trends. Stop the daemon first."""
    from fsm3d.commissioning.restore import restore_backup
    from fsm3d.config.loading import default_path

    def confirm(in_the_way: list[Path]) -> None:
        listed = ", ".join(map(str, in_the_way))
        question = f"This box already has {listed}. Keep them under other names, and restore?"
        if not (yes or (sys.stdin.isatty() and typer.confirm(question, err=True))):
            raise UserError(f"nothing was restored, as it would replace {listed}: pass --yes to do so")

    config = (config or default_path()).absolute()
    done = restore_backup(file, config, state_dir and state_dir.absolute(), confirm)
    for path in done.missing:
        warn(f"the configuration names {path}, which no backup holds: put it there")
    if as_json:
        paths = {"set_aside": list(map(str, done.set_aside)), "missing": list(map(str, done.missing))}
        print_json(done.manifest.model_dump(mode="json") | {"state_dir": str(done.state_dir), **paths})
        return
    print(f"Restored {done.manifest.describe()}, as of {local_time(done.manifest.time.timestamp())}.")
    for path in done.set_aside:
        print(f"What was here before is now {path}.")
    print(f"Check the sources in {config}, make sure that the old box is off, and start the daemon.")
