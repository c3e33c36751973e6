"""Counts a minion's requests on their way to the master."""

import contextlib
import socket

from harness.relay import Relay

_GREETING = 64
_MORE, _LONG, _COMMAND = 1, 2, 4


def count_messages(stream: bytes | bytearray) -> int:
    """In one direction of a ZeroMQ connection, without its handshake and heartbeats."""
    count, at = 0, _GREETING
    while at < len(stream):
        flags = stream[at]
        body = at + (9 if flags & _LONG else 2)
        at = body + int.from_bytes(stream[at + 1 : body], "big")
        count += not flags & (_MORE | _COMMAND)
    return count


class CountingRelay(Relay):
    def __init__(self, target_port: int) -> None:
        self._uploads: list[bytearray] = []
        super().__init__(target_port)

    @property
    def requests(self) -> int:
        return sum(map(count_messages, self._uploads))

    def _copy(self, source: socket.socket, sink: socket.socket) -> None:
        seen = bytearray()
        if source in self._clients:
            self._uploads.append(seen)
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 20):
                seen += data
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
