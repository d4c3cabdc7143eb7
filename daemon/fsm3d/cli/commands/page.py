from typing import Annotated

import typer

from fsm3.errors import UserError
from fsm3d.cli.options import ConfigOption, JsonOption
from fsm3d.cli.output import print_json, warn
from fsm3d.cli.session import daemon_runs, settings_of

app = typer.Typer()


@app.command()
def page(
    new_token: Annotated[
        bool, typer.Option("--new-token", help="Change the token first, which signs everyone out.")
    ] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Print a link that opens the page and signs you in."""
    from fsm3d.web.access import PageAccess

    settings = settings_of(config)
    if settings.web is None:
        raise UserError("the page is off: add a line with [web] to the configuration, and reload the daemon")
    running = daemon_runs(settings)
    access = PageAccess(settings.web, settings.state_dir)
    if new_token:
        access.renew_token()
    link = access.sign_in_link(str(settings.page_url) if settings.page_url else None)
    print_json({"url": link}) if as_json else print(link)
    if not running:
        warn("the daemon is not running, so the link opens nothing yet")
