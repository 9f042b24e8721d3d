"""An agent's `headers` and `env`, which may hold secrets. No error here quotes a value."""

import re
from collections.abc import Iterable, Mapping

CREDENTIAL = re.compile(
    r"(?i)(auth|authorization|key|token|secret|password|credentials|cookie|signature)([-_]|$)"
)
HEADER_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
HEADER_VALUE = re.compile(r"[!-~]([ -~]{0,8000}[!-~])?")
# The relay needs these to be true of the request that it sends.
FRAMING = re.compile(r"(?i)host|connection|upgrade|te|content-.*|(transfer|accept)-encoding")
SCHEME = re.compile(r"(?i)^(bearer|basic|token) +")
SHORTEST_SECRET = 6  # a shorter value, such as "true", would be found all over an error


def names_credential(name: str) -> bool:
    """Whether a header or a variable is named like one that holds a key."""
    return bool(CREDENTIAL.search(name))


def carries_credential(headers: Mapping[str, str]) -> bool:
    return any(map(names_credential, headers))


def header_secrets(headers: Mapping[str, str]) -> list[str]:
    """The part of each value that could be a secret."""
    values = (SCHEME.sub("", value) for value in headers.values())
    return [value for value in values if len(value) >= SHORTEST_SECRET]


def check_headers(headers: Mapping[str, str]) -> None:
    for name, value in headers.items():
        if not HEADER_NAME.fullmatch(name):
            raise ValueError('write each of `headers` as a name and a value, like x-team = "shop"')
        if FRAMING.fullmatch(name):
            raise ValueError(f"the relay sets the header `{name}` itself, so leave it out")
        if not HEADER_VALUE.fullmatch(value):
            raise ValueError(f"write the header `{name}` as one line of ASCII, with no outer space")
    if len({name.lower() for name in headers}) < len(headers):
        raise ValueError("two of `headers` differ only in case, so leave one out")


def check_variable_names(names: Iterable[str]) -> None:
    if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) for name in names):
        raise ValueError('`env` takes only the names of variables, like ["GOOGLE_CLOUD_PROJECT"]')
