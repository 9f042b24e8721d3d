"""The script that starts a program under srt.

The box's variables are set in it, and so only inside. On the host, a check's LD_PRELOAD would run
its code.
"""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from signoff.sandbox.base import Box
from signoff.sandbox.unmoved import unmoved_env


class Start(Struct, frozen=True):
    box: Box
    argv: Sequence[str]
    private: Path  # a folder that no sandbox can write

    @property
    def script(self) -> Path:
        return self.private / "start"

    @property
    def empty(self) -> Path:
        return self.private / "empty"

    def prepare(self) -> None:
        self.empty.mkdir()
        self.script.touch()

    def command(self, **more: str) -> list[str]:
        """Write the script, with more variables, and return the command that runs it."""
        env = (f"{name}={value}" for name, value in (unmoved_env(self.box) | more).items())
        # Through a shell, a missing program fails as it does in any sandbox.
        words = ["/usr/bin/env", "-i", "--", *env, "/bin/sh", "-c", 'exec "$@"', "sh", *self.argv]
        if any("\0" in word for word in words):
            raise ValueError("embedded null byte")
        folder = shlex.quote(str(self.box.checkout / self.box.cwd))
        self.script.write_bytes(os.fsencode(f"cd {folder} && exec {shlex.join(words)}\n"))
        return ["/bin/sh", str(self.script)]
