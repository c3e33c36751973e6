"""Loopback ports that no other test run will take."""

import random
import socket

# Below the kernel's range for outgoing connections, which could otherwise take the port of a
# master that is restarting.
_PORTS = range(20000, 32000)
_claims: list[socket.socket] = []


def free_port() -> int:
    """A port that is free, and that no other harness hands out while this process lives."""
    for port in random.SystemRandom().sample(_PORTS, 1000):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0pinch-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        return port
    raise RuntimeError(f"no free port in {_PORTS}")
