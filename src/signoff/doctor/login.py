"""Running a vendor's own login in a private home, and keeping only the file that it leaves."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence

import tomlkit
from msgspec.structs import replace

from signoff.agents.drivers import PRESETS, choose_agent
from signoff.agents.login import Login, vendor_of
from signoff.agents.presets.base import find_command
from signoff.agents.subscription import keyless_wiring
from signoff.agents.variables import passed_variables
from signoff.config import toml
from signoff.config.home import Home
from signoff.config.user import UserConfig, load_user_config
from signoff.errors import Declined, SignoffError
from signoff.files import temporary

# The variables that the vendor's program gets. An API key is left out, since the program would
# prefer it to a login. So is the display, since a browser would start with the empty private home.
PASSED_ON = re.compile(r"(?i)PATH|(COLOR)?TERM|LANG|\w+_PROXY|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS")


def log_in(home: Home, name: str, options: Sequence[str] = ()) -> bool:
    """Run the vendor's login, with its own `options`, and save it.

    Return whether the agent is now configured to use it.
    """
    config = load_user_config(home)
    agent = choose_agent(config, name)[1]
    vendor, preset = vendor_of(agent), PRESETS[agent.kind]
    command = [word for word in find_command(preset, agent) if word != "--acp"]
    setup = keyless_wiring(preset, replace(agent, subscription=True))
    passed = passed_variables(config, name)
    home.create()
    with temporary(home.login(name)) as private:
        for path, text in setup.files.items():
            (private / path).parent.mkdir(exist_ok=True)
            (private / path).write_text(text, encoding="utf-8")
        env = {key: value for key, value in os.environ.items() if PASSED_ON.fullmatch(key)}
        env |= {**passed, **setup.env, "HOME": str(private), "NO_BROWSER": "1"}
        # Without this, on macOS it would share the Keychain item of the user's own login.
        env["CLAUDE_CONFIG_DIR"] = f"{private}/.claude"
        subprocess.run([*command, *vendor.login, *options], cwd=private, env=env, stdout=sys.stderr)
        document = Login(vendor, private).read()
        if document is None:
            message = f"The login left no ~/{vendor.file}, so nothing has changed."
            raise Declined("no-login", f"{message} Run `signoff login {name}` again.")
    Login(vendor, home.login(name)).save(document)
    return agent.subscription if name in config.agents else _describe(home, name)


def _describe(home: Home, kind: str) -> bool:
    """Add the agent to the user's config, if that leaves it valid."""
    table = "\n" + tomlkit.dumps({"agents": {kind: {"kind": kind, "subscription": True}}})
    before = toml.read_source(home.config)
    after = toml.Source("", (before.data if before else b"") + table.encode())
    try:
        toml.load(UserConfig, [after], {})
        home.config.parent.mkdir(parents=True, exist_ok=True)
        with home.config.open("a") as file:
            file.write(table)
    except (SignoffError, OSError):
        return False
    return True
