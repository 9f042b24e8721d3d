"""Which edits to the harness could alter what existing tests do or report."""

import configparser
import difflib
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

from signoff.code.syntax import tokens
from signoff.proof.change.edits import added_names, only_adds
from signoff.proof.change.files import Change, ChangedFile
from signoff.proof.verdict import Reason
from signoff.text import decode


def _ini(text: str) -> dict[str, Any]:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    return {name: dict(section) for name, section in parser.items()}


# For each manifest: how to read it, and the dotted keys that bear on tests.
MANIFESTS: dict[str, tuple[Callable[[str], Any], str]] = {
    "pyproject.toml": (
        tomllib.loads,
        r"tool\.(pytest|coverage|tox|poe|taskipy|hatch\.envs|pdm\.scripts|pixi)|.*pytest11",
    ),
    "setup.cfg": (_ini, r"tool:pytest|coverage:|tox:|testenv|aliases|.*pytest11"),
    "tox.ini": (_ini, r"pytest|coverage:|testenv(\.|:py|:.*test)"),
    "pytest.ini": (_ini, r""),
    "Cargo.toml": (
        tomllib.loads,
        r"lib\.(test|doctest|harness|path)|test\b|bin\b|profile|patch|replace|features\.default"
        r"|workspace\.(exclude|default-members)|package\.(auto|build)",
    ),
    "package.json": (
        lambda text: json.loads(text or "{}"),
        r"scripts\.|(jest|vitest|mocha|ava|tap|babel|c8|nyc|config|imports)\b",
    ),
}
DECLARATIONS = re.compile(r".*\.markers$")
CI_FILE = re.compile(r"\.(github|gitea|circleci)/|\.(gitlab-ci|travis)\.yml")
CI_MATTERS = re.compile(
    r"(?i)test|check|signoff|continue-on|allow_fail|\|\||^\s*-?\s*(if|on|when|paths\S*|branches):"
    r"|\b(push|pull_request|make|tox|nox)\b"
)


def harness_edits(change: Change, commands: str) -> Iterator[Reason]:
    for file in change.with_role("harness"):
        if not _is_harmless(change, file, commands):
            line = next((number for number, _, _ in _edited_lines(file)), None)
            message = "This edit can alter how tests are run or reported."
            yield Reason("harness-edited", message, file.path, line)


def _is_harmless(change: Change, file: ChangedFile, commands: str) -> bool:
    name, old, new = posixpath.basename(file.path), file.old_source, file.new_source
    if file.old and file.new and file.old.mode != file.new.mode:
        return False
    if old and new and file.old and file.new and tokens(old.root) == tokens(new.root):
        return True
    if name == "conftest.py" and old and new:
        # A fixture that an old test already asks for would replace the one that it gets.
        return only_adds(old, new) and not _asked_for(change, added_names(old, new))
    if name in MANIFESTS and not (name == "tox.ini" and re.search(r"\btox\b", commands)):
        return _same_for_tests(file, commands, *MANIFESTS[name])
    return _lines_are_inert(file, name)


def _asked_for(change: Change, names: set[str]) -> bool:
    users = change.read(change.base, change.mentioning(change.base, names))
    pattern = re.compile(rf"def (?:test\w*\([^)]*\b)?(?:{'|'.join(names)})\b")
    return any("test" in path and pattern.search(decode(data)) for path, data in users.items())


def _same_for_tests(
    file: ChangedFile, commands: str, read: Callable[[str], Any], matters: str
) -> bool:
    try:
        old, new = (dict(_flat(read(decode(data)))) for data in (file.old_bytes, file.new_bytes))
    except (ValueError, configparser.Error, RecursionError):
        return False
    scripts = {key[8:]: str(value) for key, value in old.items() if key.startswith("scripts.")}
    called = _scripts_called(scripts, commands)
    for key in old.keys() | new.keys():
        if old.get(key) == new.get(key) or DECLARATIONS.match(key) or not re.match(matters, key):
            continue
        if not key.startswith("scripts.") or re.sub(r"^(pre|post)", "", key[8:]) in called:
            return False
    return True


def _scripts_called(scripts: dict[str, str], commands: str) -> set[str]:
    called, text = {"test"}, commands
    while True:
        text += " ".join(
            scripts.get(f"{when}{name}", "") for name in called for when in ("pre", "", "post")
        )
        named = {name for name in scripts if name in text or f"{name.partition(':')[0]}:*" in text}
        if named <= called:
            return called
        called |= named


def _flat(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict):
        yield key[1:], value
        return
    for name, item in value.items():
        yield from _flat(item, f"{key}.{name}")


def _lines_are_inert(file: ChangedFile, name: str) -> bool:
    edited = [(sign, text) for _, sign, text in _edited_lines(file)]
    if CI_FILE.match(file.path):
        return not file.old or not any(CI_MATTERS.search(t) and "uses:" not in t for _, t in edited)
    if name == "go.mod":
        return not any(re.search(r"=>|^module|^ignore", text) for _, text in edited)
    if name == "setup.py":
        return not any(re.search(r"(?i)test|cmdclass", text) for _, text in edited)
    if name.lower().endswith("makefile") and file.old:
        return _only_new_targets(decode(file.old_bytes), decode(file.new_bytes))
    return not edited and bool(file.old and file.new)


def _only_new_targets(old: str, new: str) -> bool:
    waiting = _make_rules(old)[::-1]
    for rule in _make_rules(new):
        if waiting and rule == waiting[-1]:
            waiting.pop()
            continue
        target = re.match(r"([\w-]+) *:(?!:?=)", rule)
        if not target or re.search(rf"\b{target[1]}\b", old):
            return False
    return not waiting


def _make_rules(text: str) -> list[str]:
    """Each rule with its recipe, and each other line that means something."""
    meant = re.sub(r"(?m)^(?:#.*|\.PHONY.*|VERSION *[:?]?=.*|\s*)(?:\n|\Z)", "", f"{text}\n")
    return re.findall(r"(?m)^.+\n(?:\t.*\n)*", meant)


def _edited_lines(file: ChangedFile) -> Iterator[tuple[int, str, str]]:
    """Lines that were added or removed, other than blank ones and comments."""
    old, new = (decode(data[: 2**17]).splitlines() for data in (file.old_bytes, file.new_bytes))
    if len(file.new_bytes) > 2**17:
        yield 1, "-", "test"  # too long to read, so it may do anything
    for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new).get_opcodes():
        lines = [(c + 1, "-", text) for text in old[a:b]]
        lines += [(number, "+", text) for number, text in enumerate(new[c:d], c + 1)]
        if kind != "equal":
            yield from (line for line in lines if re.match(r"\s*(?:[^\s#]|#!)", line[2]))
