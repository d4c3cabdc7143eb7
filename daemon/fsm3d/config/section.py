"""What every section of the configuration is built from."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder = info.context["folder"] if info.context else Path()
    return folder / path.expanduser()


ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
"""A relative path starts at the configuration file, so the service and its operators mean the same file."""
