from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fsm3.errors import UserError
from fsm3d.cli.options import ConfigOption, JsonOption
from fsm3d.cli.output import print_json, warn
from fsm3d.cli.session import daemon_runs, operations, settings_of

app = typer.Typer()


@app.command()
def backup(
    file: Annotated[Path, Argument(metavar="FILE", help="The zip file to write.")],
    replace: Annotated[bool, Option("--yes", "-y", help="Replace FILE if it exists.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Save the configuration, every bank and the history in one file. The daemon keeps running."""
    from fsm3d.commissioning.backup import write_backup
    from fsm3d.config.loading import default_path

    settings = settings_of(config)
    if file.is_dir():
        raise UserError(f"{file} is a folder: name a file in it, such as {file / settings.node}.zip")
    if file.exists() and not replace:
        raise UserError(f"{file} already exists: choose another name, or pass --yes to replace it")
    try:
        if daemon_runs(settings):
            with operations(settings) as ops:
                ops.alerts.save_history()
    except UserError as error:
        warn(f"the backup lacks what the daemon holds only in memory: {error}")
    manifest = write_backup(settings, config or default_path(), file)
    if as_json:
        print_json({"path": str(file), **manifest.model_dump(mode="json")})
    else:
        print(f"Saved {manifest.describe()} in {file}. Passwords, keys and the page's token are left out.")
