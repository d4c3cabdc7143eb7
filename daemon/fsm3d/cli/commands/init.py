import json
from importlib.resources import files
from string import Template
from typing import Annotated

import typer

from fsm3.errors import UserError
from fsm3d.cli.options import ConfigOption

app = typer.Typer()


@app.command()
def init(
    node: Annotated[
        str | None, typer.Option(help="This box's name in topics. By default its host name.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Write a commented configuration to start from."""
    from fsm3d.config.loading import default_path, default_state_dir
    from fsm3d.config.settings import host_name
    from fsm3d.config.text import check_name

    path = (config or default_path()).absolute()
    if path.exists():
        raise UserError(f"{path} already exists: edit it, or pass --config with another file")
    values = {"node": check_name(node or host_name()), "state_dir": str(default_state_dir(path))}
    template = Template(files("fsm3d").joinpath("fsm3d.example.toml").read_text(encoding="utf-8"))
    path.parent.mkdir(parents=True, exist_ok=True)
    quoted = {key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}
    path.write_text(template.substitute(quoted), encoding="utf-8")
    print(f"Wrote {path}. Describe your sensor in it (`fsm3d devices` helps), then run `fsm3d doctor`.")
