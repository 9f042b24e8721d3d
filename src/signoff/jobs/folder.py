"""A job's files on this machine, and the lock that shows that its runner is alive."""

import json
import secrets
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from signoff.config.home import Home
from signoff.errors import SignoffError, explain
from signoff.files import locked, try_lock, write_private
from signoff.git.checkout import Checkout
from signoff.git.filters import FilterRules, Filters
from signoff.git.shelf import Shelf
from signoff.git.vault import Vault
from signoff.git.views import is_edited_submodule

ID_LETTERS = "0123456789abcdefghjkmnpqrstvwxyz"
RESERVED_BYTES = 2**18


class JobFolder(Struct, frozen=True):
    path: Path
    vault: Vault
    home: Home

    @property
    def log(self) -> Path:
        return self.path / "log"

    @property
    def crash_log(self) -> Path:
        return self.path / "runner.log"

    @property
    def ignore_rules(self) -> Path:
        return self.path / "ignored"

    @property
    def scratch(self) -> Path:
        """All that is thrown away when a round ends."""
        return self.path / "scratch"

    @property
    def conversation(self) -> Path:
        """The agent's own scratch, which a warm runner keeps between rounds."""
        return self.path / "conversation"

    @property
    def checkout(self) -> Checkout:
        """The agent's checkout. Between rounds it is shelved, unless its work is on a branch."""
        return Checkout(self.vault, self.path / "checkout")

    @property
    def shelf(self) -> Shelf:
        return Shelf(self.checkout)

    @property
    def has_edits(self) -> bool:
        """Whether `snapshot` has something to give: the checkout, or its shelf."""
        return self.checkout.folder.exists() or self.shelf.record.exists()

    @property
    def exam_drafts(self) -> Path:
        """The examiner's checkout, until its exam is stored."""
        return self.path / "exam"

    def shelves(self) -> list[Shelf]:
        """The shelves, full or empty, of the author's checkout and of the examiner's."""
        drafts = {path.with_suffix("") for path in self.exam_drafts.glob("*")}
        return [self.shelf, *(Shelf(Checkout(self.vault, draft)) for draft in sorted(drafts))]

    def shelve(self, base: str, head: str, *, may_reuse: bool) -> None:
        """Shelve the job's checkouts. One stays if a shelf could not hold all of its edits.

        Pass `may_reuse` only if nothing can still be writing in them.
        """
        for shelf in self.shelves():
            checkout = shelf.checkout
            if not checkout.folder.exists():
                continue
            with suppress(SignoffError, OSError):
                is_authors = checkout == self.checkout
                tree = self.snapshot() if is_authors else checkout.snapshot(b"")
                if is_authors and self.dropped():
                    continue
                self.vault.keep(f"{self.path.name}/shelved/{checkout.folder.name}", tree)
                shelf.put(tree, head, [base, *self.vault.job_contents().values()])
                if may_reuse:
                    checkout.release()
                else:
                    checkout.delete()

    def snapshot(self, *, in_use: bool = False) -> str:
        """The agent's edits as a tree. If they cannot be taken, the error says where they are."""
        shelved = self.shelf.read()
        if shelved:
            return shelved.tree
        try:
            return self.snapshot_of(self.checkout, in_use=in_use)
        except (SignoffError, OSError) as error:
            known = explain(error)
            if not known:
                raise
            where = f"The agent's files are kept in {self.checkout.tree}."
            raise type(known)(known.code, f"{known.message} {where}") from None

    def snapshot_of(self, checkout: Checkout, *, in_use: bool = False) -> str:
        """A tree of the agent's checkout, or of a copy of it, with the git filters applied."""
        taken = checkout.take(self.ignore_rules.read_bytes(), in_use=in_use)
        if not in_use:
            self._note_dropped(taken.forbidden)
        rules = self.filter_rules()
        if not rules:  # the job was started by a release that did not store them
            return taken.tree
        return Filters(self.vault, rules).apply(taken.tree)

    def filter_rules(self) -> FilterRules | None:
        file = self.path / "filters.json"
        return msgspec.json.decode(file.read_bytes(), type=FilterRules) if file.exists() else None

    def set_filter_rules(self, rules: FilterRules) -> None:
        """Save the rules in a file, since another process takes the snapshot if the runner dies."""
        write_private(self.path / "filters.json", msgspec.json.encode(rules).decode())

    def dropped(self) -> dict[str, str]:
        """Where the agent made edits that no snapshot could hold, and why not."""
        file = self.path / "dropped.json"
        return dict(json.loads(file.read_bytes())) if file.exists() else {}

    def forget_dropped(self) -> None:
        (self.path / "dropped.json").unlink(missing_ok=True)

    def _note_dropped(self, forbidden: Iterable[str]) -> None:
        """Add to the list of dropped edits. Earlier ones stay, as a merge renews the checkout."""
        found = dict.fromkeys(forbidden, "git forbids this name")
        for path, commit in self.checkout.submodules().items():
            if is_edited_submodule(self.vault, self.checkout.tree, path, commit):
                found[path] = "this is a submodule, and needs a job in its own repository"
        if found:
            write_private(self.path / "dropped.json", json.dumps(self.dropped() | found))

    def reserve_room(self) -> None:
        """Hold some disk space until the round ends, so that its result can be stored."""
        self.scratch.mkdir(exist_ok=True)
        (self.scratch / "reserve").write_bytes(secrets.token_bytes(RESERVED_BYTES))

    def cancelled(self, round_number: int) -> Path:
        """A mark that tells a cancelled round from a crashed one."""
        return self.path / f"cancelled-{round_number}"

    def recovering(self) -> AbstractContextManager[None]:
        """A lock for ending a dead job. Several processes may find it, and one must end it."""
        return locked(self.path / "settling")

    def lock(self, patience: float = 5) -> IO[str] | None:
        """Take the job's lock, or return None. It is held until every copy of the file is closed.

        This tries for `patience` seconds, because `is_alive` also holds the lock for an instant.
        """
        self.path.mkdir(exist_ok=True)
        file = (self.path / "lock").open("a")
        deadline = time.monotonic() + patience
        while not try_lock(file):
            if time.monotonic() > deadline:
                file.close()
                return None
            time.sleep(0.01)
        return file

    def is_alive(self) -> bool:
        try:
            with (self.path / "lock").open() as file:
                return not try_lock(file, shared=True)
        except FileNotFoundError:
            return False


def job_folder(home: Home, repo_id: str, job_id: str, members: Iterable[str] = ()) -> JobFolder:
    """A job that is made of `members` may read the encrypted files that they wrote."""
    readable = tuple(home.job(each) for each in (job_id, *members))
    return JobFolder(home.job(job_id), Vault(home.repo(repo_id), readable), home)


def new_job_id() -> str:
    return "".join(secrets.choice(ID_LETTERS) for _ in range(8))
