"""Who may use the page. Any site that an operator visits can aim their browser at it, even on loopback."""

import hmac
import socket
from ipaddress import ip_address
from typing import Final
from urllib.parse import urlsplit

from flask import Flask, g, redirect, request
from werkzeug import Response
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, Unauthorized

from fsm3.errors import UserError
from fsm3d.config.web import WebSettings, is_loopback
from fsm3d.web.access import PageAccess

MAX_REQUEST_BYTES: Final = 16_384
SIGNED_IN_FOR_S: Final = 30 * 86400
HOW_TO_SIGN_IN: Final = "run `fsm3d page` on the box, and open the link that it prints"

_HEADERS: Final = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard(app: Flask, settings: WebSettings, access: PageAccess) -> None:
    own_name = socket.gethostname()
    names = {name.lower() for name in (own_name, f"{own_name}.local", settings.host, *settings.names)}
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES

    @app.before_request
    def admit() -> Response | None:
        # A hostile site can point a name of its own at this address, so only known names pass.
        host = _host_name()
        if not (is_loopback(host) or (settings.token_to_read and (host in names or _is_address(host)))):
            raise Forbidden("This host name is not allowed: add it to `names` under [web].")
        if request.origin not in (None, f"http://{request.host}", f"https://{request.host}"):
            raise Forbidden("Requests from other sites are refused.")
        token = _current_token(access)
        if request.path == "/" and "token" in request.args:
            return _sign_in(token)
        g.signed_in = token is not None and (
            _same(_offered_token(), token) or _same(request.cookies.get(_cookie_name(), ""), _cookie(token))
        )
        if not g.signed_in and (settings.token_to_read or request.method not in ("GET", "HEAD")):
            raise _ask_to_sign_in()
        return None

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response


def _current_token(access: PageAccess) -> str | None:
    """While there is none to read, nobody is signed in."""
    try:
        return access.token()
    except UserError:
        return None


def _sign_in(token: str | None) -> Response:
    """The redirect takes the token out of the address bar."""
    if token is None or not _same(request.args["token"], token):
        raise Unauthorized(f"This link is out of date: {HOW_TO_SIGN_IN}.", None, WWWAuthenticate("bearer"))
    response = redirect("/", 303)
    response.set_cookie(_cookie_name(), _cookie(token), SIGNED_IN_FOR_S, httponly=True, samesite="Lax")
    return response


def _ask_to_sign_in() -> Unauthorized:
    again = _cookie_name() in request.cookies or "Authorization" in request.headers
    demand = "The token is wrong or has changed, so sign in again" if again else "Sign in first"
    # A basic challenge opens the browser's password prompt, which must not pop up at each refresh.
    scheme = "bearer" if "X-Requested-With" in request.headers else "basic"
    challenge = WWWAuthenticate(scheme, {"realm": "fsm3d", "charset": "UTF-8"})
    return Unauthorized(f"{demand}: {HOW_TO_SIGN_IN}.", www_authenticate=challenge)


def _same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(), secret.encode())


def _cookie_name() -> str:
    """Browsers share cookies between ports, and tunnels to several boxes differ in nothing else."""
    port = request.host.rpartition(":")[2]
    return f"fsm3d-{port}" if port.isdecimal() else "fsm3d"


def _cookie(token: str) -> str:
    return hmac.new(token.encode(), b"signed in", "sha256").hexdigest()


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
