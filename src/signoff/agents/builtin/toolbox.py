"""Running the built-in agent's tools.

Each call is a sandboxed process, so the host never opens a path that the model chose.
"""

import base64
import json
import re
import shlex
from collections.abc import Callable
from contextlib import suppress

from signoff.agents.base import Workplace
from signoff.agents.builtin.tools import TOOLS, ToolCall
from signoff.sandbox.run import Finished, run
from signoff.text import printable

COMMAND_SECONDS = 540  # under the default `idle_timeout`, so that the model hears of a hang
FILE_SECONDS = 30
MAX_FILE_BYTES = 700_000  # even in base 64, this fits in the output that `run` keeps
SHELL = """shell=$(command -v bash || echo /bin/sh); exec "$shell" -c 'eval "$(cat)"' """
LOAD = f"""
[ -d "$0" ] && echo "it is a folder, which holds:" $(ls -A "$0" | head -n 100) && exit 1
[ -f "$0" ] || {{ echo "there is no such file"; exit 2; }}
[ -r "$0" ] || {{ echo "it is not readable"; exit 1; }}
head -c {MAX_FILE_BYTES + 1} "$0" | base64"""
SAVE = 'mkdir -p "$(dirname "$0")" && cat > "$0"'


class Mistake(Exception):
    """A tool call that cannot be carried out. The model is told why, and may try again."""


class Toolbox:
    """Carries out tool calls, and cuts each result to about `room` characters.

    `stop` is called often with the bytes of output so far, and ends a command by returning
    something true.
    """

    def __init__(self, place: Workplace, stop: Callable[[int], object], room: int) -> None:
        self.place, self.stop, self.room = place, stop, room

    def use(self, call: ToolCall) -> str:
        try:
            if call.name not in TOOLS:
                raise Mistake(f"there is no tool `{call.name}`. Use one of: {', '.join(TOOLS)}.")
            result = {"shell": self._shell, "read": self._read, "edit": self._edit}[call.name](call)
        except Mistake as mistake:
            self.place.log("[failed]\n")
            result = f"Error: {mistake}"
        extra = len(result) - self.room
        if extra > 0:
            head = self.room // 3
            result = f"{result[:head]}\n[{extra} characters cut]\n{result[head + extra :]}"
        return printable(result)

    def _shell(self, call: ToolCall) -> str:
        match call.arguments.get("command"):
            case [str(), "-c" | "-lc", str(command)]:
                pass
            case list(words):  # one command's words, or several commands
                lines = all(" " in str(word) for word in words)
                command = "\n".join(map(str, words)) if lines else shlex.join(map(str, words))
            case _:
                command = _text(call, "command")
        done = self._run([SHELL], command.encode(errors="replace"), COMMAND_SECONDS, self.stop)
        if done.exit_code is None:
            why = f"It {done.breach.message}" if done.breach else "It was stopped"
            return f"{done.output}\n[{why}.]"
        return f"{done.output}\n[exit status {done.exit_code}]".lstrip("\n")

    def _read(self, call: ToolCall) -> str:
        lines = (self._load(_path(call)) or "").splitlines(keepends=True)
        start = str(call.arguments.get("start", 1))
        first = max(1, int(start)) if re.fullmatch("[0-9]{1,9}", start) else 1
        shown = ""
        for number, line in enumerate(lines[first - 1 :], first):
            if shown and len(shown) + len(line) > self.room - 80:
                return f"{shown}[It has {len(lines)} lines. Read on with start={number}.]"
            shown += line
        return shown or f"[It has {len(lines)} lines.]"

    def _edit(self, call: ToolCall) -> str:
        path, new = _path(call), _text(call, "new")
        old = _text(call, "old") if "old" in call.arguments else ""
        text = self._load(path, may_be_absent=not old) or ""
        if "\r\n" in text and "\r" not in old + new:
            old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
        if old and old not in text:
            raise Mistake(
                f"`old` is not in {path}. Read it, and copy the text and its indentation."
            )
        count = text.count(old)
        if old and count > 1:
            raise Mistake(f"`old` occurs {count} times in {path}. Include the lines around it.")
        # An empty `old` could mean "append" as well as "replace all", so do not guess.
        if text and call.arguments.get("old") == "":
            raise Mistake(f"{path} exists. Give the `old` text, or no `old` to replace all of it.")
        text = text.replace(old, new) if old else new
        try:
            done = self._file(SAVE, path, text.encode(errors="surrogateescape"))
        except UnicodeEncodeError:
            raise Mistake("`new` is not valid Unicode.") from None
        if done.exit_code != 0:
            raise Mistake(f"cannot write {path}: {done.output.strip()}")
        return f"{'Edited' if old else 'Wrote'} {path}."

    def _load(self, path: str, *, may_be_absent: bool = False) -> str | None:
        done = self._file(LOAD, path)
        if done.exit_code == 2 and may_be_absent:
            return None
        if done.exit_code != 0:
            raise Mistake(f"cannot read {path}: {done.output.strip()}. Look around with `shell`.")
        with suppress(ValueError):
            data = base64.b64decode(done.stdout)
            if len(data) <= MAX_FILE_BYTES and b"\0" not in data:
                return data.decode(errors="surrogateescape")
        raise Mistake(f"{path} is binary, or over {MAX_FILE_BYTES:,} bytes. Use `shell` for it.")

    def _file(self, script: str, path: str, data: bytes = b"") -> Finished:
        """Run a script that reads or writes a file.

        It reports progress but ignores a request to stop, since stopping half-way could leave the
        file empty.
        """
        return self._run([script, path], data, FILE_SECONDS, lambda size: self.stop(size) and False)

    def _run(
        self, arguments: list[str], stdin: bytes, seconds: float, stop: Callable[[int], object]
    ) -> Finished:
        place, argv = self.place, ["/bin/sh", "-c", *arguments]
        return run(place.sandbox, place.box, argv, stdin=stdin, timeout=seconds, stop=stop)


def _text(call: ToolCall, name: str) -> str:
    value = call.arguments.get(name)
    if not isinstance(value, str):
        shape = json.dumps({key: f"<{kind}>" for key, kind in TOOLS[call.name][1].items()})
        raise Mistake(f"`{call.name}` needs `{name}` as a string. Send valid JSON, like {shape}.")
    return value


def _path(call: ToolCall) -> str:
    path = printable(_text(call, "path").strip())[:4096]
    return f"./{path}" if path.startswith("-") else path
