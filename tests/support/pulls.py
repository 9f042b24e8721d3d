"""What people do on a forge, and waiting for what Signoff says there."""

from support.projects import Project, eventually


def replies(forge, number, count=1):
    return eventually(lambda: len(found := forge.received(number)) >= count and found)


def push_to(forge, project, branch, files, tmp_path):
    """A person's commit, from a clone of their own."""
    theirs = Project(tmp_path / f"clone-{min(files)}", None)
    forge.git(theirs, "pull", "-q", forge.clone_url, branch)
    commit = theirs.commit(files)
    forge.git(theirs, "push", "-q", forge.clone_url, f"HEAD:{branch}")
    return commit
