"""The registries that the user's own package managers are set to.

Only the user's variables and files are read, never a repository's, and every login is left out.
"""

import configparser
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from msgspec import Struct

from signoff.config.foreign import settings_table, settings_text
from signoff.config.hosts import PORTS, Endpoint, parse_endpoint
from signoff.sandbox.go import go_setting

Tool = Literal["pip", "uv", "npm", "yarn", "go", "cargo"]
MAIN, EXTRA = "main", "extra"
PYPI = ("pypi.org", "files.pythonhosted.org")
USUAL_HOSTS: dict[Tool, tuple[str, ...]] = {
    "pip": PYPI,
    "uv": PYPI,
    "npm": ("registry.npmjs.org",),
    "yarn": ("registry.yarnpkg.com",),
    "go": ("proxy.golang.org", "sum.golang.org"),
    "cargo": ("index.crates.io", "static.crates.io"),
}
# Some registries take their token as a part of the path.
TOKEN = re.compile(r"\$|(?=[a-z]*[A-Z0-9])[A-Za-z0-9]{16}|[0-9a-f]{8}(-[0-9a-f]{4}){3}")
Setting = tuple[str, object]  # a role, and what may be an address


class Address(Struct, frozen=True):
    endpoint: Endpoint
    url: str | None  # with no login; None if the rest of it may hold a token


class Registry(Struct, frozen=True):
    tool: Tool
    role: str  # MAIN, EXTRA, or an npm scope such as `@acme`
    address: Address


def users_registries() -> list[Registry]:
    """Those that differ from the tools' defaults. A later setting replaces an earlier one."""
    readers = (_pip, _uv, _npm, _yarn, _go, _cargo)
    found = {}
    for tool, read in zip(USUAL_HOSTS, readers, strict=True):
        for role, value in read():
            address = address_in(str(value))
            if address:
                found[tool, role, role == EXTRA and address] = Registry(tool, role, address)
    return list(found.values())


def address_in(text: str) -> Address | None:
    """The address of a server, if that is all that the text is."""
    with suppress(ValueError, KeyError):
        parts = urlsplit(text.strip())
        host = parts.netloc.rpartition("@")[2]
        endpoint = parse_endpoint(host, PORTS[parts.scheme])
        if re.search(r"(?<!/)@", parts.path + parts.query + parts.fragment):
            return None  # a login with a bare slash in it, whose start would pass for the host
        is_safe = not (parts.query or TOKEN.search(parts.path) or re.search(r"\s", parts.path))
        return Address(endpoint, f"{parts.scheme}://{host}{parts.path}" if is_safe else None)
    return None


def _config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _system_folders() -> list[Path]:
    return [*map(Path, (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"))]


def _variable(*names: str) -> str:
    return next(filter(None, map(os.environ.get, names)), "")


def _pip() -> Iterator[Setting]:
    home = Path.home()
    files = [*(folder / "pip/pip.conf" for folder in _system_folders()), Path("/etc/pip.conf")]
    files += [home / ".pip/pip.conf", home / "Library/Application Support/pip/pip.conf"]
    files += [_config_folder() / "pip/pip.conf", Path(_variable("PIP_CONFIG_FILE"))]
    parser = configparser.RawConfigParser(strict=False)
    for file in files if _variable("PIP_CONFIG_FILE") != os.devnull else ():
        with suppress(configparser.Error):
            parser.read_string(settings_text(file))
    sections = (parser[name] for name in ("global", "install") if name in parser)
    options = {key.replace("_", "-"): each[key] for each in sections for key in each}
    yield MAIN, _variable("PIP_INDEX_URL") or options.get("index-url")
    extras = _variable("PIP_EXTRA_INDEX_URL") or options.get("extra-index-url", "")
    yield from ((EXTRA, url) for url in extras.split())


def _uv() -> Iterator[Setting]:
    usual = (
        folder / "uv/uv.toml" for folder in (Path("/etc"), *_system_folders(), _config_folder())
    )
    named = _variable("UV_CONFIG_FILE")
    for table in map(settings_table, [Path(named)] if named else usual):
        for part in (_table(table, "pip"), table):
            yield MAIN, part.get("index-url")
            yield from ((EXTRA, url) for url in _list(part, "extra-index-url"))
        for index in _list(table, "index"):
            if isinstance(index, dict) and not index.get("explicit"):
                yield MAIN if index.get("default") else EXTRA, index.get("url")
    name = r"^[\w.-]+="  # an index may be given as NAME=URL
    yield MAIN, re.sub(name, "", _variable("UV_DEFAULT_INDEX", "UV_INDEX_URL"))
    extras = _variable("UV_INDEX", "UV_EXTRA_INDEX_URL").split()
    yield from ((EXTRA, re.sub(name, "", url)) for url in extras)


def _npm() -> Iterator[Setting]:
    prefix = Path(shutil.which("node") or "/usr/bin/node").resolve().parent.parent
    shared = _variable("npm_config_globalconfig", "NPM_CONFIG_GLOBALCONFIG") or prefix / "etc/npmrc"
    own = _variable("npm_config_userconfig", "NPM_CONFIG_USERCONFIG") or Path.home() / ".npmrc"
    for file in (shared, own):
        line = r"""(?m)^[ \t]*(?:(@[\w.-]+):)?registry[ \t]*=[ \t]*["']?([^\s"']+)"""
        for scope, url in re.findall(line, settings_text(Path(file))):
            yield scope or MAIN, os.path.expandvars(url) if url.startswith("$") else url
    yield MAIN, _variable("npm_config_registry", "NPM_CONFIG_REGISTRY")


def _yarn() -> Iterator[Setting]:
    line = r"""(?m)^npmRegistryServer:[ \t]*["']?([^\s"']+)"""
    yield from ((MAIN, url) for url in re.findall(line, settings_text(Path.home() / ".yarnrc.yml")))
    yield MAIN, _variable("YARN_NPM_REGISTRY_SERVER")


def _go() -> Iterator[Setting]:
    first, *others = re.split(r"[,|]", go_setting("GOPROXY"))
    yield MAIN, first
    yield from ((EXTRA, url) for url in others)


def _cargo() -> Iterator[Setting]:
    folder = Path(_variable("CARGO_HOME") or Path.home() / ".cargo")
    table = settings_table(folder / "config.toml") or settings_table(folder / "config")
    name = str(_table(table, "source", "crates-io").get("replace-with"))
    source, registry = _table(table, "source", name), _table(table, "registries", name)
    url = str(source.get("registry") or registry.get("index"))
    if url.startswith("sparse+"):
        yield MAIN, url.removeprefix("sparse+")


def _table(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        table = table[key] if isinstance(table.get(key), dict) else {}
    return table


def _list(table: dict[str, Any], key: str) -> list[Any]:
    return list(table[key]) if isinstance(table.get(key), list) else []
