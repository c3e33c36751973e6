"""A device and a gateway, each in a network namespace, and a wire between them that can be bad."""

import fcntl
import os
import random
import select
import socket
import struct
import subprocess
import threading
import time
from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness import kernel
from harness.forward import Forward
from harness.process import Process
from harness.waiting import wait_for

DEVICE, GATEWAY, SECOND_GATEWAY = "192.0.2.10", "192.0.2.1", "192.0.2.2"
DEVICE_V6, GATEWAY_V6 = "2001:db8::10", "2001:db8::1"

_TUNSETIFF, _IFF_TUN_WITHOUT_HEADER = 0x400454CA, 0x1001
#: Packets that would wait longer than this for the wire are dropped.
_QUEUE_SECONDS = 2


@dataclass(frozen=True)
class Quality:
    """Of each direction."""

    bits_per_second: float = 1e9
    delay: float = 0
    loss: float = 0


class Namespace:
    """A network namespace with its loopback up. It takes root."""

    def __init__(self, stack: ExitStack, log: Path) -> None:
        holder = Process(["unshare", "--net", "sleep", "infinity"], log)
        stack.callback(holder.kill)
        self.pid = holder.pid
        own, theirs = Path("/proc/self/ns/net"), Path(f"/proc/{self.pid}/ns/net")
        wait_for(lambda: theirs.readlink() != own.readlink(), "a namespace", interval=0.01)
        #: The words that make a command run inside.
        self.wrapper = ["nsenter", f"--net={theirs}"]
        self.ip("link set lo up")
        self._stack = stack

    def ip(self, *commands: str) -> None:
        text = "\n".join(commands)
        subprocess.run([*self.wrapper, "ip", "-batch", "-"], input=text, text=True, check=True)

    def forward(self, address: str, *ports: int) -> list[Forward]:
        """Serves these ports of the host's loopback at an address inside."""
        family = socket.AF_INET6 if ":" in address else socket.AF_INET

        def listen() -> list[socket.socket]:
            return [socket.create_server((address, port), family=family) for port in ports]

        forwards = [Forward(each) for each in kernel.in_namespace(self.pid, "net", listen)]
        for forward in forwards:
            self._stack.callback(forward.close)
        return forwards

    def plug(self, *addresses: str) -> int:
        """Makes the interface `wire`, and returns the descriptor of its other end."""

        def make() -> int:
            end = os.open("/dev/net/tun", os.O_RDWR)
            fcntl.ioctl(end, _TUNSETIFF, struct.pack("16sH22x", b"wire", _IFF_TUN_WITHOUT_HEADER))
            return end

        end = kernel.in_namespace(self.pid, "net", make)
        self._stack.callback(os.close, end)
        lines = (f"{each}/64 nodad" if ":" in each else f"{each}/24" for each in addresses)
        self.ip("link set wire up", *(f"address add dev wire {line}" for line in lines))
        return end


class Network:
    """The device has a hosts file of its own, and reaches nothing but the gateway."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        self.quality = Quality()
        self.device = Namespace(stack, folder / "network.log")
        self.gateway = Namespace(stack, folder / "network.log")
        self._hosts = folder / "hosts"
        self.name()
        mount = 'mount --bind "$0" /etc/hosts && exec "$@"'
        #: The words that make a command run on the device.
        self.wrapper = [*self.device.wrapper, "unshare", "--mount", "sh", "-c", mount]
        self.wrapper.append(str(self._hosts))
        near = self.device.plug(DEVICE, DEVICE_V6)
        far = self.gateway.plug(GATEWAY, SECOND_GATEWAY, GATEWAY_V6)
        self._closed = threading.Event()
        for seed, ends in enumerate([(near, far), (far, near)]):
            carrier = threading.Thread(target=self._carry, args=(*ends, random.Random(seed)))
            carrier.start()
            stack.callback(carrier.join)
        stack.callback(self._closed.set)

    def name(self, **addresses: str) -> None:
        """Sets the names that the device can look up."""
        names = {"localhost": "127.0.0.1", socket.gethostname(): "127.0.1.1", **addresses}
        self._hosts.write_text("".join(f"{address} {name}\n" for name, address in names.items()))

    def _carry(self, source: int, sink: int, chance: random.Random) -> None:
        under_way: deque[tuple[float, bytes]] = deque()
        free_at = 0.0
        while not self._closed.is_set():
            wait = under_way[0][0] - time.monotonic() if under_way else 0.2
            if wait <= 0:
                os.write(sink, under_way.popleft()[1])
            elif select.select([source], [], [], wait)[0]:
                packet, now, quality = os.read(source, 2048), time.monotonic(), self.quality
                if chance.random() >= quality.loss and free_at - now < _QUEUE_SECONDS:
                    free_at = max(free_at, now) + len(packet) * 8 / quality.bits_per_second
                    under_way.append((free_at + quality.delay, packet))
