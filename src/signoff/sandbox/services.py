"""Running a check's commands in one sandbox with its services.

A service is started there, or is remote and reached through a tunnel.
"""

import re
import secrets
import shlex
import socket
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Thread

from msgspec.structs import replace

from signoff.config.durations import format_duration
from signoff.config.project import Service
from signoff.errors import SignoffError
from signoff.process import Process
from signoff.sandbox import bridge
from signoff.sandbox.base import Box, Sandbox
from signoff.sandbox.crossing import with_bridge
from signoff.sandbox.run import Finished, Write, follow
from signoff.words import last_words

# A command may go into the background and exit 0, as `pg_ctl start` does.
START = """log={log}
{{ /bin/sh -c {command} || {{ echo "It exited with $?."; : >"$log.end"; }}; }} >>"$log" 2>&1 &
{{ until /bin/sh -c {ready} >"$log.ready" 2>&1; do sleep 0.1; done; : >"$log.up"; }} &
{{ sleep {timeout:f}; echo "It was given {duration}." >>"$log"; : >"$log.end"; }} & timer=$!
until [ -e "$log.up" ] || [ -e "$log.end" ]; do sleep 0.05; done
kill $timer 2>/dev/null
[ -e "$log.up" ] || {{ cat "$log.ready" "$log" | tail -n 20; exit 1; }}"""
PATIENCE = 10


class NotReady(SignoffError):
    def __init__(self, name: str, why: str) -> None:
        message = f"The service `{name}` did not get ready, so no test ran. {why}"
        super().__init__("service-not-ready", f"{message} See its table in signoff.toml.")


class Shell:
    """One sandbox, whose background processes last from one command to the next."""

    def __init__(self, process: Process, box: Box, write: Write) -> None:
        self.process, self.limits, self.write = process, box.limits, write

    def run(self, command: str, timeout: float) -> Finished:
        """Run one command. The shell lives on, so a random mark in the output gives its status."""
        mark = secrets.token_hex(16)
        statuses: list[str] = []
        ending = re.compile(rf"{mark} (\d+)\n")

        def hear(text: str) -> None:
            statuses.extend(ending.findall(text))
            rest = ending.sub("", text)
            if rest:
                self.write(rest.removesuffix("\n") + "\n")

        line = f"/bin/sh -c {shlex.quote(command)} </dev/null 2>&1; echo {mark} $?\n".encode()
        done = follow(self.process, self.limits, timeout, line, hear, lambda _: statuses, more=True)
        if done.breach:
            status = None
        elif statuses:
            status = int(statuses[0])
        else:  # the shell itself died
            status = done.exit_code or 1
        output = ending.sub("", done.output)
        return replace(done, exit_code=status, stdout=output, output=output)


@contextmanager
def with_services(
    sandbox: Sandbox, box: Box, services: Mapping[str, Service], write: Write
) -> Iterator[Shell]:
    """Start the services in order, each once the one before is ready, and yield their shell."""
    with ExitStack() as stack:
        commands = {name: service.command for name, service in services.items()}
        box = replace(box, never_root=any(commands.values()))
        for name, service in services.items():
            if service.address and not (sandbox.shares_loopback and service.is_on_loopback):
                tunnel = stack.enter_context(_tunnel(name, service))
                box, listen = with_bridge(sandbox, box, tunnel, port=service.local_port)
                commands[name] = shlex.join([*listen, "/bin/sh", "-c", ":"])
        shell = Shell(stack.enter_context(sandbox.spawn(box, ["/bin/sh"])), box, write)
        for number, (name, service) in enumerate(services.items()):
            log = sandbox.inside(box, box.scratch / f"service-{number}")
            script = commands[name] if service.address else _start_script(service, log)
            done = shell.run(script, service.timeout + 60)
            if done.exit_code != 0:
                said = last_words(done.output, 400)
                raise NotReady(name, f"It {done.breach.message}." if done.breach else said)
        yield shell


def _start_script(service: Service, log: Path) -> str:
    words = {"command": service.command, "ready": service.ready, "log": str(log)}
    quoted = {key: shlex.quote(word) for key, word in words.items()}
    return START.format(
        **quoted, timeout=service.timeout, duration=format_duration(service.timeout)
    )


@contextmanager
def _tunnel(name: str, service: Service) -> Iterator[Path]:
    """A socket that leads to the service's address, and nowhere else."""
    try:
        socket.create_connection(service.endpoint, PATIENCE).close()
    except (OSError, UnicodeError) as error:
        raise NotReady(name, f"{service.address} cannot be reached ({error}).") from None
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,  # a socket's path must be short
        socket.create_server(f"{folder}/socket", family=socket.AF_UNIX) as listener,
    ):
        Thread(target=_accept, args=(listener, service.endpoint), daemon=True).start()
        try:
            yield Path(folder, "socket")
        finally:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)


def _accept(listener: socket.socket, endpoint: tuple[str, int]) -> None:
    with suppress(OSError, RuntimeError):
        while True:
            Thread(target=_pass_on, args=(listener.accept()[0], endpoint), daemon=True).start()


def _pass_on(caller: socket.socket, endpoint: tuple[str, int]) -> None:
    with suppress(OSError), caller, socket.create_connection(endpoint) as server:
        bridge.join(server, caller)
