"""The socket to the agent. Tasks and questions nest, and any thread may ask."""

from __future__ import annotations

import faulthandler
import os
import signal
import threading
from typing import Any, Callable

from .errors import from_agent
from .packing import pack, unpack

MARKER = b"\xc1"


class Closed(SystemExit):
    """The job is over."""


class Channel:
    def __init__(self) -> None:
        self.socket = -1
        #: Takes a task, and gives the packed message that ends it.
        self.perform: Callable[..., bytearray] = bytearray
        # Held from a question to its answer, but not while a task runs.
        self.turn = threading.Condition(threading.Lock())
        self.tasks: list[object] = []

    def serve(self, perform: Callable[..., bytearray]) -> None:
        """Takes the socket out of the code's reach, and performs tasks until the job ends."""
        self.socket, self.perform = os.dup(0), perform
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(1, 2)
        faulthandler.enable(self.socket)
        faulthandler.register(signal.SIGUSR2, self.socket, chain=True)
        os.register_at_fork(after_in_child=self._leave)
        with self.turn:
            self._await_answer()

    def ask(self, *question: Any) -> Any:
        if self.socket < 0:
            raise RuntimeError("a forked process cannot reach the agent; use a thread")
        packed = pack(question)
        with self.turn:
            self._send(packed)
            verb, *rest = self._await_answer()
        if verb == "error":
            raise from_agent(*rest)
        return rest[0]

    def _leave(self) -> None:
        if self.socket >= 0:
            faulthandler.disable()
            faulthandler.unregister(signal.SIGUSR2)
            os.close(self.socket)
            self.socket = -1

    def _await_answer(self) -> Any:
        while True:
            message = unpack(self._read(int.from_bytes(self._read(4), "big")))
            if message[0] != "task":
                return message
            self._send(self._run(message))

    def _run(self, task: list[Any]) -> bytearray:
        self.tasks.append(task)
        self.turn.release()
        try:
            ending = self.perform(*task[1:])
        finally:
            self.turn.acquire()
        # Another thread's question may have brought a task that must end first.
        self.turn.wait_for(lambda: self.tasks[-1] is task)
        self.tasks.pop()
        self.turn.notify_all()
        return ending

    def _send(self, body: bytearray) -> None:
        rest = memoryview(MARKER + len(body).to_bytes(4, "big") + body)
        try:
            while rest:
                rest = rest[os.write(self.socket, rest) :]
        except OSError:
            raise Closed from None

    def _read(self, length: int) -> bytes:
        chunks = []
        while length:
            try:
                chunk = os.read(self.socket, min(length, 1 << 20))
            except ConnectionError:
                chunk = b""
            if not chunk:
                raise Closed
            chunks.append(chunk)
            length -= len(chunk)
        return b"".join(chunks)


channel = Channel()
ask = channel.ask
