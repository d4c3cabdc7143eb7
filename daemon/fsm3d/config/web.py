"""The `[web]` table."""

from ipaddress import ip_address

from pydantic import Field, model_validator

from fsm3d.config.section import ConfigPath, Section


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class WebSettings(Section):
    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: int = Field(default=8765, ge=0, le=65535, description="The port; 0 takes any free one.")
    token_file: ConfigPath | None = Field(
        default=None, description="A file with the token that opens the page. Needed beyond loopback."
    )
    names: list[str] = Field(
        default=[], description="Host names by which browsers reach the page, besides this machine's own."
    )

    @model_validator(mode="after")
    def _closed_to_strangers(self) -> "WebSettings":
        if self.token_file is None and not is_loopback(self.host):
            raise ValueError(
                f"host {self.host!r} would open the page to the network: set token_file, or use 127.0.0.1"
            )
        if self.token_file is None and self.names:
            raise ValueError("names would open the page to other machines: set token_file")
        return self
