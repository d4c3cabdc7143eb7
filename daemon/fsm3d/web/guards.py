"""Who may use the page. Any site that an operator visits can aim their browser at it, even on loopback."""

import hmac
import socket
from ipaddress import ip_address
from pathlib import Path
from typing import Final
from urllib.parse import urlsplit

from flask import Flask, Response, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, Unauthorized

from fsm3.errors import UserError
from fsm3d.config.web import WebSettings, is_loopback

SHORTEST_TOKEN: Final = 16
MAX_REQUEST_BYTES: Final = 16_384

_HEADERS: Final = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard(app: Flask, settings: WebSettings) -> None:
    token = _read_token(settings.token_file) if settings.token_file else None
    own_name = socket.gethostname()
    names = {name.lower() for name in (own_name, f"{own_name}.local", settings.host, *settings.names)}
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES

    @app.before_request
    def admit() -> None:
        # A hostile site can point a name of its own at this address, so only known names pass.
        host = _host_name()
        if not (is_loopback(host) or (token and (host in names or _is_address(host)))):
            raise Forbidden(
                "This host name is not allowed: add it to `names` under [web], with a token_file."
            )
        if request.origin not in (None, f"http://{request.host}", f"https://{request.host}"):
            raise Forbidden("Requests from other sites are refused.")
        if token and not hmac.compare_digest(_offered_token().encode(), token.encode()):
            raise Unauthorized(
                "Give the token as the password, with any user name.",
                www_authenticate=WWWAuthenticate("basic", {"realm": "fsm3d", "charset": "UTF-8"}),
            )

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response


def _read_token(path: Path) -> str:
    try:
        token = path.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise UserError(f"web.token_file: cannot read {path}: {cause}") from None
    if len(token) < SHORTEST_TOKEN or not token.isprintable():
        raise UserError(
            f"web.token_file: {path} must hold one line of at least {SHORTEST_TOKEN} characters: "
            "make one with `openssl rand -hex 16`"
        )
    return token


def _offered_token() -> str:
    """From a browser's password prompt, or as a scraper's bearer token."""
    scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return bearer
    return (request.authorization.password if request.authorization else None) or ""


def _host_name() -> str:
    try:
        return urlsplit(f"//{request.host}").hostname or ""
    except ValueError:
        return ""


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
