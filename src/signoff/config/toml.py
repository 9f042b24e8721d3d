"""TOML into typed records, with errors that give the file, the line and the nearest valid key."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin

import msgspec

from signoff.config.durations import Seconds, parse_duration
from signoff.config.utf8 import read_text, require_utf8
from signoff.errors import SignoffError

T = TypeVar("T")
Table = dict[str, Any]
Key = tuple[str, ...]
FullPaths = Annotated[tuple[str, ...], "each starts at / or ~"]
MAX_BYTES = 1_000_000
UNKNOWN = "is not a setting"


class Source(msgspec.Struct, frozen=True):
    """A config file's bytes, and the name to give it in an error."""

    name: str
    data: bytes


class BadValue(Exception):
    def __init__(self, key: Key, problem: str) -> None:
        self.key, self.problem = key, problem


def read_source(path: Path) -> Source | None:
    if not os.path.lexists(path):
        return None
    if not path.is_file():
        message = f"{path} is a folder or a broken link. Make it a file, or remove it."
        raise SignoffError("bad-config", message)
    with path.open("rb") as file:
        return Source(str(path), file.read(MAX_BYTES + 1))


def load(kind: type[T], sources: Iterable[Source | None], misplaced: Mapping[str, str]) -> T:
    """Read the sources into one record, with later ones overriding earlier ones key by key.

    `misplaced` gives the error text for each top-level key that belongs in another file.
    """
    layers = [(source.name, text_of(source)) for source in sources if source]
    merged: Table = {}
    for name, text in layers:
        merged = _merge(merged, _parse(name, text))
    try:
        for key in merged.keys() & misplaced.keys():
            raise BadValue((key,), misplaced[key])
        record: T = convert(merged, kind, ())
    except BadValue as bad:
        where = _locate(layers, bad.key)
        top_level_keys = getattr(kind, "__struct_fields__", ())
        if bad.problem.startswith(UNKNOWN) and bad.key[-1] in top_level_keys:
            bad.problem = f"{UNKNOWN} of this table. Move it above the first [table]."
        raise SignoffError("bad-config", f"{where}: `{'.'.join(bad.key)}` {bad.problem}") from None
    return record


def table(source: Source) -> Table:
    return _parse(source.name, text_of(source))


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choice to a wrong word, or else lists them all."""
    import difflib

    known = sorted(choices)
    close = difflib.get_close_matches(word.lower(), known, n=1)
    if close:
        return f"Did you mean `{close[0]}`?"
    return f"Choose from: {', '.join(known)}." if known else ""


def text_of(source: Source) -> str:
    if len(source.data) > MAX_BYTES:
        raise SignoffError("bad-config", f"{source.name} is over the limit of 1 MB. Shorten it.")
    return read_text(source.data, source.name, "bad-config")


def _parse(name: str, text: str) -> Table:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        found = re.search(r"at line (\d+)", str(error))
        line = int(found[1]) if found else text.count("\n") + 1
        raise SignoffError(
            "bad-config",
            f"{name}:{line}: this is not valid TOML: {error}. "
            'Each line reads `key = value`, with plain spaces, and text in "straight quotes".',
        ) from None


def _merge(under: Table, over: Table) -> Table:
    merged = dict(under)
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(under.get(key), dict)
        merged[key] = _merge(under[key], value) if both_tables else value
    return merged


def convert(value: Any, kind: Any, key: Key) -> Any:
    """Convert a parsed value to the type `kind`, or raise `BadValue` with the key that is wrong."""
    try:
        if kind == Seconds:
            return parse_duration(value)
        if isinstance(value, dict) and get_origin(kind) is dict:
            return {k: convert(v, get_args(kind)[1], (*key, k)) for k, v in value.items()}
        if isinstance(value, dict) and isinstance(kind, type) and issubclass(kind, msgspec.Struct):
            return _record(value, kind, key)
        return _checked(msgspec.convert(value, kind), kind)
    except (SignoffError, ValueError, msgspec.ValidationError) as error:
        raise BadValue(key, f"is not valid: {_advice(error, value, kind, key)}") from None


def _checked(value: Any, kind: Any) -> Any:
    for item in value if isinstance(value, tuple) else [value]:
        if isinstance(item, str) and "\0" in require_utf8(item, "it"):
            raise ValueError("take the NUL character out")
        if kind == FullPaths and not os.path.expanduser(item).startswith("/"):  # noqa: PTH111
            raise ValueError(f"write {item!r} as a full path")
    return value


def _record(values: Table, kind: type[msgspec.Struct], key: Key) -> msgspec.Struct:
    fields = {field.name: field for field in msgspec.structs.fields(kind)}
    for name in values:
        if name not in fields:
            raise BadValue((*key, name), f"{UNKNOWN}. {suggest(name, fields)}")
    for name, field in fields.items():
        if field.required and name not in values:
            raise BadValue(key, f"needs a value for `{name}`.")
    return kind(**{k: convert(v, fields[k].type, (*key, k)) for k, v in values.items()})


def _advice(error: Exception, value: Any, kind: Any, key: Key) -> str:
    """Turn a validation error into words that tell the user what to write."""
    choices = [choice for choice in get_args(kind) if isinstance(choice, str)]
    if choices and "enum" in str(error):
        return f"{value!r} is unknown. {suggest(str(value), choices)}"
    if isinstance(value, str) and not value.strip():
        return "it is empty."
    if "Expected `object`" in str(error) and hasattr(kind, "__struct_fields__"):
        example = f"[{'.'.join(key)}], with a line such as `{kind.__struct_fields__[0]} = ...`"
        return f"it takes a [table]. Write {example} under it."
    if "Expected `array`" in str(error) and isinstance(value, str):
        import tomlkit  # late: only this message needs it

        items = value.split() if key[-1] == "command" else [value]  # a program and its arguments
        return f"it takes a list, like {tomlkit.item(items).as_string()}."
    return str(error).rstrip(".").replace("`object`", "a [table]") + "."


def _locate(layers: list[tuple[str, str]], key: Key) -> str:
    """The file and line where `key` is written, or else the nearest table that would hold it.
    tomllib keeps no line numbers, so this scans the text.
    """
    best = 0
    where = layers[-1][0]
    for name, text in reversed(layers):
        table: Key = ()
        for number, line in enumerate(text.split("\n"), 1):
            found = re.match(r"\s*+(\[++)?([^=\]#]++)[=\]]", line)  # a [table], or a key
            if not found:
                continue
            parts = tuple(part.strip(" \t\"'") for part in found[2].split("."))
            written = parts if found[1] else table + parts
            table = parts if found[1] else table
            depth = min(len(written), len(key))
            if written[:depth] == key[:depth] and depth > best:
                best, where = depth, f"{name}:{number}"
    return where
