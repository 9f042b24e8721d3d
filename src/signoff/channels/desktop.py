"""A notice on this machine's screen. The text is only ever an argument, never part of a script."""

import html
import shutil
import subprocess
import sys

from signoff.channels.base import NotSent, Post, Refused, Unclear
from signoff.channels.split import split
from signoff.config.channels import ChannelConfig
from signoff.words import headline

LONGEST, SECONDS = 4000, 10
SCRIPT = 'on run argv\ndisplay notification (item 1 of argv) with title "Signoff"\nend run'
APPLE = ["osascript", "-e", SCRIPT, "--"]
OTHERS = ["notify-send", "--app-name=Signoff", "--", "Signoff"]


class Desktop:
    def __init__(self, config: ChannelConfig) -> None:
        self.command = APPLE if sys.platform == "darwin" else OTHERS
        if not shutil.which(self.command[0]):
            raise NotSent(f"`{self.command[0]}` is missing. Install it, and try again.")

    def parts(self, text: str) -> list[str]:
        escape = str if self.command is APPLE else _escaped
        return split(text.replace("\0", "\ufffd"), LONGEST, escape)

    def send(self, post: Post) -> str:
        name = self.command[0]
        command: list[str | bytes] = [*self.command, post.text.encode(errors="replace")]
        try:
            done = subprocess.run(command, input=b"", capture_output=True, timeout=SECONDS)
        except subprocess.TimeoutExpired:
            raise Unclear(f"`{name}` gave no answer in {SECONDS} s.") from None
        except OSError as error:
            raise NotSent(f"`{name}` cannot be run: {error.strerror}.") from None
        if done.returncode:
            said = headline(done.stderr.decode(errors="replace"), 200) or done.returncode
            raise NotSent(f"`{name}` failed: {said}. Check that a desktop session is running.")
        return f"shown by {name}"

    def find(self, post: Post, since: float) -> str | None:
        raise Refused("A desktop keeps no list of its notices.")

    def close(self) -> None:
        pass


def _escaped(text: str) -> str:
    """Escape text twice: notify-send reads backslashes as C does, and the desktop reads HTML."""
    return html.escape(text, quote=False).replace("\\", "\\\\")
