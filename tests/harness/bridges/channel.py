"""A bridge's end of its connection to the tests. Arguments: a descriptor, then a config file."""

import sys
import threading
import traceback
from multiprocessing.connection import Connection
from typing import Any


class Channel:
    def __init__(self) -> None:
        self.config_file = sys.argv[2]
        self._connection: Connection[Any, Any] = Connection(int(sys.argv[1]))
        self._sending = threading.Lock()

    def send(self, kind: str, value: Any) -> None:
        with self._sending:
            self._connection.send((kind, value))

    def serve(self, service: object) -> None:
        """Calls the methods of `service` that the tests ask for, until they hang up."""
        while True:
            try:
                method, arguments = self._connection.recv()
            except EOFError:
                return
            try:
                self.send("reply", getattr(service, method)(**arguments))
            except Exception:
                self.send("error", traceback.format_exc())
