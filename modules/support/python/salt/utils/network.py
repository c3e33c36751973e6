"""Addresses and names. The interfaces are the agent's."""

from __future__ import annotations

import ipaddress
import socket
from typing import Any, Callable

from .._pinch.dunders import salt


def _from_agent(name: str) -> Callable[..., Any]:
    return lambda *args, **kwargs: salt[f"network.{name}"](*args, **kwargs)


interfaces, interface = _from_agent("interfaces"), _from_agent("interface")
interface_ip, hw_addr = _from_agent("interface_ip"), _from_agent("hw_addr")
ip_addrs, ip_addrs6 = _from_agent("ip_addrs"), _from_agent("ip_addrs6")
subnets, subnets6 = _from_agent("subnets"), _from_agent("subnets6")


def _version(parse: Callable[[Any], Any], text: Any) -> int:
    try:
        return int(parse(text).version)
    except ValueError:
        return 0


def is_ipv4(ip_addr: Any) -> bool:
    return _version(ipaddress.ip_address, ip_addr) == 4


def is_ipv6(ip_addr: Any) -> bool:
    return _version(ipaddress.ip_address, ip_addr) == 6


def is_ip(ip_addr: Any) -> bool:
    return is_ipv4(ip_addr) or is_ipv6(ip_addr)


def is_subnet(cidr: str) -> bool:
    return "/" in cidr and _version(ipaddress.ip_network, cidr) != 0


def in_subnet(cidr: str, addr: Any = None) -> bool:
    if not _version(ipaddress.ip_network, cidr):
        return False
    found = ip_addrs() + ip_addrs6() if addr is None else addr
    found = found if isinstance(found, (list, tuple)) else [found]
    return any(ipaddress.ip_address(it) in ipaddress.ip_network(cidr) for it in found)


def calc_net(ipaddr: str, netmask: Any = None) -> str:
    return str(ipaddress.ip_network(ipaddr if netmask is None else f"{ipaddr}/{netmask}", False))


def get_net_size(mask: str) -> int:
    return ipaddress.ip_network(f"0.0.0.0/{mask}").prefixlen


def cidr_to_ipv4_netmask(cidr_bits: Any) -> str:
    fits = str(cidr_bits).isdigit() and 1 <= int(cidr_bits) <= 32
    return str(ipaddress.ip_network(f"0.0.0.0/{cidr_bits}").netmask) if fits else ""


def host_to_ips(host: str) -> list[Any] | None:
    try:
        return [found[4][0] for found in socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        return None


def ip_to_host(ip: str) -> str | None:
    try:
        return socket.gethostbyaddr(ip)[0]
    except (OSError, UnicodeError):
        return None
