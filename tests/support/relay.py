"""Stands between a client and Mosquitto, to play a broker that throttles, refuses or explains itself."""

import socket
import threading
from contextlib import suppress

CONNECT, PUBLISH, SUBSCRIBE = 1, 3, 8


class Relay:
    """`answer(kind, body)` sees each packet of the client. The bytes that it returns go back in its place."""

    def __init__(self, broker, answer):
        self._broker = broker
        self._answer = answer
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.connections = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                self.connections += 1
                threading.Thread(target=self._forward, args=[client], daemon=True).start()

    def _forward(self, client):
        upstream = socket.create_connection(("127.0.0.1", self._broker.port))
        threading.Thread(target=_copy, args=[upstream, client], daemon=True).start()
        with client, upstream, client.makefile("rb") as stream, suppress(OSError, IndexError):
            while header := stream.read(2):
                while header[-1] & 128:
                    header += bytes([stream.read(1)[0]])
                body = stream.read(sum((byte & 127) << 7 * place for place, byte in enumerate(header[1:])))
                answer = self._answer(header[0] >> 4, body)
                upstream.sendall(header + body) if answer is None else client.sendall(answer)
            upstream.shutdown(socket.SHUT_RDWR)


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(65_536):
            target.sendall(data)
        target.shutdown(socket.SHUT_RDWR)
