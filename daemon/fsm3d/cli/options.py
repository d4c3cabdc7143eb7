"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

ConfigOption = Annotated[
    Path | None, Option("--config", envvar="FSM3D_CONFIG", metavar="FILE", help="The configuration file.")
]
AssetOption = Annotated[
    str | None, Option("--asset", metavar="NAME", help="The asset, if there are several.")
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]
YesOption = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]
RateOption = Annotated[float | None, Option("--rate", metavar="HZ", help="The rate, if the file has none.")]
UnitOption = Annotated[
    str | None,
    Option("--unit", help="What a sample stands for: g, m/s2, 500g, or a sensitivity such as 100mV/g."),
]
ChannelOption = Annotated[
    list[str] | None,
    Option("--channel", help="A channel of the file: its name, its number from 0, or all. Repeatable."),
]
SpeedOption = Annotated[
    float | None, Option("--speed", metavar="RPM", help="The shaft's speed during the recording, within 3%.")
]
LoadOption = Annotated[
    float | None,
    Option("--load", metavar="N", help="The load during the recording, in the asset's own unit."),
]
