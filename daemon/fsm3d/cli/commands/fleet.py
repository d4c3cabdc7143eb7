from typing import Annotated

import typer
from typer import Option

from fsm3d.cli.options import ConfigOption
from fsm3d.cli.serving import as_a_service

app = typer.Typer()


@app.command()
def fleet(
    test: Annotated[bool, Option("--test", help="Send each recipient a test message, and end.")] = False,
    link: Annotated[bool, Option("--link", help="Print a link that signs in to the page, and end.")] = False,
    config: ConfigOption = None,
) -> None:
    """Show every box on one page, and send their alerts to phones, mail, chat or a webhook."""
    from fsm3d.fleet.service import Fleet
    from fsm3d.service.configuration import load_configuration

    with as_a_service():
        service = Fleet(load_configuration(config))
        if link:
            print(service.access.sign_in_link())
        elif test:
            results = service.test_recipients()
            for name, sent in results.items():
                print(f"{name}: {'sent' if sent else 'failed'}")
            raise typer.Exit(0 if all(results.values()) else 1)
        else:
            service.run()
