"""The state folder's lock, which decides who writes, and the socket inside it."""

import fcntl
import os
import socket
import time
from pathlib import Path

from fsm3.errors import UserError
from fsm3cal.storage.folders import make_folder

SOCKET_FILE = "control.sock"
PATIENCE_S = 60
POLL_S = 0.1


class StateFolder:
    """The lock is on the folder itself, so that it can be taken on a read-only disk too."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            make_folder(path)
            self._descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            remedy = "join the group fsm3d and log in again, or" if isinstance(error, PermissionError) else ""
            raise UserError(
                f"cannot open {path} ({error.strerror}): {remedy} set state_dir to another folder"
            ) from None
        # A socket's path may have 107 bytes at most, and this one is short wherever the folder is.
        self.address = f"/proc/self/fd/{self._descriptor}/{SOCKET_FILE}"

    def close(self) -> None:
        os.close(self._descriptor)

    def try_lock(self) -> bool:
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def dial(self) -> socket.socket | None:
        """A connection to the daemon, if one answers."""
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(self.address)
        except OSError as error:
            connection.close()
            if isinstance(error, PermissionError):
                raise UserError(
                    f"{self.path} is closed to you: join the group fsm3d, and log in again"
                ) from None
            return None
        return connection

    def has_daemon(self) -> bool:
        if connection := self.dial():
            connection.close()
        return connection is not None

    def lock_or_find_daemon(self) -> bool:
        """True with the lock, False if a daemon answers. Waits while one starts, or a command writes."""
        deadline = time.monotonic() + PATIENCE_S
        while not self.try_lock():
            if self.has_daemon():
                return False
            if time.monotonic() > deadline:
                raise UserError(
                    f"another fsm3d process holds {self.path} and does not answer: wait for it, or stop it"
                )
            time.sleep(POLL_S)
        return True
