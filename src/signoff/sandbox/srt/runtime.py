"""Finding the sandbox runtime, and asking it for the command that enforces some rules.

Its own `srt` command would stay between us and the program, with proxies that we have no use for,
and would report a program that SIGTERM ended as a success. So we call its library.
"""

import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from signoff.errors import SignoffError
from signoff.words import last_words

PACKAGE = "@anthropic-ai/sandbox-runtime"
VERSION = "0.0.78"  # we add to the command that it gives, so no other will do
INSTALL = f"`npm install -g {PACKAGE}@{VERSION}`"
WRAP = """const { SandboxManager } = await import(process.argv[1]);
let settings = "";
for await (const text of process.stdin.setEncoding("utf8")) settings += text;
SandboxManager.updateConfig(JSON.parse(settings));
const command = await SandboxManager.wrapWithSandbox(":", "/bin/sh");
process.stdout.write(command, () => process.exit()); // one of its timers would keep Node for 10 s
"""
PATIENCE = 60


class NoSrt(SignoffError):
    """Why srt cannot be used here, or for this box."""

    def __init__(self, fault: str) -> None:
        super().__init__("no-sandbox", f"{fault}. Mend that, or pass `--sandbox container`.")
        self.fault = fault


class Runtime(Struct, frozen=True):
    node: str
    folder: Path

    def command(self, settings: Mapping[str, object], empty: Path) -> list[str]:
        """The command for these settings. srt adds rules for the folder that it runs in."""
        library = (self.folder / "dist/index.js").as_uri()
        env = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
        try:
            done = subprocess.run(
                [self.node, "--input-type=module", "--eval", WRAP, library],
                input=json.dumps(settings).encode(),
                capture_output=True,
                cwd=empty,
                env=env,
                timeout=PATIENCE,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise NoSrt(f"srt cannot start ({error})") from None
        if done.returncode:
            said = last_words(done.stderr.decode(errors="replace"), 300)
            raise NoSrt(f"srt, which needs Node 20.11 or later, cannot start ({said})")
        return shlex.split(os.fsdecode(done.stdout))


def find_runtime() -> Runtime:
    """The package that an `srt` on PATH belongs to. Other programs have that name too."""
    node = shutil.which("node")
    fault = "srt is not installed"
    for place in os.get_exec_path():
        with suppress(OSError, ValueError, KeyError, TypeError):
            folder = Path(place, "srt").resolve(strict=True).parent.parent
            manifest = json.loads((folder / "package.json").read_bytes())
            if manifest["name"] == PACKAGE and node:
                if manifest["version"] == VERSION:
                    return Runtime(node, folder)
                fault = f"srt is at version {manifest['version']}, and must be at {VERSION}"
    raise NoSrt(f"{fault} ({INSTALL})")
