"""Tells systemd how the daemon is doing. Outside systemd it does nothing."""

import os
import socket
from contextlib import suppress


def notify(*fields: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with (
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as sender,
            suppress(OSError),
        ):
            sender.sendto("\n".join(fields).encode(), address.replace("@", "\0", address.startswith("@")))
