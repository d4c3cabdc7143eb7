"""Offers the operations on a Unix socket that only the state folder's group can reach."""

import json
import logging
import socketserver
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from operator import attrgetter
from pathlib import Path

from pydantic import ValidationError

from fsm3.errors import UserError
from fsm3cal.storage.folders import share
from fsm3d.control.folder import SOCKET_FILE, StateFolder
from fsm3d.control.wire import MAX_REQUEST_BYTES, find_call
from fsm3d.operations import Operations

log = logging.getLogger(__name__)

MAX_NAME_BYTES = 100
CLIENT_TIMEOUT_S = 60


class ControlServer(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, folder: StateFolder, operations: Operations) -> None:
        self.operations = operations
        self._socket_file = folder.path / SOCKET_FILE
        Path(folder.address).unlink(missing_ok=True)  # Left by a crash: we hold the lock.
        super().__init__(folder.address, _Handler)
        share(self._socket_file, like=folder.path)
        self._thread = threading.Thread(target=self.serve_forever, name="control", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        with suppress(OSError):
            self._socket_file.unlink()
        self.shutdown()
        self.server_close()

    def is_alive(self) -> bool:
        return self._thread.is_alive()


class _Handler(socketserver.StreamRequestHandler):
    server: ControlServer
    timeout = CLIENT_TIMEOUT_S

    def handle(self) -> None:
        with suppress(ConnectionError, TimeoutError), closing(self._answer()) as lines:
            for line in lines:
                self.wfile.write(line + b"\n")

    def _answer(self) -> Generator[bytes, None, None]:
        try:
            if name := self.rfile.readline(MAX_NAME_BYTES).decode(errors="replace").strip():
                yield from self._call(name)
                yield b"end"
        except Exception as error:
            if not isinstance(error, UserError | OSError):
                log.exception("an operation failed")
            yield b"error " + json.dumps(str(error)).encode()

    def _call(self, name: str) -> Iterator[bytes]:
        try:
            call = find_call(name)
            arguments = call.arguments.validate_json(self.rfile.readline(MAX_REQUEST_BYTES))
        except (LookupError, ValidationError):
            raise UserError(
                f"the daemon cannot read this request, or it is over {MAX_REQUEST_BYTES >> 20} MB: "
                "if fsm3d was upgraded, restart the daemon"
            ) from None
        result = attrgetter(name)(self.server.operations)(*arguments)
        for item in result if call.streams else [result]:
            yield b"item " + call.item.dump_json((item,))
