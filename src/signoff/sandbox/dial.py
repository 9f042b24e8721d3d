"""Connecting from the host to a listed server, through the user's own proxy if they have one."""

import socket
from base64 import b64encode
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import SplitResult, unquote, urlsplit

from signoff.config.hosts import LOOPBACK, Endpoint, Hosts
from signoff.places import BAD_PROXY

PATIENCE = 20
PROXY_PORTS = {"http": 80, "socks5": 1080, "socks5h": 1080}
TRANSLATED = ip_network("64:ff9b::/96")  # an IPv4 address, as an IPv6-only network reaches it


class Refused(Exception):
    """Why a sandbox may not have a connection."""


def dial(target: Endpoint, hosts: Hosts, scheme: str) -> tuple[socket.socket, bytes | None]:
    """Connect for a tunnel (`https`), or for one plain request (`http`).

    The second value is None if the socket leads to the target. Otherwise it leads to the user's
    HTTP proxy, and the value holds the header lines that a request to it needs.
    """
    if target not in hosts.endpoints:
        raise Refused(str(target))
    proxy = _users_proxy(target, scheme)
    if not proxy:
        return _first_to_answer(_addresses(target, hosts), target.port), None
    with suppress(socket.gaierror):  # perhaps only the proxy can look the name up
        _addresses(target, hosts)
    if proxy.scheme == scheme == "http":
        return socket.create_connection(_place(proxy), PATIENCE), _login_header(proxy)
    return _tunnel(proxy, target), None


def _addresses(target: Endpoint, hosts: Hosts) -> list[str]:
    """Where the name leads. Only these are dialled, since a second look-up could differ."""
    answers = socket.getaddrinfo(target.host, target.port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(answer[4][0]) for answer in answers))
    for address in map(ip_address, addresses):
        if not _may_lead_to(address, target, hosts):
            why = f"it leads to {address}, which is private and not in `hosts`"
            raise Refused(f"{target}, since {why}")
    return addresses


def _may_lead_to(address: IPv4Address | IPv6Address, target: Endpoint, hosts: Hosts) -> bool:
    if Endpoint(str(address), target.port) in hosts.endpoints:
        return True
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in TRANSLATED):
        return _may_lead_to(IPv4Address(address.packed[-4:]), target, hosts)
    if target.host == "localhost":
        return address.is_loopback
    return address.is_global or any(address in each for each in hosts.ranges)


def _first_to_answer(addresses: list[str], port: int) -> socket.socket:
    for address in addresses[:-1]:
        with suppress(OSError):
            return socket.create_connection((address, port), PATIENCE)
    return socket.create_connection((addresses[-1], port), PATIENCE)


def _users_proxy(target: Endpoint, scheme: str) -> SplitResult | None:
    from urllib.request import getproxies, proxy_bypass  # late: it is slow to import

    proxies = getproxies()
    url = proxies.get(scheme) or proxies.get("all")
    if not url or target.host in LOOPBACK or proxy_bypass(str(target)):
        return None
    with suppress(ValueError):
        proxy = urlsplit(url if "://" in url else f"http://{url}")
        if proxy.scheme in PROXY_PORTS and all(_place(proxy)):
            return proxy
    raise OSError(BAD_PROXY)


def _place(proxy: SplitResult) -> tuple[str, int]:
    return proxy.hostname or "", proxy.port or PROXY_PORTS[proxy.scheme]


def _login(proxy: SplitResult) -> tuple[str, str]:
    return unquote(proxy.username or ""), unquote(proxy.password or "")


def _login_header(proxy: SplitResult) -> bytes:
    login = b64encode(":".join(_login(proxy)).encode())
    return b"Proxy-Authorization: Basic %b\r\n" % login if proxy.username else b""


def _tunnel(proxy: SplitResult, target: Endpoint) -> socket.socket:
    from python_socks import ProxyError, ProxyType  # late: few users have a proxy
    from python_socks.sync import Proxy

    kind = ProxyType.HTTP if proxy.scheme == "http" else ProxyType.SOCKS5
    client = Proxy(kind, *_place(proxy), *_login(proxy), rdns=True)
    try:
        tunnel: socket.socket = client.connect(target.host, target.port, PATIENCE)
    except ProxyError as error:
        raise OSError(f"your own proxy says: {error}") from None
    return tunnel
