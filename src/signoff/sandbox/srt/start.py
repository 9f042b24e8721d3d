"""The script that sets a box's variables and starts its program, under srt."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from signoff.sandbox.base import Box
from signoff.sandbox.unmoved import unmoved_env
from signoff.sandbox.variables import for_a_shell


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
        env, others = for_a_shell(unmoved_env(self.box) | more)
        lines = [
            f"cd {shlex.quote(str(self.box.checkout / self.box.cwd))} || exit",
            "unset OLDPWD",
            *(f"export {name}={shlex.quote(value)}" for name, value in env.items()),
            f"exec {shlex.join(self.argv)}\n",
        ]
        if any("\0" in line for line in lines):
            raise ValueError("embedded null byte")
        self.script.write_bytes(os.fsencode("\n".join(lines)))
        return ["/usr/bin/env", "-i", "--", *others, "/bin/sh", str(self.script)]
