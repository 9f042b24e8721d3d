"""Noticing that a person has taken a job's work with git, by merge, rebase or squash.

`status` calls this, so it reads the few fields that it needs and not whole records.
"""

import json
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from signoff.errors import SignoffError
from signoff.git.repo import Repo
from signoff.git.shared import MOST_COMMITS, shared_commit
from signoff.store import jobs, merges
from signoff.store.db import Store
from signoff.store.jobs import JobRow


def record_hand_merges(store: Store, rows: list[JobRow]) -> None:
    """Record which of these jobs have their work in the branch that is checked out.

    While a repository's branch stays where it is, this starts one git there.
    """
    by_repo = defaultdict(list)
    for row in rows:
        spec = json.loads(row.spec)
        by_repo[Repo(Path(spec["root"]), Path(spec["git_dir"]))].append(row)
    for repo, own in by_repo.items():
        if (repo.root / ".git").exists():
            with suppress(SignoffError):  # what cannot be looked at is not known to be merged
                _record_in(store, repo, own)


def _record_in(store: Store, repo: Repo, rows: list[JobRow]) -> None:
    head, ref = repo.git.text("rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split("\n")
    if not ref.startswith("refs/heads/") or ref.startswith("refs/heads/signoff/"):
        return
    changed = _changed_since(repo, head, int(min(row.created_at for row in rows)))
    for row in rows:
        result = json.loads(row.result or "{}")
        files, commit = result.get("changed_files"), result.get("commit")
        if files and commit and changed.issuperset(files) and _holds(repo, ref, head, commit):
            with store.transaction() as tx:
                if jobs.get(tx, row.id).lease == row.lease:
                    merges.record(tx, row.id, ref, head)


@lru_cache(64)
def _changed_since(repo: Repo, head: str, time: int) -> frozenset[str]:
    """The paths that the branch's commits have changed since that time."""
    log = ("log", "--no-show-signature", f"-{MOST_COMMITS}", f"--max-age={time}", "--format=")
    return frozenset(repo.git.fields(*log, "--name-only", "--no-renames", "-z", head, "--"))


@lru_cache(1024)
def _holds(repo: Repo, ref: str, head: str, commit: str) -> bool:
    if head == commit and not repo.git.maybe("rev-parse", "--verify", "-q", f"{ref}@{{1}}"):
        return False  # the branch was only just made from the work, to try that out
    return bool(repo.find_commit(commit)) and shared_commit(repo, commit, head) == commit
