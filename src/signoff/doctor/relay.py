"""Trying that a program in the sandbox reaches the relay, as an agent must."""

from collections.abc import Iterator

from signoff.agents.drivers import choose_agent
from signoff.config.home import Home
from signoff.config.user import UserConfig
from signoff.doctor.findings import Diagnosis
from signoff.files import temporary
from signoff.relay.upstream import CHAT, Upstream
from signoff.sandbox.base import Box
from signoff.sandbox.bridge import URL
from signoff.sandbox.choose import choose_sandbox
from signoff.sandbox.crossing import with_bridge
from signoff.sandbox.run import run
from signoff.sandbox.toolchain import configured_mounts, with_python
from signoff.sandbox.trial import TRIAL_SECONDS
from signoff.words import last_line

# It sends no key, so the relay itself refuses it, and no model's server is asked.
CALL = """import socket, sys
line = socket.create_connection(("127.0.0.1", int(sys.argv[1].rpartition(":")[2])), 30)
line.sendall(b"GET / HTTP/1.1\\r\\nHost: relay\\r\\nConnection: close\\r\\n\\r\\n")
print(line.makefile().readline())"""


def try_relay(home: Home, config: UserConfig, agents: list[str]) -> Iterator[Diagnosis]:
    """Nothing is tried unless one of these agents would cross from the sandbox."""
    if all(choose_agent(config, name)[1].kind in ("command", "builtin") for name in agents):
        return
    from signoff.relay.server import open_relay  # late: it is slow to import

    sandbox = choose_sandbox(config.sandbox, config.container)
    with temporary(home.state / "jobs") as folder, open_relay(Upstream(CHAT, "", None)) as relay:
        (folder / "checkout").mkdir()
        mounts = configured_mounts(config.mounts)
        env = sandbox.image_env or {}
        box = Box(folder / "checkout", folder / "root", folder / "scratch", mounts, env)
        python, box = with_python(sandbox, box)
        box, bridge = with_bridge(sandbox, box, relay.path)
        command = [*bridge, python, "-I", "-S", "-c", CALL, URL]
        done = run(sandbox, box, command, timeout=TRIAL_SECONDS)
    if done.stdout.startswith("HTTP/1.1 401"):
        yield Diagnosis("relay", "ok", "A program in the sandbox reaches it.")
        return
    said = last_line(done.output) or "no answer"
    fix = "The image needs `python3`." if sandbox.image_env else "Try another `sandbox`."
    yield Diagnosis("relay", "fault", f"No agent can reach it from the sandbox ({said}). {fix}")
