"""Gives a command the operations, wherever they run."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, cast

from fsm3.errors import UserError
from fsm3d.config.settings import Settings
from fsm3d.control.folder import StateFolder
from fsm3d.control.wire import find_call
from fsm3d.history.store import Store
from fsm3d.node import NodeState
from fsm3d.operations import Operations

GONE = "the daemon stopped before it answered: see `fsm3d status`"


@contextmanager
def connect(settings: Settings, *, write: bool = False) -> Iterator[Operations]:
    """Through a running daemon, only the four groups of operations are there."""
    with closing(StateFolder(settings.state_dir)) as folder:
        alone = folder.lock_or_find_daemon() if write else not folder.has_daemon()
        if alone:
            yield Operations(NodeState(settings, Store(folder.path, fall_back=False)))
        else:
            yield cast(Operations, _Remote(folder))


class _Remote:
    def __init__(self, folder: StateFolder, *names: str) -> None:
        self._folder = folder
        self._names = names

    def __getattr__(self, name: str) -> "_Remote":
        return _Remote(self._folder, *self._names, name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        name = ".".join(self._names)
        call = find_call(name)
        bound = call.signature.bind(None, *arguments, **keywords)
        bound.apply_defaults()
        items = self._exchange(name, call.arguments.dump_json(bound.args[1:]))
        return items if call.streams else list(items).pop()

    def _exchange(self, name: str, request: bytes) -> Generator[Any, None, None]:
        if not (connection := self._folder.dial()):
            raise UserError(GONE)
        with connection, connection.makefile("rb") as lines:
            with suppress(BrokenPipeError):  # A refusal may come before the request is all sent.
                connection.sendall(b"%s\n%s\n" % (name.encode(), request))
            for line in lines:
                if line == b"end\n":
                    return
                if not line.endswith(b"\n"):
                    break
                kind, _, body = line.partition(b" ")
                if kind == b"error":
                    raise UserError(json.loads(body))
                yield find_call(name).item.validate_json(body)[0]
        raise UserError(GONE)
