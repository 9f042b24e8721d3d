"""Putting a job's work back into a vault that was missing or damaged."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from signoff.errors import SignoffError
from signoff.git.mend import LOST, keep_remains
from signoff.git.vault import Entry, Vault
from signoff.jobs.folder import JobFolder
from signoff.jobs.record import Result
from signoff.jobs.spec import Spec
from signoff.words import few


class Remains(Struct, frozen=True):
    tree: str  # the work, with the base's version of each file that is lost
    lost: str  # names those files


def require_whole(folder: JobFolder, spec: Spec, results: Sequence[Result], tree: str) -> None:
    """Make sure that the vault has the job's base and this tree of its work, or raise."""
    remains = restore(folder, spec, results, tree)
    if remains:
        raise work_lost(folder, spec, remains)


def restore(folder: JobFolder, spec: Spec, results: Sequence[Result], tree: str) -> Remains | None:
    """Bring back the base and the tree if need be. If the tree stays incomplete, say what is left.

    They are looked for in the user's repository, and on the job's shelf.
    """
    vault = folder.vault
    vault.use_for(spec.repo)
    if vault.can_compare(spec.base, tree):
        return None
    vault.mend()
    commits = [spec.head, spec.own, spec.base, *(result.commit for result in results)]
    for commit in dict.fromkeys(commits):
        if commit and spec.repo.find_commit(commit):
            vault.import_commit(spec.repo, commit)
    for shelf in folder.shelves():
        with suppress(SignoffError):
            shelf.refill_vault()
    if vault.can_compare(spec.base, tree):
        return None
    if not vault.can_compare(spec.base, spec.base):
        job = folder.path.name
        raise SignoffError(
            "work-lost",
            f"Signoff's vault for {spec.root} was lost or damaged, and that repository lacks "
            f"{spec.base[:12]}, from which job {job} began. Put that commit back, or give the job "
            f"up with `signoff clean {job} --force`.",
        )
    return _remains(vault, spec.base, tree)


def work_lost(folder: JobFolder, spec: Spec, remains: Remains) -> SignoffError:
    job = folder.path.name
    if spec.mode == "check":
        fix = "Run `signoff check` again."
    else:
        fix = f"`signoff resume {job}` keeps all that is left, and has the rest done again."
    cause = f"Signoff's vault for {spec.root} was lost or damaged, and with it {remains.lost}"
    return SignoffError("work-lost", f"{cause} of job {job}. {fix}")


def _remains(vault: Vault, base: str, tree: str) -> Remains:
    left = keep_remains(vault.git_dir, tree)
    if not left:
        return Remains(vault.tree(base), "all of the edits")
    marker = vault.write(LOST)
    lost = [path for path, entry in vault.entries(left).items() if entry == marker]
    inside = tuple(f"{path}/" for path in lost)
    edits: dict[str, Entry | None] = dict.fromkeys(lost)
    edits |= {p: e for p, e in vault.entries(base).items() if f"{p}/".startswith(inside)}
    return Remains(vault.edit(left, edits), f"the edits to {', '.join(few(lost, 10))}")
