import typer

from fsm3d.cli.options import ConfigOption
from fsm3d.cli.serving import as_a_service

app = typer.Typer()


@app.command()
def run(config: ConfigOption = None) -> None:
    """Watch the configured assets until stopped. SIGHUP reloads the configuration."""
    from fsm3d.daemon import Daemon

    with as_a_service():
        Daemon(config).run()
