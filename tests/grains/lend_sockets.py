"""Run inside a network namespace: opens its DNS port and some TCP ports for a process outside.

Usage: lend_sockets.py UNIX_SOCKET TCP_PORT...
"""

import socket
import sys


def main(borrower: str, *ports: str) -> None:
    dns = socket.socket(type=socket.SOCK_DGRAM)
    dns.bind(("127.0.0.1", 53))
    sockets = [dns, *(socket.create_server(("127.0.0.1", int(port))) for port in ports)]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.connect(borrower)
        socket.send_fds(channel, [b"."], [lent.fileno() for lent in sockets])


if __name__ == "__main__":
    main(*sys.argv[1:])
