"""The user's own commands, which have to pass on the work."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from signoff.config.project import Check
from signoff.files import temporary
from signoff.proof.asked.records import SCRIPT, Asked, Files, laid_over
from signoff.proof.change.files import Change
from signoff.proof.execution.executor import CheckExecutor
from signoff.proof.verdict import Reason
from signoff.sandbox.base import Mount
from signoff.text import for_display
from signoff.words import last_words

SHOWN_OUTPUT = 400


def must_failures(executor: CheckExecutor, change: Change, asked: Asked) -> Iterator[Reason]:
    """Run each command on the snapshot, with the user's version of any script that it names."""
    inside = {path: file for path, file in asked.must_scripts.items() if not path.startswith("/")}
    tree = laid_over(change.vault, change.snapshot, inside)
    replaced = [file.path for file in change.files if file.path in inside]
    remark = f" The change's edits to {', '.join(replaced)} were left out." if replaced else ""
    with temporary(executor.box.scratch) as folder:
        more = list(_mounts(asked.must_scripts, folder))
        for check in asked.must:
            purpose = "Running a command that must pass"
            run = executor.run(
                purpose, _placed(executor, check, asked), tree, variant=True, more=more
            )
            if run.breach:
                yield Reason("must-failed", f"`{check.commands[0]}` {run.breach.message}.{remark}")
            elif run.exit_code != 0:
                said = last_words(for_display(run.output), SHOWN_OUTPUT)
                message = f"`{check.commands[0]}` exited with {run.exit_code}.{remark} {said}"
                yield Reason("must-failed", message.strip())


def _placed(executor: CheckExecutor, check: Check, asked: Asked) -> Check:
    """The check, with its scripts' paths mended if the checkout is not at the repository's path."""
    box = executor.box
    if executor.sandbox.inside(box, box.checkout) == box.root:
        return check
    folder = box.root / check.cwd

    def mended(word: re.Match[str]) -> str:
        path = posixpath.normpath(folder / word[0])
        if word[0].startswith("/"):
            is_inside = Path(path).is_relative_to(box.root)
            return f"./{posixpath.relpath(path, folder)}" if is_inside else word[0]
        return shlex.quote(path) if path in asked.must_scripts else word[0]

    return replace(check, commands=tuple(SCRIPT.sub(mended, each) for each in check.commands))


def _mounts(scripts: Files, folder: Path) -> Iterator[Mount]:
    """Show each script from outside the repository at its own path, as it was at admission."""
    for number, (path, file) in enumerate(scripts.items()):
        if path.startswith("/"):
            copy = folder / str(number)
            copy.write_bytes(file.data)
            copy.chmod(int(file.mode[-3:], 8))
            yield Mount(copy, Path(path))
