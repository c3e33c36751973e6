"""What a device finds on its own loopback: a name server under the test's control, and a master."""

import contextlib
import selectors
import socket
import struct
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

_HEADER_BYTES = 12
_TYPE_A = 1


class Surroundings:
    """Serves the namespace of each device that has `setup` as its own.

    addresses: the name server's IPv4 records. It holds every question until `answer` is called.
    ports:     TCP ports that lead to the same ports of the test's loopback.
    """

    def __init__(self, addresses: Mapping[str, str], ports: Sequence[int] = ()) -> None:
        self.questions = 0
        self._addresses = addresses
        self._held: list[tuple[socket.socket, bytes, Any]] = []
        self._answering = threading.Event()
        self._closing = threading.Event()
        self._resources = contextlib.ExitStack()
        self._selector = self._resources.enter_context(selectors.DefaultSelector())
        address = f"{self._resources.enter_context(tempfile.TemporaryDirectory())}/borrower"
        borrower = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        borrower.bind(address)
        self._watch(borrower, self._borrow)
        lender = Path(__file__).with_name("lend_sockets.py")
        self.setup = [sys.executable, "-IS", str(lender), address, *map(str, ports)]
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        self._resources.close()

    def answer(self) -> None:
        """Answers the questions so far, and all later ones."""
        self._answering.set()

    def _watch(self, source: socket.socket, on_readable: Callable[[socket.socket], None]) -> None:
        self._resources.enter_context(source)
        self._selector.register(source, selectors.EVENT_READ, lambda: on_readable(source))

    def _serve(self) -> None:
        while not self._closing.is_set():
            for key, _ in self._selector.select(timeout=0.05):
                key.data()
            while self._held and self._answering.is_set():
                server, query, asker = self._held.pop(0)
                server.sendto(self._reply(query), asker)

    def _borrow(self, borrower: socket.socket) -> None:
        _, (dns, *listeners), _, _ = socket.recv_fds(borrower, 1, 8)
        self._watch(socket.socket(fileno=dns), self._hold_question)
        for listener in listeners:
            self._watch(socket.socket(fileno=listener), self._connect)

    def _hold_question(self, server: socket.socket) -> None:
        self._held.append((server, *server.recvfrom(512)))
        self.questions += 1

    def _reply(self, query: bytes) -> bytes:
        labels, at = [], _HEADER_BYTES
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode())
            at += 1 + length
        (kind,) = struct.unpack_from("!H", query, at + 1)
        address = self._addresses.get(".".join(labels))
        record = b""
        if address and kind == _TYPE_A:
            record = struct.pack("!HHHIH", 0xC00C, kind, 1, 60, 4) + socket.inet_aton(address)
        flags = 0x8180 if address else 0x8183  # The second is "no such name".
        header = query[:2] + struct.pack("!5H", flags, 1, bool(record), 0, 0)
        return header + query[_HEADER_BYTES : at + 5] + record

    def _connect(self, listener: socket.socket) -> None:
        inside, _ = listener.accept()
        outside = socket.create_connection(listener.getsockname())
        self._watch(inside, lambda source: self._relay(source, outside))
        self._watch(outside, lambda source: self._relay(source, inside))

    def _relay(self, source: socket.socket, destination: socket.socket) -> None:
        with contextlib.suppress(OSError):
            if data := source.recv(1 << 16):
                destination.sendall(data)
                return
            destination.shutdown(socket.SHUT_WR)
        self._selector.unregister(source)
