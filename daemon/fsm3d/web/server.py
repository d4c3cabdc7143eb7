"""Serves the page from a thread of the daemon."""

import logging
import threading
from typing import Final

from cheroot import wsgi
from flask import Flask, Response, jsonify, request
from pydantic import ValidationError
from werkzeug.exceptions import BadRequest, HTTPException, NotFound

from fsm3.errors import UserError
from fsm3d.config.web import WebSettings
from fsm3d.operations import Operations
from fsm3d.web.access import PageAccess
from fsm3d.web.actions import Actions
from fsm3d.web.guards import MAX_REQUEST_BYTES, guard
from fsm3d.web.live_enrolments import LiveEnrolments
from fsm3d.web.pages import Pages
from fsm3d.web.rendering import render

log = logging.getLogger(__name__)

_THREADS: Final = 16
"""Browsers open connections ahead of need, and each holds a thread until it is used or times out."""


class WebServer:
    def __init__(self, settings: WebSettings, operations: Operations) -> None:
        self._settings = settings
        self._stopping = threading.Event()
        self._access = PageAccess(settings, operations.node.settings.state_dir)
        if settings.token_file:
            self._access.token()  # A mistake in the user's file is named now, and not at the first sign-in.
        app, enrolments = Flask(__package__), LiveEnrolments(operations, self._stopping)
        guard(app, settings, self._access)
        Pages(operations, enrolments).route(app)
        Actions(operations, enrolments).route(app)
        app.register_error_handler(HTTPException, _refuse)
        app.register_error_handler(UserError, _refuse_user_error)
        app.register_error_handler(ValidationError, _refuse_field)
        self._server = wsgi.Server(
            (settings.host, settings.port), app, _THREADS, "fsm3d", request_queue_size=64, shutdown_timeout=1
        )
        self._server.max_request_header_size = self._server.max_request_body_size = MAX_REQUEST_BYTES
        self._thread = threading.Thread(target=self._server.serve, name="web", daemon=True)

    @property
    def url(self) -> str:
        return self._settings.url(self._server.bind_addr[1])

    def start(self) -> None:
        try:
            self._server.prepare()
        except OSError as error:
            raise UserError(
                f"web: cannot listen on {self._settings.host} port {self._settings.port}: "
                f"set another host or port under [web] ({error})"
            ) from None
        try:
            self._access.ensure_token()
            self._access.publish_port(self._server.bind_addr[1])
        except OSError as error:
            log.error("`fsm3d page` may not sign anyone in until the disk can be written: %s", error)
        self._thread.start()
        log.info("the page is at %s and `fsm3d page` prints a link that signs in", self.url)

    def stop(self) -> None:
        self._stopping.set()
        self._server.stop()
        self._thread.join()

    def is_alive(self) -> bool:
        return self._thread.is_alive()


def _refuse(error: HTTPException) -> Response:
    """A script gets the reason as JSON, and a person as a page."""
    if request.accept_mimetypes.best_match(["application/json", "text/html"]) == "text/html":
        response = Response(render("refused.html", error=error))
    else:
        response = jsonify(message=error.description)
    response.status_code = error.code or 500
    response.headers.extend((name, value) for name, value in error.get_headers() if name != "Content-Type")
    return response


def _refuse_user_error(error: UserError) -> Response:
    return _refuse((BadRequest if request.method == "POST" else NotFound)(str(error)))


def _refuse_field(error: ValidationError) -> Response:
    first = error.errors()[0]
    return _refuse(BadRequest(f"{'.'.join(map(str, first['loc'])) or 'the request'}: {first['msg']}"))
