"""A sandbox whose programs can reach a few named hosts, through the proxy."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec.structs import replace

from signoff.config.hosts import LOOPBACK, parse_hosts
from signoff.process import Process
from signoff.sandbox.base import Box, Sandbox
from signoff.sandbox.crossing import with_bridge
from signoff.sandbox.egress import Notes, open_egress
from signoff.sandbox.run import Write

URL = "@SIGNOFF_PROXY_URL@"  # the bridge puts the proxy's address in its place
VARIABLES = {
    **dict.fromkeys(("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"), URL),
    # The relay, and the servers that tests start, are on the sandbox's own loopback.
    **dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(LOOPBACK)),
}


class Proxied:
    """Wraps a sandbox. `files` are written into the home folder before each program starts."""

    def __init__(
        self, sandbox: Sandbox, hosts: Sequence[str], files: dict[str, str], log: Write
    ) -> None:
        self.name = sandbox.name
        self.image_env = sandbox.image_env
        self.shares_loopback = sandbox.shares_loopback
        self.notes = Notes(log)
        self._sandbox = sandbox
        self._hosts = hosts
        self._files = files

    def inside(self, box: Box, path: Path) -> Path:
        return self._sandbox.inside(box, path)

    @contextmanager
    def spawn(self, box: Box, argv: Sequence[str]) -> Iterator[Process]:
        sandbox = self._sandbox
        with ExitStack() as stack:
            egress = stack.enter_context(open_egress(self._hosts, self.notes, plain=True))
            box, bridges = with_bridge(sandbox, box, egress.path, self._files, mark=URL)
            # A loopback that is the user's own already has their registry.
            for local in parse_hosts(self._hosts).on_loopback if not self.shares_loopback else ():
                egress = stack.enter_context(open_egress(self._hosts, self.notes, only=local))
                box, bridge = with_bridge(sandbox, box, egress.path, port=local.port, mark=URL)
                bridges += bridge
            # A subscription names a proxy of its own, which also leads to its vendor.
            box = replace(box, env=VARIABLES | box.env)
            yield stack.enter_context(sandbox.spawn(box, [*bridges, *argv]))
