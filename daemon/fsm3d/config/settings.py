"""The configuration's keys. Each field describes itself, and a misspelt key is an error."""

import socket
from pathlib import Path
from typing import Annotated, Any, Literal, get_args
from urllib.parse import quote

from pydantic import Field, StrictBool, model_validator

from fsm3.errors import UserError
from fsm3cal.evidence.machine import Machine
from fsm3cal.signal.recording import MAX_CHANNELS
from fsm3d.config.fleet import FleetSettings
from fsm3d.config.inputs import InputName, InputSettings, QuantitySettings, RunningSettings, SpeedSettings
from fsm3d.config.section import ConfigPath, Section
from fsm3d.config.sources import SourceSettings
from fsm3d.config.text import LinkBase, SparkplugId, Tags, TopicPrefix
from fsm3d.config.text import Name as Name
from fsm3d.config.web import WebSettings, is_loopback

WEEK_S = 7 * 86400
# Each holds files open, and the serial and MQTT libraries fail beyond descriptor 1,023.
MAX_ASSETS = 512
MAX_SOURCES = 64
NO_ASSET = 'no asset is defined: add a table such as [assets.gearbox] with source = "daq"'

Verb = Literal["enroll", "ack", "shelve", "clear", "false_alarm", "name", "rebaseline"]


def host_name() -> str:
    return socket.gethostname().split(".")[0]


class MqttSettings(Section):
    host: str = Field(default="127.0.0.1", min_length=1, description="The broker.")
    port: int | None = Field(default=None, ge=1, le=65535, description="1883, or 8883 with TLS.")
    protocol: Literal["auto", "5", "3.1.1", 5] = Field(
        default="auto", description="auto is 5, or 3.1.1 if the broker speaks nothing newer."
    )
    prefix: TopicPrefix = Field(
        default="fsm3d", description="What every topic starts with, such as plant7/vibration."
    )
    username: str | None = Field(default=None, description="The login name.")
    password_file: ConfigPath | None = Field(default=None, description="A file that holds the password.")
    tls: StrictBool = Field(default=False, description="Encrypt. Setting any file below turns it on.")
    ca_file: ConfigPath | None = Field(default=None, description="The authority, if not a public one.")
    cert_file: ConfigPath | None = Field(default=None, description="A client certificate.")
    key_file: ConfigPath | None = Field(default=None, description="Its key, if in a file of its own.")
    commands: list[Verb] = Field(default=[], description="The commands to obey.")
    home_assistant: StrictBool = Field(default=False, description="Announce the assets to Home Assistant.")

    @model_validator(mode="after")
    def _complete(self) -> "MqttSettings":
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs a cert_file")
        return self

    @property
    def encrypted(self) -> bool:
        return bool(self.tls or self.ca_file or self.cert_file)

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.encrypted else 1883)


class SparkplugSettings(Section):
    group: SparkplugId = Field(default="fsm3d", description="The group id, such as the site or the area.")
    edge_node: SparkplugId | None = Field(default=None, description="The edge node id. By default `node`.")


class AssetSettings(Section):
    source: str = Field(description="The name of a source.")
    channels: list[Annotated[int, Field(ge=0, lt=MAX_CHANNELS)]] | None = Field(
        default=None, min_length=1, description="The source's channels to use, from 0. By default all."
    )
    raise_after_s: float = Field(default=5, gt=0, le=3600, description="Abnormal time that raises an alert.")
    clear_after_s: float = Field(default=30, gt=0, description="Healthy running that clears it.")
    no_data_after_s: float = Field(default=5, ge=2, description="Silence that raises a sensor alert.")
    max_off_s: float = Field(default=WEEK_S, gt=0, description="A stop this long raises an advisory.")
    running: RunningSettings | None = Field(default=None, description="What says that the machine runs.")
    speed: SpeedSettings | None = Field(default=None, description="What gives the first shaft's rpm.")
    load: QuantitySettings | None = Field(default=None, description="What gives the load, in any unit.")
    machine: Machine = Field(default_factory=Machine, description="What is known of the machine.")
    tags: Tags = Field(default={}, description="Your own names and values, which go into each alert.")

    @model_validator(mode="before")
    @classmethod
    def _hands_channel_names_to_the_machine(cls, table: Any) -> Any:
        """They may stand beside `channels`, where people look for them."""
        if not (isinstance(table, dict) and "channel_names" in table):
            return table
        table = dict(table)
        names, machine = table.pop("channel_names"), table.get("machine", {})
        if not isinstance(machine, dict) or "channel_names" in machine:
            raise ValueError("give channel_names once: here, or in a table `machine`")
        return table | {"machine": machine | {"channel_names": names}}

    @model_validator(mode="after")
    def _keeps_inputs_apart(self) -> "AssetSettings":
        for name in ("speed", "load"):
            if (each := self.inputs.get(name)) and each.channel in (self.channels or ()):
                raise ValueError(f"channel {each.channel} gives the {name}: take it out of channels")
        return self

    @property
    def inputs(self) -> dict[InputName, InputSettings]:
        return {name: each for name in get_args(InputName) if (each := getattr(self, name))}


class Settings(Section):
    node: Name = Field(default_factory=host_name, description="This box's name in topics.")
    state_dir: ConfigPath = Field(description="The folder for banks and history.")
    device: Literal["auto", "cpu", "cuda"] = Field(default="auto", description="Where the network runs.")
    model: ConfigPath | None = Field(default=None, description="Weights made by `fsm3d train`.")
    capture_budget_mb: float = Field(default=500, ge=0, description="Disk for the signal behind alerts.")
    page_url: LinkBase | None = Field(
        default=None, description="Where people reach the page, for the link in each alert."
    )
    mqtt: MqttSettings | None = None
    sparkplug: SparkplugSettings | None = None
    web: WebSettings | None = None
    fleet: FleetSettings | None = None
    sources: dict[Name, SourceSettings] = Field(default_factory=dict)
    assets: dict[Name, AssetSettings] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _fits_one_process(self) -> "Settings":
        if len(self.assets) > MAX_ASSETS or len(self.sources) > MAX_SOURCES:
            raise ValueError(
                f"one daemon takes at most {MAX_ASSETS} assets and {MAX_SOURCES} sources: "
                "run another for the rest, with its own node and state_dir"
            )
        return self

    @model_validator(mode="after")
    def _assets_are_connected(self) -> "Settings":
        if not (self.assets or self.fleet):
            raise ValueError(f"{NO_ASSET}, or [fleet] for `fsm3d fleet`")
        for name, asset in self.assets.items():
            if asset.source not in self.sources:
                raise ValueError(
                    f"assets.{name}.source: there is no source {asset.source!r}: add [sources.{asset.source}]"
                    + (f", or use {' or '.join(self.sources)}" if self.sources else "")
                )
            for key, each in asset.inputs.items():
                if each.topic and not self.mqtt:
                    raise ValueError(f"assets.{name}.{key}.topic needs a broker: add [mqtt]")
        return self

    @model_validator(mode="after")
    def _has_the_broker_it_needs(self) -> "Settings":
        if self.sparkplug and not self.mqtt:
            raise ValueError("[sparkplug] needs a broker: add [mqtt]")
        return self

    def pick_asset(self, name: str | None) -> str:
        """The asset that a command means. With only one, it need not be named."""
        if not self.assets:
            raise UserError(NO_ASSET)
        if name is None and len(self.assets) == 1:
            return next(iter(self.assets))
        if name is None or name not in self.assets:
            problem = "there are several assets" if name is None else f"there is no asset {name!r}"
            raise UserError(f"{problem}: pass --asset with one of {', '.join(self.assets)}")
        return name

    def page_link(self) -> str | None:
        """The page's address, with no final slash. None if those who get the alerts could not use it."""
        if self.page_url:
            return str(self.page_url).rstrip("/")
        web = self.web
        # From another machine, a link to loopback would lead to that machine's page.
        if (
            not web
            or not web.port
            or (is_loopback(web.host) and self.mqtt and not is_loopback(self.mqtt.host))
        ):
            return None
        return web.url(web.port).rstrip("/")

    def asset_link(self, name: str) -> str | None:
        page = self.page_link()
        return page and f"{page}/assets/{quote(name)}"

    def asset_folder(self, name: str) -> Path:
        return self.state_dir / "assets" / name
