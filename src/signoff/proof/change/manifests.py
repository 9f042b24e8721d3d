"""Files that say what a project depends on: which they are, and what else they hold."""

import ast
import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from signoff.code.languages.base import Language, Manifest, file_names
from signoff.code.languages.protocols import NEVER
from signoff.code.languages.python import parse_python
from signoff.code.languages.table import LANGUAGES
from signoff.proof.change.files import ChangedFile
from signoff.text import decode

PIP_LIST = file_names(
    r"[^/]*(?:requirements|constraints)[^/]*\.(?:txt|in) | requirements/.*\.(?:txt|in)"
)
PYTHON_LOCK = file_names(r"(?:uv|poetry|pdm|Pipfile)\.lock | pylock[^/]*\.toml")
NODE_LOCK = file_names(r"package-lock\.json | npm-shrinkwrap\.json | pnpm-lock\.yaml | yarn\.lock")
# Only a new installation shows that these were followed.
UNREAD = file_names(r"composer\.lock | bun\.lockb? | deno\.lock")

ABOUT_THE_PROJECT = r"(?:(?:project|tool\.poetry|metadata|(?:workspace\.)?package)\.)?"
VERSION_KEY = re.compile(rf"{ABOUT_THE_PROJECT}version")
PROSE_KEY = re.compile(
    rf"{ABOUT_THE_PROJECT}(?:(?:long_)?description|keywords|classifiers|categories|authors?"
    r"|author_email|maintainers|contributors|homepage|documentation|repository|bugs|funding"
    r"|(?:project_)?urls?)(?:\..*)?"
)
VERSION = re.compile(r"v?\d+\.\d[\w.+!-]*")
Settings = dict[str, Any]  # by dotted key


def _setup_arguments(text: str) -> dict[str, Any]:
    """The arguments of `setup()` that are written out, with all the other code under one key."""
    module = parse_python(text)
    assigned = {
        ast.unparse(statement.targets[0]): statement
        for statement in module.body
        if isinstance(statement, ast.Assign)
    }
    arguments = {}
    for call in [node for node in ast.walk(module) if _is_setup(node)]:
        for keyword in getattr(call, "keywords", ()):
            holder = assigned.get(ast.unparse(keyword.value), keyword)
            try:
                arguments[str(keyword.arg)] = ast.literal_eval(holder.value)
            except (ValueError, TypeError):
                continue
            holder.value = ast.Constant(None)
    return arguments | {"other code": ast.dump(module)}


def _is_setup(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "setup"


MANIFESTS = {
    **{name: each for language in LANGUAGES.values() for name, each in language.manifests.items()},
    # These two are read for their dependencies alone.
    "setup.py": Manifest(
        _setup_arguments,
        NEVER,
        dependency_keys=r"install_requires|extras_require|tests_require|python_requires",
    ),
    "Pipfile": Manifest(tomllib.loads, NEVER, dependency_keys=r"(?:dev-)?packages"),
}
DEPENDENCY_KEYS = {
    name: each.dependency_keys for name, each in MANIFESTS.items() if each.dependency_keys
}


def manifest_name(path: str) -> str:
    """The name under which a manifest is listed. One that is named after its project has a `*`."""
    name = posixpath.basename(path)
    by_extension = f"*{posixpath.splitext(name)[1]}"
    return by_extension if by_extension in MANIFESTS else name


def dependent_language(path: str) -> Language | None:
    """The language that has this among its `dependency_files`."""
    return next((each for each in LANGUAGES.values() if each.dependency_files.search(path)), None)


def holds_requirements(path: str) -> bool:
    if manifest_name(path) in DEPENDENCY_KEYS or dependent_language(path):
        return True
    return any(each.search(path) for each in (PIP_LIST, PYTHON_LOCK, NODE_LOCK, UNREAD))


def is_version_file(file: ChangedFile) -> bool:
    """Whether the file holds the project's version and nothing else."""
    is_named_so = posixpath.basename(file.path).lower() in ("version", "version.txt")
    return is_named_so and bool(VERSION.fullmatch(decode(file.new_bytes).strip()))


def settings_in(path: str, data: bytes) -> Settings:
    """What one of the manifests in DEPENDENCY_KEYS says. Raises ValueError if it does not parse."""
    try:
        return dict(flattened(MANIFESTS[manifest_name(path)].read(decode(data))))
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(str(error)) from error


def flattened(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting in nested dictionaries, with its dotted key."""
    if not isinstance(value, dict):
        yield key[1:], value
        return
    for name, item in value.items():
        yield from flattened(item, f"{key}.{name}")
