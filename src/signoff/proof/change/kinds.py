"""What kinds of thing a change alters: its docs, its tests, its dependencies or its version."""

import re
from typing import Literal

from signoff.code.languages.base import Source, file_names
from signoff.code.languages.table import LANGUAGES, parse
from signoff.code.syntax import span
from signoff.code.tests import inline_tests
from signoff.proof.change.files import ChangedFile
from signoff.proof.change.formats import format_of, says_the_same
from signoff.proof.change.manifests import (
    DEPENDENCY_KEYS,
    PROSE_KEY,
    VERSION,
    VERSION_KEY,
    dependent_language,
    holds_requirements,
    is_version_file,
    manifest_name,
    settings_in,
)
from signoff.proof.change.requirements import added_requirements
from signoff.proof.change.values import same_code, values_in
from signoff.text import decode

Kind = Literal["docs", "tests", "deps", "version", "other"]

CHORES = file_names(r"\.(?:gitignore|editorconfig|mailmap)")
BENCH = re.compile(r"bench(?:es|marks?)?/")
SHEBANG = re.compile(r"\A#!.*")
LOCKED_VERSION = re.compile(rf'(?m)^(\s*"?version"?\s*[:=]\s*)"{VERSION.pattern}"')


def kinds_in(file: ChangedFile) -> set[Kind]:
    """What the change to one file alters. Layout and comments count as docs."""
    if is_aside(file):
        return set()
    if file.role == "docs":
        return {"docs"}
    if file.old and file.new and file.old.mode != file.new.mode:
        return {"other"}
    if file.role == "test":
        return {"docs" if _is_only_reworded(file) else "tests"}
    if manifest_name(file.path) in DEPENDENCY_KEYS:
        return _kinds_in_manifest(file)
    if holds_requirements(file.path):
        return {"version" if _only_follows_version(file) else "deps"}
    if _is_only_reworded(file):
        return {"docs"}
    if file.role == "code" and not changes_code(file):
        return {"tests"}  # those inside it
    return {"version" if is_version_file(file) or _only_sets_version(file) else "other"}


def is_aside(file: ChangedFile) -> bool:
    """Whether no user of the product meets this file, as with .gitignore or a new benchmark."""
    return bool(CHORES.search(file.path) or (BENCH.match(file.path) and not file.old))


def changes_code(file: ChangedFile) -> bool:
    """Whether production code differs by more than its layout, prose and inline tests."""
    if file.role != "code":
        return False
    if not (file.old and file.new) or file.old.mode != file.new.mode:
        return True
    old, new = file.old_source, file.new_source
    if not (old and new):
        return not _is_only_reworded(file)
    return not _same_source(_without_tests(old), _without_tests(new))


def _is_only_reworded(file: ChangedFile) -> bool:
    if not (file.old and file.new):
        return False
    if file.old_source and file.new_source:
        return _same_source(file.old_source, file.new_source)
    return bool(format_of(file.path)) and says_the_same(file.path, file.old_bytes, file.new_bytes)


def _same_source(old: Source, new: Source) -> bool:
    if SHEBANG.findall(old.text) != SHEBANG.findall(new.text):
        return False
    if old.language.hidden_words(old) != new.language.hidden_words(new):
        return False
    return same_code(old, new, old.root, new.root)


def _without_tests(source: Source) -> Source:
    """A production file without its inline tests."""
    cuts = [(start, end, "") for start, end in inline_tests(source)]
    if not cuts:
        return source
    return parse(source.path, source.edited(cuts)) or source


def _only_sets_version(file: ChangedFile) -> bool:
    old, new = file.old_source, file.new_source
    if not (old and new and file.old and file.new):
        texts = decode(file.old_bytes), decode(file.new_bytes)
        return any(each.only_sets_version(file.path, *texts) for each in LANGUAGES.values())
    return _same_source(_without_versions(old), _without_versions(new))


def _without_versions(source: Source) -> Source:
    edits = [(*span(each.node), "0") for each in values_in(source).values() if each.is_version]
    return parse(source.path, source.edited(edits)) or source


def _kinds_in_manifest(file: ChangedFile) -> set[Kind]:
    try:
        old = settings_in(file.path, file.old_bytes)
        new = settings_in(file.path, file.new_bytes)
    except ValueError:
        return {"other"}
    kinds: set[Kind] = set()
    for key in old.keys() | new.keys():
        if old.get(key) == new.get(key):
            continue
        if re.match(DEPENDENCY_KEYS[manifest_name(file.path)], key):
            kinds.add("deps")
        elif VERSION_KEY.fullmatch(key) and VERSION.fullmatch(str(new.get(key))):
            kinds.add("version")
        else:
            kinds.add("docs" if PROSE_KEY.fullmatch(key) else "other")
    return kinds or {"docs"}


def _only_follows_version(file: ChangedFile) -> bool:
    """Whether a lock file differs only in the version that it gives the project itself."""
    language = dependent_language(file.path)
    old, new = (
        LOCKED_VERSION.sub(r"\1", decode(each)) for each in (file.old_bytes, file.new_bytes)
    )
    if language and language.locked_version:
        old, new = (re.sub(language.locked_version, r"\1", text) for text in (old, new))
    return old == new and not added_requirements(file)
