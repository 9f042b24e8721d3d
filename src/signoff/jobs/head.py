"""How a job's accepted work stands to the commit that is checked out in its repository."""

from pathlib import Path
from typing import Literal

from signoff.errors import SignoffError
from signoff.git.repo import find_repo
from signoff.git.shared import shared_commit
from signoff.jobs.record import Job

Fit = Literal[
    "current",  # merging it gives the files that were judged
    "merged",  # HEAD has it already
    "moved",  # HEAD has other commits, with which it has not been judged
]


def folder_of(job: Job) -> Path:
    """The job's repository. A fleet's job has none of its own, so it gets the current folder."""
    folder = Path(job.repo)
    return folder if folder.is_absolute() and (folder / ".git").exists() else Path()


def fit_with_head(job: Job) -> Fit | None:
    """None if that cannot be told here."""
    try:
        repo = find_repo(folder_of(job))
        head, commit = repo.commit("HEAD"), repo.commit(str(job.commit))
        if shared_commit(repo, commit, head) == commit:
            return "merged"
    except SignoffError:
        return None
    return "current" if repo.is_ancestor(head, commit) else "moved"
