"""Finds and reads the configuration file, and says in one line what is wrong with it."""

import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import platformdirs
import tomli
from pydantic import ValidationError

from fsm3.errors import UserError
from fsm3d.config.settings import Settings

SYSTEM_CONFIG = Path("/etc/fsm3d/fsm3d.toml")
SYSTEM_STATE = Path("/var/lib/fsm3d")
MAX_CONFIG_BYTES = 1_000_000


def default_path() -> Path:
    """The service's file where there is one, so that operators reach the daemon; else the user's own."""
    if os.geteuid() == 0 or SYSTEM_CONFIG.parent.exists():
        return SYSTEM_CONFIG
    return platformdirs.user_config_path("fsm3d") / SYSTEM_CONFIG.name


def default_state_dir(config: Path) -> Path:
    return SYSTEM_STATE if config.parent == SYSTEM_CONFIG.parent else platformdirs.user_state_path("fsm3d")


def load_settings(path: Path | None) -> Settings:
    path = (path or default_path()).absolute()
    table = {"state_dir": default_state_dir(path)} | _read(path)
    try:
        return Settings.model_validate(table, context={"folder": path.parent})
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is what to show.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise UserError(f"{path}: {_describe(first, table)}") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise UserError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes: is it the configuration file?")
        return tomli.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise UserError(f"{path} does not exist: run `fsm3d init`, or pass --config") from None
    except PermissionError:
        raise UserError(f"{path} is closed to you: join the group fsm3d, and log in again") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomli.TOMLDecodeError as error:
        raise UserError(f'{path}: {error}: write each setting as key = "text" or key = 1.5') from None


def _describe(error: Mapping[str, Any], table: dict[str, Any]) -> str:
    """Name the key and the remedy. Values of unknown keys are never shown: one may be a password."""
    path = _written_path(error["loc"], table)
    key = ".".join(part if part.isprintable() else repr(part) for part in path)
    message = error["msg"].removeprefix("Value error, ")
    match error["type"]:
        case "extra_forbidden":
            close = difflib.get_close_matches(path[-1].lower(), _known_keys() - {path[-1]}, n=1)
            remedy = f"did you mean {close[0]}?" if close else "remove it, or move it to its own table"
            return f"unknown key {key}: {remedy}"
        case "missing":
            return f"{key} is missing: add it"
        case "union_tag_not_found":
            return f'{key}.kind is missing: add one, such as kind = "serial"'
        case "union_tag_invalid":
            return f"{key}.kind is {error['ctx']['tag']!r}: use one of {error['ctx']['expected_tags']}"
        case "value_error":
            return f"{key}: {message}" if key else message
    return f"{key} is {error['input']!r:.60}: {message.replace('Input should', 'it should', 1)}"


def _written_path(location: tuple[int | str, ...], table: Any) -> list[str]:
    """Leave out the steps that pydantic adds for a union's tag or a table's key."""
    path = []
    for depth, part in enumerate(location, start=1):
        if isinstance(table, dict) and part in table:
            table = table[part]
        elif part == "[key]" or depth < len(location) or not isinstance(table, dict):
            continue
        elif part == table.get("kind"):
            break
        path.append(str(part))
    return path


def _known_keys() -> set[str]:
    schema = Settings.model_json_schema()
    return {key for section in (schema, *schema["$defs"].values()) for key in section.get("properties", ())}
