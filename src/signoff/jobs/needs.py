"""Which of a vault's objects the jobs and goals still need, and removing the others."""

from contextlib import suppress

from signoff.config.home import Home
from signoff.files import locked
from signoff.git.garbage import collect
from signoff.git.mend import OBJECT_ID
from signoff.git.run import GitError
from signoff.git.vault import Vault
from signoff.goals import goal as goals
from signoff.jobs.folder import job_folder
from signoff.store import jobs
from signoff.store.db import Store


def needed_objects(home: Home, store: Store, repo_id: str) -> set[str]:
    """Every id that a goal, or a job that is not cleaned, names anywhere.

    No list of fields is kept, since a field that it missed would lose work.
    """
    with store.reading() as tx:
        rows = [row for row in jobs.of_repo(tx, repo_id) if not row.cleaned]
        texts = [goal.tip or "" for goal in goals.unfinished(tx)]
        for row in rows:
            texts += [row.spec, *(each.result or "" for each in jobs.rounds(tx, row.id))]
    for row in rows:
        folder = job_folder(home, row.repo, row.id)
        texts += folder.vault.job_contents().values()
        for shelf in folder.shelves():
            texts += [str(shelf.read()), *shelf.checkout.trees()]
    return {found for text in texts for found in OBJECT_ID.findall(text)}


def is_busy(store: Store, repo_id: str) -> bool:
    with store.reading() as tx:
        return any(row.repo == repo_id for row in jobs.unfinished(tx))


def collect_garbage(home: Home, store: Store, repo_id: str, before: float) -> bool:
    """Remove the objects that nothing needs, and nothing has used since `before`.

    Return False, and remove none, while a job runs there. One that starts meanwhile waits.
    """
    vault = Vault(home.repo(repo_id))
    with locked(vault.folder / "lock"):
        if is_busy(store, repo_id):
            return False
        needed = needed_objects(home, store, repo_id)
        with suppress(GitError):
            collect(vault, needed, before)
            return True
        vault.mend()
        collect(vault, needed, before)
    return True
