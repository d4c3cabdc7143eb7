"""The page's token, and the link that signs a browser in with it."""

import secrets
from contextlib import suppress
from pathlib import Path
from typing import Final
from urllib.parse import urlencode

from fsm3.errors import UserError
from fsm3cal.storage.folders import make_folder, share, written_whole
from fsm3d.config.web import WebSettings

SHORTEST_TOKEN: Final = 16
TOKEN_FILE: Final = "page-token"
PORT_FILE: Final = "page-port"


class PageAccess:
    """The token is in the user's `token_file` or else in the state folder, which only operators can read."""

    def __init__(self, settings: WebSettings, state_dir: Path) -> None:
        self._settings = settings
        self._state_dir = state_dir
        self._token_file = settings.token_file or state_dir / TOKEN_FILE

    def token(self) -> str:
        """Read afresh each time, so that a change signs everyone out at once."""
        path = self._token_file
        try:
            token = path.read_text(encoding="utf-8-sig").strip()
        except (OSError, UnicodeDecodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise UserError(f"cannot read the page's token in {path}: {cause}") from None
        if len(token) < SHORTEST_TOKEN or not token.isprintable():
            raise UserError(
                f"{path} must hold the page's token, as one line of at least {SHORTEST_TOKEN} characters: "
                "make one with `openssl rand -hex 16`"
            )
        return token

    def ensure_token(self) -> None:
        if not (self._settings.token_file or self._token_file.exists()):
            with suppress(FileExistsError):
                self._write(TOKEN_FILE, secrets.token_hex(16), replace=False)

    def renew_token(self) -> None:
        if self._settings.token_file:
            raise UserError(f"the token is your own: write a new one into {self._token_file}")
        self._write(TOKEN_FILE, secrets.token_hex(16), replace=True)

    def publish_port(self, port: int) -> None:
        """With `port = 0`, only the daemon knows which one it got."""
        if not self._settings.port:
            self._write(PORT_FILE, str(port), replace=True)

    def sign_in_link(self, address: str | None = None) -> str:
        """`address` is where people reach the page, if not where it listens."""
        self.ensure_token()
        return f"{address or self._settings.url(self._port())}?{urlencode({'token': self.token()})}"

    def _port(self) -> int:
        try:
            return self._settings.port or int((self._state_dir / PORT_FILE).read_text())
        except FileNotFoundError:
            raise UserError("with port = 0 the page has no port until the daemon runs: start it") from None

    def _write(self, name: str, line: str, *, replace: bool) -> None:
        make_folder(self._state_dir)
        with written_whole(self._state_dir / name, replace=replace) as draft:
            draft.write_text(f"{line}\n")
            share(draft, like=self._state_dir)
