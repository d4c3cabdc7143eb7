"""The one failure after which systemd does not start a service again."""

from pathlib import Path

from fsm3.errors import UserError
from fsm3d.config.loading import load_settings
from fsm3d.config.settings import Settings


class ConfigurationError(UserError):
    """The file itself is wrong. An address, a GPU or a disk may yet come up, but no restart mends this."""


def load_configuration(path: Path | None) -> Settings:
    try:
        return load_settings(path)
    except UserError as error:
        raise ConfigurationError(error) from None
