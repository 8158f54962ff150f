"""Distinguishes public network addresses from private ones, which untrusted URLs must not reach."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from capscout.files.threads import run_blocking

# IPv6 ranges whose last 32 bits are an IPv4 address: mapped, compatible and NAT64.
_IPV4_IN_IPV6 = tuple(map(ip_network, ("::ffff:0:0/96", "::/96", "64:ff9b::/96")))
_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".home.arpa", ".lan", ".localdomain")


class PrivateAddress(OSError):
    """A private address was refused. As an OSError, it makes aiohttp try the host's next one."""


def is_public(address: str) -> bool:
    try:
        ip = ip_address(address)
    except ValueError:
        return False
    if isinstance(ip, IPv6Address):
        if any(ip in network for network in _IPV4_IN_IPV6):
            ip = IPv4Address(int(ip) & 0xFFFF_FFFF)
        elif ip.sixtofour:
            ip = ip.sixtofour
        elif ip.is_site_local:
            return False
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def public_socket(address_info: tuple[Any, ...]) -> socket.socket:
    """Open a socket only for a public address. Checking at connect time defeats DNS rebinding."""
    family, kind, protocol, _, address = address_info
    if not is_public(address[0]):
        raise PrivateAddress("a private address")
    return socket.socket(family, kind, protocol)


def is_private_as_written(host: str) -> bool:
    """Return whether a host is private by its spelling alone, with no DNS lookup."""
    name = host.lower().rstrip(".")
    last = name.rpartition(".")[2]
    if ":" in name or last.isdigit() or last.startswith("0x"):
        return not is_public(name)  # which also refuses forms such as 127.1 and 0x7f000001
    return "." not in name or name.endswith(_LOCAL_SUFFIXES)


async def is_private(host: str) -> bool:
    """Return whether a host is private, resolving its name if necessary.

    A name that does not resolve counts as public, since that is normal behind a proxy.
    """
    if is_private_as_written(host):
        return True
    try:
        found = await run_blocking(socket.getaddrinfo, host, 0, type=socket.SOCK_STREAM)
    except OSError:
        return False
    return not all(is_public(str(address[0])) for *_, address in found)
