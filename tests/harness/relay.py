"""A middlebox on loopback: it forwards one port, and can stall, throttle or forge."""

import contextlib
import math
import socket
import threading
import time

from harness.ports import free_port


class Relay:
    def __init__(self, target_port: int, bytes_per_second: int | None = None) -> None:
        self.port = free_port()
        #: While set, it hangs up on every new connection.
        self.refusing = False
        #: The bytes that it has forwarded, both ways.
        self.carried = 0
        #: It hangs up on a client that has sent more bytes than this.
        self.upload_limit = math.inf
        self._target = ("127.0.0.1", target_port)
        self._rate = bytes_per_second
        self._clients: list[socket.socket] = []
        self._servers: list[socket.socket] = []
        self._forgotten: set[socket.socket] = set()
        self._listener = socket.create_server(("127.0.0.1", self.port))
        if bytes_per_second:
            # Or the kernel would acknowledge a whole upload long before it has been carried.
            self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8192)
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def connections(self) -> int:
        """How many it has accepted in all."""
        return len(self._clients)

    def forget(self) -> None:
        """Goes on acknowledging what the present connections send, and forwards none of it."""
        self._forgotten.update(self._clients, self._servers)

    def lose_replies(self) -> None:
        """As `forget`, but the server still gets what the clients send."""
        self._forgotten.update(self._servers)

    def inject(self, data: bytes) -> None:
        """Sends bytes to the latest client, as if from the server."""
        self._clients[-1].sendall(data)

    def cut(self) -> None:
        for connection in self._clients + self._servers:
            _hang_up(connection)

    def close(self) -> None:
        for each in [self._listener, *self._clients, *self._servers]:
            _hang_up(each)
            each.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                if self.refusing:
                    client.close()
                    continue
                try:
                    server = socket.create_connection(self._target)
                except ConnectionRefusedError:
                    client.close()
                    continue
                self._clients.append(client)
                self._servers.append(server)
                for ends in [(client, server), (server, client)]:
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source: socket.socket, sink: socket.socket) -> None:
        left = self.upload_limit if source in self._clients else math.inf
        with contextlib.suppress(OSError):
            while data := source.recv(4096):
                if (left := left - len(data)) < 0:
                    _hang_up(source)
                    break
                if source not in self._forgotten:
                    sink.sendall(data)
                    self.carried += len(data)
                if self._rate:
                    time.sleep(len(data) / self._rate)
        if source not in self._forgotten:
            _hang_up(sink)


class Way:
    """A relay for each of a master's two ports."""

    def __init__(self, port: int, publish_port: int, bytes_per_second: int | None = None) -> None:
        self.requests = Relay(port, bytes_per_second)
        self.publishes = Relay(publish_port)
        #: What sends a minion this way.
        self.options = {"master_port": self.requests.port, "publish_port": self.publishes.port}

    def cut(self) -> None:
        """Ends the connections, and refuses new ones."""
        for relay in (self.requests, self.publishes):
            relay.refusing = True
            relay.cut()

    def mend(self) -> None:
        self.requests.refusing = self.publishes.refusing = False

    def close(self) -> None:
        self.requests.close()
        self.publishes.close()


def _hang_up(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
