"""The git that tests find in the sandbox."""

import random
import subprocess

import pytest

from signoff.git.repo import find_repo
from signoff.git.vault import Vault
from signoff.git.views import history_view
from support.mishaps import EDIT
from support.projects import Project, says
from support.speeds import slow

# The second is what setuptools-scm asks.
DESCRIBE = (("--tags",), ("--tags", "--long", "--match=*[0-9]*"), (), ("--tags", "--match=api/*"))


def add_commits(project, parents):
    """Commits on main, each with the numbers of its parents. The present tip is number 0."""
    stream = ""
    for number, (first, *others) in enumerate(parents, 1):
        stream += f"commit refs/heads/main\nmark :{number}\n"
        stream += f"committer T <t@example.invalid> {2_000_000_000 + number} +0000\ndata 0\n"
        stream += f"from :{first}\n" if first else f"from {project.git('rev-parse', 'HEAD')}\n"
        stream += "".join(f"merge :{other}\n" for other in others if other)
    fast_import = ["git", "fast-import", "--quiet", "--force"]
    subprocess.run(fast_import, input=stream, text=True, cwd=project.root, check=True)


def add_line(project, length):
    add_commits(project, [(number,) for number in range(length)])


def view_of(project, base="HEAD"):
    """A function that runs git in the `.git` that a job from that base is shown."""
    repo, vault = find_repo(project.root), Vault(project.home / "vault")
    commit = project.git("rev-parse", base)
    vault.import_commit(repo, commit)
    folder = history_view(vault, repo, commit, commit)
    return lambda *args: project.git(f"--git-dir={folder}", *args)


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none", *slow("srt")])
def test_a_check_describes_compares_and_commits(project, tmp_path, sandbox):
    project.git("tag", "-am", "Release", "v1.2")
    add_line(project, 60)
    project.git("switch", "-qc", "feature")
    project.commit({"feature.txt": "x"})
    (tmp_path / "config").write_text("[init]\ndefaultBranch = trunk\n[user]\nname = Private\n")
    project.git("remote", "add", "origin", "https://Private@example.invalid/pager")
    check = f"""set -ex
        test $(git describe --tags) = {project.git("describe", "--tags")}
        test $(git branch --show-current) = feature
        test $(git merge-base origin/main HEAD) = {project.git("rev-parse", "main")}
        test $(git diff --name-only origin/HEAD HEAD) = feature.txt
        git diff --name-only main | grep feature.txt
        test -z "$(git config --list | grep Private)"
        cd $(mktemp -d); git init -q; git commit -qm First --allow-empty
        test $(git branch --show-current) = trunk
        git config --global user.name Own; git commit -qm Second --allow-empty
        test $(git log -1 --format=%an) = Own
    """
    env = {"GIT_CONFIG_GLOBAL": str(tmp_path / "config")}
    project.run(EDIT + says(), "--sandbox", sandbox, test=check, env=env, exits=3)


def test_nothing_later_than_the_base_is_there(project):
    project.git("tag", "-am", "Old", "v1")
    base = project.commit({"base.txt": "x"})
    later = project.commit({"future.txt": "the future"})
    project.git("tag", "-am", "New", "v2")
    project.git("update-ref", "refs/remotes/origin/main", later)
    project.git("replace", f"{base}^", project.git("commit-tree", "-m", "x", f"{later}^{{tree}}"))
    project.git("gc", "-q")
    git = view_of(project, base)
    present = git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
    allowed = project.git(
        "--no-replace-objects", "rev-list", "--objects", "--no-object-names", base
    )
    assert set(present) == {*allowed.split(), project.git("rev-parse", "v1")}
    assert git("rev-parse", "HEAD", "main", "origin/main", "origin/HEAD").split() == [base] * 4
    assert (git("tag"), git("rev-parse", "--is-shallow-repository")) == ("v1", "false")


def test_the_view_follows_tags_and_branches_as_they_move(project):
    first = project.git("rev-parse", "HEAD")
    project.git("switch", "-qc", "feature")
    second = project.commit({})
    assert view_of(project)("rev-parse", "main") == first
    project.git("branch", "-f", "main", second)
    assert view_of(project)("rev-parse", "main") == second
    project.git("tag", "v3")
    assert view_of(project)("describe", "--tags") == "v3"


def test_a_clone_keeps_its_own_default_branch_and_a_far_fork_point(project, tmp_path):
    project.git("branch", "stable")
    fork = project.git("rev-parse", "HEAD")
    add_line(project, 70)
    project.git("symbolic-ref", "HEAD", "refs/heads/stable")
    project.git("clone", "-q", "--branch=main", ".", str(tmp_path / "clone"))
    git = view_of(Project(tmp_path / "clone", None))
    assert git("symbolic-ref", "refs/remotes/origin/HEAD") == "refs/remotes/origin/stable"
    assert git("merge-base", "origin/stable", "HEAD") == fork
    assert git("rev-list", "--count", "stable..HEAD") == "70"


def test_old_history_that_no_tag_needs_is_left_out(project):
    add_line(project, 80)
    git = view_of(project)
    assert git("rev-list", "--count", "HEAD") == "50"
    git("fsck", "--no-dangling")
    project.commit({"pyproject.toml": "[tool.setuptools_scm]\n"})  # which warns of that
    assert view_of(project)("rev-parse", "--is-shallow-repository") == "false"


@pytest.mark.parametrize("seed", range(6))
def test_describe_gives_what_the_users_clone_gives(project, seed):
    chance = random.Random(seed)
    parents = [(0,)]
    for number in range(1, 250):
        first = chance.randint(max(1, number - 40), number) if chance.random() < 0.2 else number
        parents.append((number, first) if first != number and number % 2 else (first,))
    add_commits(project, parents)
    commits = project.git("rev-list", "HEAD").split()
    for name in ("v1", "v2", "api/1", "nightly"):
        annotation = ("-am", name) if chance.random() < 0.5 else ()
        project.git("tag", *annotation, name, chance.choice(commits[: len(commits) * 2 // 3]))
    git = view_of(project)
    for options in DESCRIBE:
        assert git("describe", "--always", *options) == project.git(
            "describe", "--always", *options
        )
    git("fsck", "--no-dangling")


def test_bases_share_their_packs_and_none_gets_anothers_work(project):
    project.commit({"large.txt": random.Random(0).randbytes(200_000).hex()})
    fork = project.commit({"fork.txt": "x"})
    bases = []
    for name in ("one", "two"):
        project.git("switch", "-qc", name, fork)
        bases += [project.commit({f"{name}.txt": f"{name} {step}"}) for step in range(2)]
    for base in [*reversed(bases), fork]:
        git = view_of(project, base)
        git("fsck")
        present = git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
        ancestors = project.git("rev-list", "--objects", "--no-object-names", base).split()
        assert sorted(present) == sorted(ancestors)
    packs = project.home.glob("vault/views/*/objects/pack/*.pack")
    assert len({pack.stat().st_ino for pack in packs if pack.stat().st_size > 100_000}) == 1


def test_an_agents_work_is_the_users_own_once_a_branch_of_theirs_has_it_anywhere(project):
    before = project.git("rev-parse", "HEAD")
    project.git("checkout", "-q", "--detach")
    work = project.commit({"signoff.toml": ""}, "Work\n\nSignoff-Job: 4k7tq2mz")
    repo = find_repo(project.root)
    proposals = ("origin/signoff/a", "pull/5/merge", "origin/pr/5", "origin/merge-requests/5")
    for ref in ("heads/signoff/a", *(f"remotes/{each}" for each in proposals)):
        project.git("update-ref", f"refs/{ref}", work)
    project.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/signoff/a")
    assert (repo.users_own(work), repo.has_merged(work)) == (before, False)
    project.git("update-ref", "refs/remotes/origin/main", work)
    assert (repo.users_own(work), repo.has_merged(work)) == (work, True)
