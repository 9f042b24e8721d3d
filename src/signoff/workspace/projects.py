"""One project among several in a repository: where it is, and how its tests are usually run."""

import posixpath
from collections.abc import Collection

from signoff.code.languages.base import Read
from signoff.code.languages.table import LANGUAGES
from signoff.proof.change.roles import role_of
from signoff.workspace.detect import detect_command

# A workspace has one of these, at the root, and it says which package manager its projects use.
SHARED_LOCKS = ("pnpm-lock.yaml", "yarn.lock")


def project_around(folder: str, paths: Collection[str], read: Read) -> str:
    """The nearest folder, from `folder` up, with a manifest and tests. The root is ""."""
    manifests = ["Makefile", *(name for each in LANGUAGES.values() for name in each.project_files)]
    while folder:
        has_manifest = any(f"{folder}/{name}" in paths for name in manifests)
        is_for_tests = role_of(f"{folder}/file", set()) == "test"
        if has_manifest and not is_for_tests and command_in(folder, paths, read):
            break
        folder = posixpath.dirname(folder)
    return folder


def command_in(project: str, paths: Collection[str], read: Read) -> str | None:
    """The usual test command of a project, to be run from its folder."""
    if not project:
        return detect_command(paths, read)
    prefix = f"{project}/"
    inside = [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]
    inside += [name for name in SHARED_LOCKS if name in paths]
    return detect_command(dict.fromkeys(inside), lambda path: read(prefix + path))
