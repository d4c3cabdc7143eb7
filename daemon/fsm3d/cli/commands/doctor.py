from dataclasses import asdict

import typer

from fsm3d.cli.options import AssetOption, ConfigOption, JsonOption
from fsm3d.cli.output import print_json

app = typer.Typer()


@app.command()
def doctor(asset: AssetOption = None, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Check the configuration, permissions, signal, rate, speed, load, bank, broker, clock and GPU."""
    from fsm3d.commissioning.checks import examine

    checks = []
    for check in examine(config, asset):
        checks.append(check)
        if not as_json:
            subject = f"{check.name} of {check.asset}" if check.asset else check.name
            print(f"{check.result:8}{subject}: {check.detail}", flush=True)
    passed = all(check.result != "failed" for check in checks)
    if as_json:
        print_json({"ok": passed, "checks": list(map(asdict, checks))})
    if not passed:
        raise typer.Exit(1)
