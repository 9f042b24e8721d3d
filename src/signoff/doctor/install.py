"""The file that has the system keep `signoff serve` running."""

import os
import plistlib
import sys
from pathlib import Path

from signoff.config.home import Home

UNIT = """\
[Unit]
Description=Signoff
After=network-online.target

[Service]
ExecStart={command}
Environment={environment}
EnvironmentFile=-{keys}
Restart=on-failure
RestartSec=10
# Jobs outlive a restart.
KillMode=process

[Install]
WantedBy=default.target
"""
KEPT = ("PATH", "SIGNOFF_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")  # never a key


def install_service(home: Home, port: int) -> tuple[Path, list[str]]:
    """The file that was written, and what is left to do."""
    command = [sys.executable, "-P", "-m", "signoff", "serve", *[f"--port={port}"] * bool(port)]
    env = {name: os.environ[name] for name in KEPT if os.environ.get(name)}
    env |= {"SIGNOFF_HOME": str(home.state)} if "SIGNOFF_HOME" in env else {}
    path, data, steps = (_launchd if sys.platform == "darwin" else _systemd)(home, command, env)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path, steps


def _systemd(home: Home, command: list[str], env: dict[str, str]) -> tuple[Path, bytes, list[str]]:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    keys = home.config.with_name("keys.env")
    unit = UNIT.format(
        command=" ".join(_quoted(part).replace("$", "$$") for part in command),
        environment=" ".join(_quoted(f"{name}={value}") for name, value in env.items()),
        keys=str(keys).replace("%", "%%"),
    )
    steps = [
        f"Put the keys that it needs in {keys}, as NAME=value lines, with mode 600.",
        "Start it: systemctl --user enable --now signoff",
        "Keep it running after you log out: loginctl enable-linger",
    ]
    return folder / "systemd/user/signoff.service", os.fsencode(unit), steps


def _launchd(home: Home, command: list[str], env: dict[str, str]) -> tuple[Path, bytes, list[str]]:
    path = Path.home() / "Library/LaunchAgents/signoff.serve.plist"
    job = {
        "Label": path.stem,
        "ProgramArguments": command,
        "EnvironmentVariables": env,
        "KeepAlive": True,
        "AbandonProcessGroup": True,
        "StandardErrorPath": str(home.state / "serve.log"),
    }
    steps = ["Give it each key: launchctl setenv NAME value", f"Start it: launchctl load {path}"]
    return path, plistlib.dumps(job), steps


def _quoted(word: str) -> str:
    for plain, escaped in (("\\", "\\\\"), ('"', '\\"'), ("%", "%%"), ("\n", "\\n")):
        word = word.replace(plain, escaped)
    return f'"{word}"'
