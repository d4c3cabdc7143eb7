"""The fleet's one page. It only shows: alerts are answered on each box's own page."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Final

from cheroot import wsgi
from flask import Flask, render_template, request
from werkzeug.exceptions import Unauthorized

from fsm3.errors import UserError
from fsm3d.config.fleet import FleetSettings
from fsm3d.fleet.plant import Plant
from fsm3d.fleet.reports import in_words
from fsm3d.web.access import PageAccess
from fsm3d.web.guards import MAX_REQUEST_BYTES, guard

log = logging.getLogger(__name__)

ROWS_PER_PAGE: Final = 100
MOST_SEARCH_WORDS: Final = 10
_THREADS: Final = 16


class FleetPage:
    def __init__(
        self, settings: FleetSettings, access: PageAccess, plant: Plant, problems: Callable[[], list[str]]
    ) -> None:
        self._settings = settings
        self._access = access
        self._plant = plant
        self._problems = problems
        app = Flask(__package__)
        app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
        app.add_template_global(in_words)
        app.add_template_filter(_ago, "ago")
        guard(app, settings, access)
        app.register_error_handler(Unauthorized, _say_how_to_sign_in)
        app.get("/")(self._overview)
        self._server = wsgi.Server(
            (settings.host, settings.port), app, _THREADS, "fsm3d", request_queue_size=64, shutdown_timeout=1
        )
        self._server.max_request_header_size = self._server.max_request_body_size = MAX_REQUEST_BYTES
        self._thread = threading.Thread(target=self._server.serve, name="web", daemon=True)

    def start(self) -> None:
        self._access.ensure_token()
        self._access.token()  # A mistake in the user's file is named now, and not at the first sign-in.
        try:
            self._server.prepare()
        except OSError as error:
            raise UserError(
                f"fleet: cannot listen: set another host or port under [fleet] ({error})"
            ) from None
        port = self._server.bind_addr[1]
        self._access.publish_port(port)
        self._thread.start()
        log.info("the fleet's page is at %s", self._settings.url(port))

    def stop(self) -> None:
        self._server.stop()
        self._thread.join()

    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def _overview(self) -> str:
        now, search = time.monotonic(), request.args.get("q", "")
        boxes, assets = self._plant.ranked(now)
        counts = Counter(row.concern for row in assets)
        silent = [row for row in boxes if row.silent]
        if words := search.casefold().split()[:MOST_SEARCH_WORDS]:
            assets = [row for row in assets if all(map(row.words.__contains__, words))]
            nodes = {row.node for row in assets}
            boxes = [row for row in boxes if row.node in nodes]
        last_page = max(1, math.ceil(len(assets) / ROWS_PER_PAGE))
        page = min(max(1, request.args.get("page", 1, int)), last_page)
        return render_template(
            "fleet.html",
            now=now,
            search=search,
            problems=self._problems(),
            counts=sorted(counts.items()),
            silent=silent,
            boxes=boxes,
            found=len(assets),
            rows=assets[(page - 1) * ROWS_PER_PAGE : page * ROWS_PER_PAGE],
            page=page,
            last_page=last_page,
        )


def _say_how_to_sign_in(error: Unauthorized) -> Unauthorized:
    error.description = "Sign in first: run `fsm3d fleet --link`, and open the link that it prints."
    return error


def _ago(seconds: float) -> str:
    if seconds == math.inf:
        return "before the fleet started"
    unit, size = next(
        (each for each in (("days", 86400), ("h", 3600), ("min", 60)) if seconds >= 2 * each[1]), ("s", 1)
    )
    return f"{seconds / size:.0f} {unit} ago"
