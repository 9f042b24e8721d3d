"""A vault that is missing or damaged is mended, and loses only what no copy is left of."""

import shutil

import pytest

from signoff.api import Signoff, SignoffError
from signoff.git.bare import loose_file
from signoff.git.checkout import Checkout
from signoff.git.repo import find_repo
from signoff.git.vault import Vault
from signoff.git.views import history_view
from support.judging import json_here
from support.mishaps import EDIT, quick
from support.projects import BUGGY


def overwrite(pattern, change):
    def damage(git_dir):
        files = [path for path in git_dir.glob(pattern) if path.is_file()]
        assert files
        for file in files:
            content = change(file.read_bytes())
            file.unlink()
            if content is not None:
                file.write_bytes(content)

    return damage


def flipped(data):
    return data[:20] + bytes(255 - byte for byte in data[20:-20]) + data[-20:]


DAMAGE = {
    "no HEAD": overwrite("HEAD", lambda _: None),
    "config": overwrite("config", lambda _: b"\0junk["),
    "no refs": lambda git_dir: shutil.rmtree(git_dir / "refs"),
    "empty refs": overwrite("refs/**/*", lambda _: b""),
    "shallow": lambda git_dir: (git_dir / "shallow").write_text("junk\n"),
    "no packs": overwrite("objects/pack/*", lambda _: None),
    "no index": overwrite("objects/pack/*.idx", lambda _: None),
    "cut pack": overwrite("objects/pack/*.pack", lambda data: data[: len(data) // 2]),
    "flipped pack": overwrite("objects/pack/*.pack", flipped),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_that_loses_nothing_is_mended_unasked(project, damage):
    repo, vault = find_repo(project.root), Vault(project.home / "vault")
    base = project.git("rev-parse", "HEAD")
    vault.import_commit(repo, base)
    work = vault.edit(base, {"new.txt": vault.write(b"work")})
    vault.keep("job/1/snapshot", work)
    DAMAGE[damage](vault.git_dir)
    vault.import_commit(repo, project.commit({"later.txt": "x"}))
    checkout = Checkout(vault, project.home / "checkout")
    checkout.create(work)
    assert (checkout.tree / "pager.py").read_text() == BUGGY
    assert b"+work" in vault.patch(base, work)
    assert history_view(vault, repo, base, base).exists()


def test_a_missing_vault_is_rebuilt_with_the_work_of_its_jobs(project):
    accepted = quick(project, exits=3)
    project.write({"mine.txt": "uncommitted"})
    rejected = project.run(f"{EDIT}echo x > new.txt", "--include-dirty", test="false", exits=1)
    signoff = Signoff(project.root)
    diffs = [signoff.diff(job["id"]) for job in (rejected, accepted)]
    shutil.rmtree(project.home / "repos")
    assert [signoff.diff(job["id"]) for job in (rejected, accepted)] == diffs


def test_lost_work_is_named_and_resume_keeps_the_rest(project):
    job = project.run(f"{EDIT}echo x > new.txt", test="test -e done", exits=1)
    [vault] = map(Vault, project.home.glob("repos/*"))
    blob = loose_file(vault.git_dir, vault.entries(job["snapshot"])["pager.py"].id)
    overwrite(blob.name, lambda _: b"")(blob.parent)
    overwrite("jobs/*/*/work.pack", lambda _: None)(project.home)
    with pytest.raises(SignoffError, match=f"edits to pager.py .* `signoff resume {job['id']}`"):
        Signoff(project.root).diff(job["id"])
    project.agent("grep -q 'undone the edits to pager.py' && touch done")
    resumed = json_here(project.root, "resume", job["id"], exits=3)
    assert resumed["changed_files"] == ["done", "new.txt"]
