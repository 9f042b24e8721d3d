"""The user's commit hooks. Signoff runs none, since they would run an agent's code on the host."""

import os
import re
from pathlib import Path

from signoff.git.repo import Repo

COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
# A comment, or a line that Git LFS writes.
IDLE_LINE = re.compile(r"\s*(#.*|command -v git-lfs .*|git lfs post-commit \"\$@\")?\s*")


def unrun_hooks(repo: Repo) -> str | None:
    """A sentence that names the hooks that `git commit` would have run, if there are any."""
    folder = _hooks_folder(repo)
    names = [name for name in COMMIT_HOOKS if _does_something(folder / name)]
    if not names:
        return None
    return f"Signoff runs no git hooks, so the commit skips yours: {', '.join(names)}."


def _hooks_folder(repo: Repo) -> Path:
    values = repo.git.maybe("config", "--path", "--get-all", "core.hooksPath") or ""
    users = values.split("\n")[:-1]  # the last is our own, which switches hooks off
    return repo.root / users[-1] if users else repo.shared / "hooks"


def _does_something(hook: Path) -> bool:
    if not (os.access(hook, os.R_OK | os.X_OK) and hook.is_file()):
        return False
    if hook.parent.name == "_":  # husky puts a stub there for every hook, and the real ones above
        return (hook.parent.parent / hook.name).is_file()
    lines = hook.read_text(errors="replace").splitlines()
    return not all(IDLE_LINE.fullmatch(line) for line in lines)
