"""What was asked of a change, as plain data. The runner gets it from the user and from agents."""

import re
from collections.abc import Collection

from msgspec import Struct

from signoff.config.project import Check, Expect
from signoff.git.vault import Vault

# A word of a `--must` command that names a script.
SCRIPT = re.compile(r"[\w./+@-]+\.(?:(?:ba)?sh|py|[cm]?[jt]s|rb|pl)(?![\w./-])")

# For each criterion's number, the tests that an agent names for it. An empty list is its word that
# no test can show the criterion.
Claims = dict[int, list[str]]


class File(Struct, frozen=True):
    mode: str  # as git writes it
    data: bytes


Files = dict[str, File]  # by path from the repository's root


def laid_over(vault: Vault, tree: str, files: Files, without: Collection[str] = ()) -> str:
    """The tree with these files put in, and those at the paths `without` taken out."""
    entries = {path: vault.write(file.data, file.mode) for path, file in files.items()}
    return vault.edit(tree, {**dict.fromkeys(without), **entries})


class Exam(Struct, frozen=True):
    """Tests that were written from the task alone. It is stored, so a new field needs a default."""

    files: Files
    base: str  # the commit that they were written on
    claims: Claims = {}
    # By path, the names of tests that these files had on that base. They are no part of the exam.
    inherited: dict[str, list[str]] = {}
    # Tests that failed, and about which the examiner was then asked.
    withdrawn: dict[str, str] = {}  # by id, with the examiner's words
    upheld: list[str] = []
    # An earlier job has passed it, and the base has that work. So it need not fail on the base.
    was_passed: bool = False


class Asked(Struct, frozen=True, kw_only=True):
    """One task, and all that can show whether it was done. A union is judged by several."""

    task: str  # with the criteria, and with what a person has added since
    # The same, less comments on doubted work: one that names a trick must not excuse it.
    stated: str
    expect: Expect | None = None
    criteria: tuple[str, ...] = ()
    must: tuple[Check, ...] = ()
    # The user's versions of the scripts that those name. One outside has its full path.
    must_scripts: Files = {}
    hidden: Files = {}
    has_examiner: bool = False
    exam: Exam | None = None
    why_no_exam: str = "The examiner left no exam."
    claims: Claims = {}  # the author's, which count only if there is no examiner
