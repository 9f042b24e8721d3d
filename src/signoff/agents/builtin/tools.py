"""The built-in agent's tools: how they are described to a model, and how its calls are read."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from msgspec import Struct

from signoff.text import printable

TOOLS = {
    "shell": (
        "Run a shell command in the repository's root. Each call starts afresh, and background "
        "processes end with it.",
        {"command": "string"},
    ),
    "read": (
        "Read a text file, from the line `start` if that is given.",
        {"path": "string", "start": "integer"},
    ),
    "edit": (
        "Replace `old`, which must occur exactly once in the file, with `new`. To create a file, "
        "leave `old` out.",
        {"path": "string", "old": "string", "new": "string"},
    ),
}
OPTIONAL = ("start", "old")
# Other names that models use for each tool and argument, out of habit from other agents. A name is
# matched in lower case, with everything but letters removed.
ALIASES = {
    "shell": "bash|sh|exec(ute)?|terminal|(run|exec(ute)?)?(shell|bash)?(command|cmd)|run(shell)?",
    "read": "(read|view|open|cat)(file)?",
    "edit": "(edit|write|create|(str|search)?replace)(file)?",
    "command": "cmd|commands|script|code|input",
    "path": "file(path|name)?|targetfile",
    "start": "offset|(start|from)?line|linestart",
    "old": "old(str|string|text)|search|find",
    "new": "new(str|string|text)|replace(ment)?|contents?|(file)?text",
}


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: dict[str, Any]

    def __str__(self) -> str:
        subject = self.arguments.get("command") or self.arguments.get("path") or ""
        return printable(" ".join(f"[{self.name}] {subject}".split()))


def schemas() -> list[dict[str, Any]]:
    described = []
    for name, (description, types) in TOOLS.items():
        parameters = {
            "type": "object",
            "properties": {key: {"type": kind} for key, kind in types.items()},
            "required": [key for key in types if key not in OPTIONAL],
        }
        function = {"name": name, "description": description, "parameters": parameters}
        described.append({"type": "function", "function": function})
    return described


def understand(call_id: str, name: str, given: object) -> ToolCall:
    """Read a call as the model meant it, despite wrong names or malformed JSON.

    Arguments that still cannot be read are dropped, and the tool then asks for them again.
    """
    name = _meant(name.rpartition(".")[2], list(TOOLS))
    for _ in range(2):  # some encode them twice
        given = _decoded(given) if isinstance(given, str) else given
    names = list(TOOLS[name][1]) if name in TOOLS else []
    if names and isinstance(given, str) and given.strip()[:1] not in ("", "{"):
        given = {names[0]: given}
    pairs = given.items() if isinstance(given, dict) else ()
    return ToolCall(call_id, name, {_meant(str(k), names): v for k, v in pairs if v is not None})


def _meant(word: str, names: list[str]) -> str:
    """The one of `names` that `word` is, or is an alias for.

    An unknown word is returned as it is.
    """
    plain = re.sub("[^a-z]", "", word.lower())
    return next((name for name in names if re.fullmatch(f"{name}|{ALIASES[name]}", plain)), word)


def _decoded(text: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return json.loads(json.dumps(ast.literal_eval(text[:100_000])))  # Python's quotes
    return text
