"""Letting `setup`, or a job's author, install packages from the user's `hosts`."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import tomlkit
from msgspec.structs import replace

from signoff.config.foreign import settings_text
from signoff.config.hosts import PORTS, Endpoint, Hosts, parse_hosts
from signoff.config.user import Consent
from signoff.sandbox.base import Box, Mount, Sandbox
from signoff.sandbox.go import go_setting
from signoff.sandbox.proxied import URL, Proxied
from signoff.sandbox.run import Write
from signoff.workspace.registries import (
    EXTRA,
    MAIN,
    USUAL_HOSTS,
    Registry,
    Tool,
    address_in,
    users_registries,
)

LIFTED = ("UV_OFFLINE", "UV_NO_SYNC", "NPM_CONFIG_FETCH_RETRIES", "PIP_RETRIES")
CERTIFICATES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS")


def with_hosts(
    sandbox: Sandbox, box: Box, consent: Consent, log: Write, *, with_logins: bool = False
) -> tuple[Proxied, Box]:
    """A sandbox that reaches the `hosts`, and a box whose tools use the user's registries there.

    `with_logins` gives it the user's `env` as that is. An agent never gets that.
    """
    hosts = parse_hosts(consent.hosts)
    registries = _Registries(hosts)
    env = {name: value for name, value in box.env.items() if name not in LIFTED}
    env = _for_cargo(_for_go(env, registries), registries)
    certificates = _certificates()
    env |= certificates | dict(_allowed_variables(consent, hosts, with_logins))
    mounts = (Mount(Path(file), Path(file)) for file in sorted(set(certificates.values())))
    files = {name: text for name, text in _settings_files(registries) if text}
    proxied = Proxied(sandbox, consent.hosts, files, log)
    return proxied, replace(box, env=env, mounts=(*box.mounts, *mounts))


class _Registries:
    """The user's registries that are on listed hosts, and whose addresses may be shown."""

    def __init__(self, hosts: Hosts) -> None:
        self.hosts = hosts
        self.all = [each for each in users_registries() if _is_usable(each, hosts)]

    def of(self, tool: Tool) -> list[tuple[str, str]]:
        """The role and the address of each."""
        return [(each.role, str(each.address.url)) for each in self.all if each.tool == tool]

    def urls(self, tool: Tool, role: str) -> list[str]:
        return [url for its_role, url in self.of(tool) if its_role == role]

    def plain_hosts(self, tool: Tool) -> list[str]:
        """Those without TLS, which some tools use only if they are told to."""
        own = (each.address for each in self.all if each.tool == tool)
        return [each.endpoint.host for each in own if str(each.url).startswith("http:")]

    def usual(self, tool: Tool) -> list[str]:
        """The tool's default registry, if that is listed."""
        host = USUAL_HOSTS[tool][0]
        return [f"https://{host}"] if Endpoint(host, PORTS["https"]) in self.hosts.endpoints else []


def _is_usable(registry: Registry, hosts: Hosts) -> bool:
    return bool(registry.address.url) and registry.address.endpoint in hosts.endpoints


def _allowed_variables(
    consent: Consent, hosts: Hosts, with_logins: bool
) -> Iterator[tuple[str, str]]:
    """The user's `env`. Without logins, that is only the addresses of listed hosts."""
    for name in consent.env:
        if name not in os.environ or name.lower().endswith("_proxy"):
            continue  # the proxy on the host uses the user's own
        address = address_in(os.environ[name])
        if with_logins:
            yield name, os.environ[name]
        elif address and address.url and address.endpoint in hosts.endpoints:
            yield name, address.url


def _certificates() -> dict[str, str]:
    """The variables that name the user's own authorities, such as a company's."""
    files = {name: Path(os.environ[name]).resolve() for name in CERTIFICATES if name in os.environ}
    texts = {name: settings_text(file) for name, file in files.items()}
    return {n: str(files[n]) for n, text in texts.items() if text and "PRIVATE KEY" not in text}


def _for_go(env: dict[str, str], registries: _Registries) -> dict[str, str]:
    """The user's module cache is read-only, so it becomes the first source of a private one."""
    sources = [url for _, url in registries.of("go")] or registries.usual("go")
    if not sources:
        return env
    if "GOMODCACHE" in env:
        sources.insert(0, Path(env["GOMODCACHE"], "cache/download").as_uri())
    kept = {name: value for name, value in env.items() if name != "GOMODCACHE"}
    return kept | _go_checksums() | {"GOPROXY": ",".join(sources)}


def _go_checksums() -> dict[str, str]:
    """The user's checksum database, without its login, and the modules that it does not know."""
    name, _, url = go_setting("GOSUMDB").partition(" ")
    address = address_in(url)
    return {
        "GOSUMDB": f"{name} {address.url}" if address and address.url else name,
        "GONOSUMDB": go_setting("GONOSUMDB") or go_setting("GOPRIVATE"),
    }


def _for_cargo(env: dict[str, str], registries: _Registries) -> dict[str, str]:
    """The user's CARGO_HOME is read-only, so Cargo starts an empty one."""
    if not (registries.of("cargo") or registries.usual("cargo")):
        return env
    return {n: value for n, value in env.items() if n not in ("CARGO_HOME", "CARGO_NET_OFFLINE")}


def _settings_files(registries: _Registries) -> Iterator[tuple[str, str]]:
    """The tools' own files for the sandbox's home. A project's settings outrank them, as usual."""
    pip = {
        "index-url": registries.urls("pip", MAIN),
        "extra-index-url": registries.urls("pip", EXTRA),
        "trusted-host": registries.plain_hosts("pip"),
    }
    lines = (f"{key} = {' '.join(values)}\n" for key, values in pip.items() if values)
    yield ".pip/pip.conf", "".join(["[global]\n", *lines])

    indexes = [{"url": url, "default": role == MAIN} for role, url in registries.of("uv")]
    yield ".config/uv/uv.toml", tomlkit.dumps({"index": indexes}) if indexes else ""

    keys = ((f"{role}:" if role != MAIN else "", url) for role, url in registries.of("npm"))
    yield ".npmrc", "".join(f"{scope}registry={url}\n" for scope, url in keys)

    yarn: dict[str, object] = {"httpsProxy": URL}  # it does not read the usual variables
    for url in registries.urls("yarn", MAIN):
        yarn |= {"npmRegistryServer": url, "unsafeHttpWhitelist": registries.plain_hosts("yarn")}
    yield ".yarnrc.yml", json.dumps(yarn | {"httpProxy": URL})

    for url in registries.urls("cargo", MAIN):
        sources = {"crates-io": {"replace-with": "own"}, "own": {"registry": f"sparse+{url}"}}
        yield ".cargo/config.toml", tomlkit.dumps({"source": sources})
