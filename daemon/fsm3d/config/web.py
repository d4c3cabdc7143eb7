"""The `[web]` table."""

import socket
from ipaddress import ip_address

from pydantic import Field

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
        default=None, description="A file with a token of your own. By default the daemon makes one."
    )
    names: list[str] = Field(
        default=[], description="Host names by which browsers reach the page, besides this machine's own."
    )

    @property
    def token_to_read(self) -> bool:
        """A change always needs the token. Looking needs none on loopback, unless `token_file` is set."""
        return bool(self.token_file or self.names) or not is_loopback(self.host)

    def url(self, port: int) -> str:
        """Where a browser finds the page, once it listens on this port."""
        host = self.host
        if host in ("0.0.0.0", "::", ""):
            host = next(iter(self.names), socket.gethostname())
        return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
