"""A web server on loopback, which is also a proxy for itself."""

import contextlib
import json
import socket
import ssl
import subprocess
import threading
from collections.abc import Callable
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from harness import DEADLINE

BODY = b"0123456789" * 20_000
ETAG = '"first"'


def make_certificates(folder: Path) -> None:
    """Writes `ca.pem`, and `server.pem` with `server.key` for 127.0.0.1."""

    def make(name: str, *more: str) -> None:
        key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        words = f"openssl req -x509 {key} -subj /CN={name} -keyout {name}.key -out {name}.pem"
        subprocess.run([*words.split(), *more], cwd=folder, check=True, capture_output=True)

    make("ca")
    extensions = ("-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE")
    make("server", "-CA", "ca.pem", "-CAkey", "ca.key", *extensions)


class Server(ThreadingHTTPServer):
    def __init__(self, certificates: Path | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests: list[tuple[str, Message]] = []
        self.url = f"{'https' if certificates else 'http'}://127.0.0.1:{self.server_port}"
        if certificates:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificates / "server.pem", certificates / "server.key")
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    timeout = DEADLINE
    server: Server

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def answer(self, status: int, body: bytes = b"", **headers: object) -> None:
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        self.server.requests.append((self.path, self.headers))
        url = urlsplit(self.path)
        routes: dict[str, Callable[[], None]] = {
            "/missing": lambda: self.answer(404, b"gone"),
            "/broken": lambda: self.answer(500),
            "/redirect": lambda: self.answer(302, b"moved", Location=unquote(url.query)),
            "/loop": lambda: self.answer(307, Location="/loop"),
            "/cut": self.cut_at_first,
            "/stall": self.stall,
            "/echo": self.echo,
            "/say": lambda: self.say(**dict(parse_qsl(url.query, encoding="latin-1"))),
        }
        if url.path in routes:
            routes[url.path]()
        elif self.headers["If-None-Match"] == ETAG:
            self.answer(304)
        else:
            self.answer(200, BODY, ETag=ETAG, Content_Type="text/plain")

    do_POST = do_PUT = do_DELETE = do_GET

    def echo(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        headers = [self.headers[name] for name in ("Authorization", "Content-Type", "X-Pump")]
        seen = json.dumps([self.command, self.path, body, *headers])
        self.answer(200, seen.encode(), Content_Type="application/json")

    def say(self, body: str, kind: str) -> None:
        self.answer(200, body.encode("latin-1"), Content_Type=kind, x_pump="on")

    def cut_at_first(self) -> None:
        if wanted := self.headers["Range"]:
            start = int(wanted.removeprefix("bytes=").rstrip("-"))
            self.answer(206, BODY[start:], Content_Range=f"bytes {start}-{len(BODY) - 1}/*")
        else:
            self.answer(200, BODY[:70_000], Content_Length=len(BODY))
            self.close_connection = True

    def stall(self) -> None:
        """A body that would end with the connection, and never goes on."""
        self.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nbeginning")
        self.rfile.read()

    def do_CONNECT(self) -> None:
        self.server.requests.append((self.path, self.headers))
        with socket.create_connection(("127.0.0.1", int(self.path.split(":")[1]))) as onward:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=_pass_on, args=[onward, self.connection], daemon=True).start()
            _pass_on(self.connection, onward)
        self.close_connection = True


def _pass_on(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
