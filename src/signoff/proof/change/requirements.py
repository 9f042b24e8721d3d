"""The Python and Node packages that a file asks for, and how a change alters those."""

import json
import posixpath
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct
from packaging.requirements import InvalidRequirement
from packaging.requirements import Requirement as Pep508
from packaging.utils import canonicalize_name

from signoff.proof.change.files import ChangedFile
from signoff.proof.change.manifests import (
    DEPENDENCY_KEYS,
    NODE_LOCK,
    PIP_LIST,
    PYTHON_LOCK,
    Settings,
    dependent_language,
    settings_in,
)
from signoff.text import decode

# In the name of a file or a group: its packages are tools, and the product runs without them.
FOR_DEVELOPERS = re.compile(
    r"(?i)(?<![a-z])(?:dev|test|doc|lint|typ[ei]|mypy|style|format|bench|example|build|release"
    r"|ci(?![a-z]))|groups?\.|constraints"
)
# pip's lines that name another file or the project itself, or only say how to install.
NO_PACKAGE = re.compile(
    r"-[rc]|--(?:requirement|constraint|require-hashes|(?:no|only|prefer)-binary)"
    r"|(?:-e +|--editable[ =])?\.|$"
)
IN_THE_REPOSITORY = ("workspace:", "file:", "link:", "portal:", "./", "../")
POETRY_KEY = re.compile(
    r"(?:tool\.poetry\..*?dependencies|(?:dev-)?packages)\.(.+?)"
    r"(?:\.(version|extras|optional|python|markers|platform|source|git|rev|tag|branch|url|path"
    r"|develop|editable|index|ref|allow-prereleases))?"
)
PNPM_ENTRY = re.compile(r"(?m)^  '?/?((?:@[^/\s]+/)?[^@/\s']+)[@/](\d+\.\d+\.\d+[^\s(:'_]*)")
YARN_ENTRY = re.compile(r'(?m)^"?(@?[^@\s"]+)@(?!workspace:).*:\n  version:? "?([^\s"]+)')


class Requirement(Struct, frozen=True):
    ecosystem: Literal["python", "node"]
    name: str  # "python" is the interpreter; "" is a line that could not be read
    text: str  # as a message shows it
    allowed: str = ""  # a specifier or a range, in the ecosystem's own syntax
    locked: frozenset[str] = frozenset()  # or else the versions in a lock file
    url: str = ""  # or else where it comes from
    marker: str = ""
    is_needed: bool = True  # by the product, unlike a developer's tool or an entry of a lock file


def added_requirements(file: ChangedFile) -> list[Requirement]:
    """Those that the file gains or alters."""
    before = {_meaning(each) for each in requirements_in(file.path, file.old_bytes)}
    now = dict.fromkeys(requirements_in(file.path, file.new_bytes))
    return [each for each in now if _meaning(each) not in before]


def dropped_requirements(file: ChangedFile) -> list[Requirement]:
    """The packages that the file said the product needs, and no longer does."""
    kept = {each.name for each in requirements_in(file.path, file.new_bytes) if each.is_needed}
    before = {
        each.name: each for each in requirements_in(file.path, file.old_bytes) if each.is_needed
    }
    return [each for name, each in before.items() if name not in {*kept, "", "python"}]


def requirements_in(path: str, data: bytes) -> list[Requirement]:
    """Nothing for a file of another kind. One that cannot be read gives one with no name."""
    name = posixpath.basename(path)
    try:
        return list(_read(path, name, data)) if data else []
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
        return [Requirement("python", "", f"what {name} lists", url=decode(data))]


def _meaning(each: Requirement) -> tuple[object, ...]:
    return each.name, each.allowed, each.locked, each.url, each.marker, each.is_needed


def _read(path: str, name: str, data: bytes) -> Iterable[Requirement]:
    if PIP_LIST.search(path):
        return _pip_lines(decode(data), is_needed=not FOR_DEVELOPERS.search(path))
    if PYTHON_LOCK.search(path):
        return _python_lock(name, decode(data))
    if NODE_LOCK.search(path):
        return _node_lock(name, decode(data))
    if name not in DEPENDENCY_KEYS or dependent_language(path):
        return ()
    settings = settings_in(path, data)
    listed = {key: each for key, each in settings.items() if re.match(DEPENDENCY_KEYS[name], key)}
    return _node_manifest(listed) if name == "package.json" else _python_manifest(listed)


# Python


def _pip_lines(text: str, *, is_needed: bool) -> Iterator[Requirement]:
    for line in text.replace("\\\n", " ").split("\n"):
        written = re.split(r"(?:^|\s)(?:#|--hash)", line)[0].strip()
        if not NO_PACKAGE.match(written):
            yield _pep_508(written, is_needed)


def _pep_508(written: str, is_needed: bool) -> Requirement:
    try:
        parsed = Pep508(written)
    except InvalidRequirement:
        return Requirement("python", "", written, url=written)
    return Requirement(
        "python",
        canonicalize_name(parsed.name),
        written,
        allowed=str(parsed.specifier),
        url=parsed.url or "",
        marker=str(parsed.marker or ""),
        is_needed=is_needed,
    )


def _python_manifest(listed: Settings) -> Iterator[Requirement]:
    for key, value in listed.items():
        table = POETRY_KEY.fullmatch(key)
        is_needed = not FOR_DEVELOPERS.search(key[: table.start(1)] if table else key)
        if table:
            yield from _table_entry(table[1], table[2], value, is_needed)
        elif key.endswith(("requires-python", "python_requires")):
            yield _pep_508(f"python{value}", is_needed)
        else:
            lines = [value] if isinstance(value, str) else value
            text = "\n".join(line for line in lines if isinstance(line, str))
            yield from _pip_lines(re.sub(r"(?m)^file:.*", "", text), is_needed=is_needed)


def _table_entry(name: str, field: str | None, value: Any, needed: bool) -> Iterator[Requirement]:
    """One of Poetry's or Pipenv's, which have a key for each package."""
    if field in (None, "version") and isinstance(value, str):
        yield _pep_508(name + ",".join(map(_specifier, value.split(","))), needed)
    elif field in (None, "git", "rev", "tag", "branch", "ref", "url"):
        yield Requirement("python", "", f"{name} = {value}", url=f"{name} {value}")


def _specifier(constraint: str) -> str:
    """Poetry's `^1.2`, `~1.2`, `1.2` and `*`, as pip would write them."""
    found = re.fullmatch(r"\s*([~^]?)((\d+(?:\.\d+)*)\S*)\s*", constraint)
    if not found:
        return constraint.strip().removeprefix("*")
    sign, version, numbers = found.groups()
    if not sign:
        return f"=={version}"
    parts = numbers.split(".")
    first_nonzero = next((i for i, part in enumerate(parts) if int(part)), len(parts) - 1)
    fixed = parts[:2] if sign == "~" else parts[: first_nonzero + 1]
    return f">={version},=={'.'.join(fixed)}.*"


def _python_lock(name: str, text: str) -> Iterator[Requirement]:
    if name == "Pipfile.lock":
        lock = json.loads(text)
        named = [*lock.get("default", {}).items(), *lock.get("develop", {}).items()]
        entries = [{"name": package, **entry} for package, entry in named]
    else:
        lock = tomllib.loads(text)
        entries = lock.get("package") or lock.get("packages", [])
    # A lock may hold one version of a package for each Python, and any of them will do.
    versions = defaultdict(set)
    for entry in entries:
        is_own = {"editable", "virtual", "directory"} & {*entry, *entry.get("source", ())}
        if "version" in entry and not is_own:
            versions[canonicalize_name(entry["name"])].add(entry["version"].removeprefix("=="))
    for package, locked in versions.items():
        shown = f"{package} {' or '.join(sorted(locked))}"
        yield Requirement("python", package, shown, locked=frozenset(locked), is_needed=False)


# Node


def _node_manifest(listed: Settings) -> Iterator[Requirement]:
    for key, value in listed.items():
        group, _, name = key.partition(".")
        if value.startswith(IN_THE_REPOSITORY):
            continue
        allowed = re.sub(r"^npm:.+@", "", value)
        is_needed = group in ("dependencies", "peerDependencies")
        yield Requirement("node", name, f"{name}@{value}", allowed, is_needed=is_needed)


def _node_lock(name: str, text: str) -> Iterator[Requirement]:
    if name.endswith(".json"):
        pairs = [
            (place.rpartition("node_modules/")[2], entry["version"])
            for place, entry in json.loads(text).get("packages", {}).items()
            if "node_modules/" in place and "version" in entry
        ]
    else:
        pairs = (YARN_ENTRY if name == "yarn.lock" else PNPM_ENTRY).findall(text)
    for package, version in pairs:
        locked = frozenset([version])
        yield Requirement("node", package, f"{package}@{version}", locked=locked, is_needed=False)
