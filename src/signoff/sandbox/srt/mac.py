"""srt on a Mac, where it draws up a Seatbelt profile. No Mac has run this."""

import json
import socket
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from signoff.files import temporary
from signoff.process import Process, followed_by, owned
from signoff.sandbox.base import Box
from signoff.sandbox.bridge import PORTS
from signoff.sandbox.installations import system_paths
from signoff.sandbox.srt import members
from signoff.sandbox.srt.rules import Rules, rules_for
from signoff.sandbox.srt.runtime import NoSrt, Runtime
from signoff.sandbox.srt.start import Start

SANDBOX_EXEC = "/usr/bin/sandbox-exec"
# Not all of /System, since the user's own files are in /System/Volumes/Data too.
SYSTEM = [
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes"),
    *("/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java"),
    *("/Applications/Xcode.app", "/var/db/xcode_select_link", "/var/select/sh"),
    *("/var/select/developer_dir", "/var/db/timezone", "/var/db/dyld", "/etc/ssl/cert.pem"),
    # Homebrew's programs load these, wherever they are started from.
    *("/opt/homebrew/Cellar", "/opt/homebrew/opt", "/opt/homebrew/lib", "/opt/homebrew/Frameworks"),
    *("/opt/homebrew/etc/openssl@3/openssl.cnf", "/opt/homebrew/etc/openssl@3/cert.pem"),
    *("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/dtracehelper"),
]
# srt lets every sandbox write these.
SHARED = [Path(path) for path in ("/tmp/claude", "/private/tmp/claude", "/dev/tty")]
CLOSED = [
    # `deny default` does not cover this, by which a process reads the runner's variables.
    "(deny process-info*)",
    "(allow process-info* (target self) (target same-sandbox))",
    # The Keychain.
    '(deny mach-lookup (global-name "com.apple.SecurityServer")',
    '  (global-name "com.apple.securityd.xpc"))',
    # These lead only to what the process has open.
    '(allow file-read* file-write-data (subpath "/dev/fd")',
    '  (literal "/dev/stdin") (literal "/dev/stdout") (literal "/dev/stderr"))',
]


@contextmanager
def spawn(runtime: Runtime, box: Box, start: Start, frozen: list[Path]) -> Iterator[Process]:
    if box.network:
        raise NoSrt(
            "On a Mac, srt cannot give `setup` the whole network without your own servers and "
            "sockets. Name its `hosts` in place of `network`, in your config.toml"
        )
    # /tmp cannot be private here, and TMPDIR must be short enough to hold a socket.
    with temporary(Path("/tmp").resolve()) as folder:
        own = folder / "tmp"
        own.mkdir()
        shown = [*system_paths(network=False), *map(Path, SYSTEM), start.script]
        rules = rules_for(box, shown, frozen)
        rules = replace(rules, writable=[*rules.writable, own], frozen=[*rules.frozen, *SHARED])
        ports = _free_ports(box.sockets)
        profile = _profile(runtime, box, rules, start.empty, ports.values())
        env = {"TMPDIR": str(own), PORTS: json.dumps(ports)}
        if box.env.get("LANG") == "C.UTF-8":  # older Macs lack it
            env["LANG"] = "en_US.UTF-8"
        with (
            followed_by([sys.executable, "-I", members.__file__, str(own)]),
            owned([SANDBOX_EXEC, "-p", profile, *start.command(**env)], env={}) as process,
        ):
            process.strays = partial(members.members, own)
            yield process


def _profile(runtime: Runtime, box: Box, rules: Rules, empty: Path, ports: Iterable[int]) -> str:
    """srt's profile, with our own rules after it. The last rule that matches decides."""
    sockets = [*rules.writable, *(path.resolve() for path in box.sockets)]
    network: dict[str, object] = {
        "allowedDomains": [],
        "allowLocalBinding": box.loopback,
        "allowUnixSockets": list(map(str, sockets)),
    }
    command = runtime.command(rules.settings(network), empty)
    lines = [command[command.index("-p") + 1], *CLOSED]
    lines += (f"(allow file-read-metadata {_literal(link)})" for link in rules.links)
    # Unlike a mount, a writable folder could itself be swapped for a symlink.
    lines += (f"(deny file-write-unlink {_literal(folder)})" for folder in rules.writable)
    for port in ports:
        lines.append(f'(allow network-bind network-inbound (local ip "localhost:{port}"))')
        lines.append(f'(allow network-outbound (remote ip "localhost:{port}"))')
    return "\n".join(lines)


def _literal(path: Path) -> str:
    return f"(literal {json.dumps(str(path), ensure_ascii=False)})"


def _free_ports(sockets: Iterable[Path]) -> dict[str, int]:
    """A port for each socket's bridge. The rest of the loopback stays closed."""
    with ExitStack() as stack:
        return {
            str(path): stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for path in sockets
        }
