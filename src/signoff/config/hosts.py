"""The `hosts` that a user lets one repository reach: names, addresses and ranges."""

import re
from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from msgspec import Struct

PORTS = {"https": 443, "http": 80}
# A sandbox has its own loopback under these names, so a listed port is put there.
LOOPBACK = ("localhost", "127.0.0.1")
ENDPOINT = re.compile(r"(?:\[([0-9a-f:.]+)\]|((?:[\w-]{1,63}\.)*[\w-]{1,63})\.?)(?::(\d{1,5}))?")
FORMS = 'a name or an address, like "packages.example" or "packages.example:8443"'


class Endpoint(Struct, frozen=True, order=True):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def as_entry(self) -> str:
        """The shortest way to list it."""
        return str(self).rpartition(":")[0] if self.port in PORTS.values() else str(self)


class Hosts(Struct, frozen=True):
    endpoints: frozenset[Endpoint]
    # Private addresses to which a listed name may lead. By itself, a range opens nothing.
    ranges: tuple[IPv4Network | IPv6Network, ...]

    @property
    def on_loopback(self) -> list[Endpoint]:
        """One for each port."""
        local = sorted(each for each in self.endpoints if each.host in LOOPBACK)
        return list({each.port: each for each in local}.values())


def parse_hosts(entries: Iterable[str]) -> Hosts:
    """Raise `ValueError` for a bad entry. It is not quoted, as a URL may hold a password."""
    endpoints: set[Endpoint] = set()
    ranges = []
    for number, entry in enumerate(entries, 1):
        try:
            if re.fullmatch(r"[0-9a-fA-F:.]+/\d+", entry):
                ranges.append(ip_network(entry, strict=False))
            else:
                endpoints.update(parse_endpoint(entry, port) for port in PORTS.values())
        except ValueError:
            message = f"write entry {number} of `hosts` as {FORMS}, with no scheme, path or `*`"
            raise ValueError(message) from None
    if any(each.host in LOOPBACK and each.port < 1024 for each in endpoints):
        raise ValueError('give a host on this machine a port from 1024 up, like "localhost:4873"')
    return Hosts(frozenset(endpoints), tuple(ranges))


def parse_endpoint(text: str, usual_port: int) -> Endpoint:
    found = ENDPOINT.fullmatch(text.lower()) if text.isascii() and len(text) < 300 else None
    if not found or not 0 < int(found[3] or usual_port) < 2**16:
        raise ValueError("not a host")
    return Endpoint(found[2] or str(ip_address(found[1])), int(found[3] or usual_port))
