"""The usual commands of a repository that names none."""

from collections.abc import Collection
from pathlib import Path

from signoff.code.languages.base import Read, has_make_test
from signoff.code.languages.table import LANGUAGES

# For each lock file: the folder that it is installed into, and the command that does so.
INSTALLS = {
    "uv.lock": (".venv", "uv sync"),
    "pnpm-lock.yaml": ("node_modules", "pnpm install"),
    "yarn.lock": ("node_modules", "yarn install"),
    "package-lock.json": ("node_modules", "npm ci"),
}


def detect_command(paths: Collection[str], read: Read) -> str | None:
    """The usual test command of a project with these files, if it has one."""
    leading = [each for each in LANGUAGES.values() if any(f in paths for f in each.leading_files)]
    for language in (*leading, *LANGUAGES.values()):
        command = language.usual_command(paths, read)
        if command:
            return command
    return "make test" if has_make_test(read) else None


def install_command(paths: Collection[str], root: Path) -> str | None:
    """The command to run in a clone that has a lock file, and nothing installed from it."""
    for lock, (folder, command) in INSTALLS.items():
        if lock in paths and not (root / folder).exists():
            return command
    return None
