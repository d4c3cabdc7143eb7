from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fsm3.errors import UserError
from fsm3d.cli.options import AssetOption, ConfigOption, JsonOption
from fsm3d.cli.output import print_json
from fsm3d.cli.session import operations, settings_of

app = typer.Typer()


@app.command()
def report(
    alert_id: Annotated[
        str | None, Argument(metavar="[ID]", help="An alert. Without one, the report is of the asset.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="By default, a name in this folder.")
    ] = None,
    asset: AssetOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Write one self-contained HTML file about an alert or an asset, for a work order."""
    if output and output.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{output} is no name for a report: end it with .html")
    if output and not output.parent.is_dir():
        raise UserError(f"there is no folder {output.parent}: make it first")
    settings = settings_of(config)

    from fsm3d.web.report import alert_report, asset_report

    with operations(settings) as ops:
        made = alert_report(ops, settings, alert_id) if alert_id else asset_report(ops, settings, asset)
    path = output or Path(made.file_name)
    path.write_text(made.html, encoding="utf-8")
    if as_json:
        print_json({"path": str(path)})
    else:
        print(f"Wrote {path}.")
