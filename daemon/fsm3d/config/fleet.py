"""The `[fleet]` table."""

from collections.abc import Mapping

from pydantic import Field, StrictBool

from fsm3cal.evidence.types import Severity
from fsm3d.config.section import ConfigPath, Section
from fsm3d.config.text import Name, Tags
from fsm3d.config.web import WebSettings


class RecipientSettings(Section):
    url_file: ConfigPath = Field(description="A file with one Apprise URL, which is usually a secret.")
    severity: Severity = Field(default="warning", description="The least severity that is sent.")
    tags: Tags = Field(default={}, description="Send only the alerts of assets that have all these tags.")
    cleared: StrictBool = Field(default=True, description="Also say when such an alert has cleared.")

    def covers(self, tags: Mapping[str, str]) -> bool:
        return self.tags.items() <= tags.items()


class FleetSettings(WebSettings):
    port: int = Field(default=8766, ge=0, le=65535, description="The port; 0 takes any free one.")
    # Any sooner, and boxes would be blamed before a frozen broker had failed its keep-alive.
    silent_after_s: float = Field(default=60, ge=60, description="A box unheard for this long is an alert.")
    notify: dict[Name, RecipientSettings] = Field(default={})
