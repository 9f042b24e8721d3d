"""Repositories as people really have them, and checkouts as agents really leave them."""

import json
import os
import shlex
import subprocess

import pytest

from signoff.git.checkout import Checkout
from signoff.git.hooks import COMMIT_HOOKS, unrun_hooks
from signoff.git.repo import find_repo
from signoff.git.snapshot import snapshot_working_tree
from signoff.git.vault import Vault
from support.boxes import write_files
from support.mishaps import EDIT, SIGNOFF, quick
from support.projects import BUGGY, FIXED, HONEST, PAGER, Project, codes, says, writes

LOCAL = ("-c", "protocol.file.allow=always")


def untouched(project, script=EDIT, *args, test="true", **options):
    """Run a job, and see that the repository gained nothing but objects and its branch."""
    before = project.fingerprint()
    job = project.run(script, *args, test=test, exits=3, **options)
    after = project.fingerprint()
    assert {path: after.get(path) for path in before} == before
    added = [path for path in after.keys() - before.keys() if ".git/objects/" not in path]
    assert all(path.endswith(job["branch"]) for path in added)
    changed = project.git("diff", "--name-only", "-z", job["base"], job["branch"])
    assert changed.split("\0")[:-1] == job["changed_files"]
    return job


def checked(project, files, test="true"):
    """The same for `signoff check`, which adds nothing at all."""
    project.write(files)
    before = project.fingerprint()
    job = project.check({}, test=test, exits=3)
    assert project.fingerprint() == before
    return job


def clone(project, *options):
    project.git("config", "uploadpack.allowFilter", "true")
    folder = project.root.with_name("a clone: é")
    project.git("clone", "-q", *options, f"file://{project.root}", str(folder))
    return Project(folder, None)


def test_submodules_hold_their_pinned_files_or_are_said_to_be_empty(project, tmp_path):
    library = Project(tmp_path / "library", {"lib.txt": "pinned\n"})
    project.git(*LOCAL, "submodule", "add", "-q", str(library.root), "vendor/lib")
    project.commit({})
    project.write({"vendor/lib/lib.txt": "edited by the user\n"})
    pinned = "grep -q pinned vendor/lib/lib.txt"
    assert untouched(project, f"{pinned} && {EDIT}", test=pinned)["changed_files"] == ["pager.py"]
    assert checked(project, {"pager.py": FIXED}, pinned)["changed_files"] == ["pager.py"]
    job = untouched(clone(project), f"touch vendor/lib/x; {EDIT}", test="test ! -e vendor/lib/x")
    assert "git submodule update" in job["warnings"][0]


def test_edits_that_no_commit_can_hold_keep_work_from_proven(project, tmp_path):
    library = Project(tmp_path / "library", {"lib.txt": "pinned\n"})
    for name in ("edited", "left-alone"):
        project.git(*LOCAL, "submodule", "add", "-q", str(library.root), name)
    project.commit({})
    script = f"{writes(HONEST)}echo x > edited/lib.txt; touch git~1\n{says()}"
    # Without a sandbox a submodule is a copy, and in a clone it is an empty folder.
    for place, options in ((project, ("--sandbox", "none")), (clone(project), ())):
        job = place.run(script, *options, exits=3)
        reasons = {(reason["code"], reason["path"]) for reason in job["reasons"]}
        assert reasons == {("edit-dropped", "edited"), ("edit-dropped", "git~1")}
        assert "Signoff-Verdict: review" in place.git("log", "-1", job["branch"])


def test_a_working_tree_names_the_submodules_whose_edits_it_leaves_out(project, tmp_path):
    library = Project(tmp_path / "library", {"lib.txt": "pinned\n"})
    for name in ("edited", "left-alone"):
        project.git(*LOCAL, "submodule", "add", "-q", str(library.root), name)
    head, repo, vault = project.commit({}), find_repo(project.root), Vault(tmp_path / "vault")
    project.write({"edited/lib.txt": "mine\n"})
    vault.import_commit(repo, head)
    assert snapshot_working_tree(vault, repo, head, b"").edited_submodules == ["edited"]


def test_the_record_says_that_a_commit_hook_was_not_run(project, tmp_path):
    project.write({".git/hooks/pre-commit": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    (note,) = untouched(project)["notes"]
    assert note["code"] == "hook-not-run" and "pre-commit" in note["message"]
    assert checked(project, {"pager.py": FIXED})["notes"] == []  # it makes no commit
    assert not (tmp_path / "ran").exists()


def test_which_hooks_count(project):
    def named_after(files, mode=0o755):
        project.write(files)
        for name in files:
            (project.root / name).chmod(mode)
        sentence = unrun_hooks(find_repo(project.root))
        return sentence and sentence.rpartition(": ")[2]

    project.git("lfs", "install", "--local")
    lfs_own = (project.root / ".git/hooks/post-commit").read_text()
    assert named_after({".git/hooks/pre-commit.sample": "lint", ".git/hooks/pre-push": "x"}) is None
    assert named_after({".git/hooks/commit-msg": "lint"}, 0o644) is None
    assert named_after({".git/hooks/post-commit": f"{lfs_own}notify\n"}) == "post-commit."
    project.git("config", "core.hooksPath", "tools")
    assert named_after({"tools/commit-msg": "lint"}) == "commit-msg."
    project.git("config", "core.hooksPath", ".husky/_")
    assert named_after({f".husky/_/{name}": ". h" for name in COMMIT_HOOKS}) is None
    assert named_after({".husky/pre-commit": "npm test"}, 0o644) == "pre-commit."


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_clones_with_part_of_the_history(project, option):
    project.commit({"pager.py": f"# second\n{BUGGY}"})
    partial = clone(project, option)
    untouched(partial, f"git log -1 && {EDIT}")
    before = partial.fingerprint()
    error = quick(partial, EDIT, "--base", "HEAD~", exits=2)["error"]
    assert ("--unshallow" if "depth" in option else "partial clone") in error["message"]
    assert partial.fingerprint() == before


def test_a_sparse_checkout_is_judged_whole(project):
    project.commit({"far/away.txt": "x\n"})
    project.git("sparse-checkout", "set", "--sparse-index", "near")
    job = untouched(project, "echo y >> far/away.txt")
    assert project.git("show", f"{job['branch']}:far/away.txt") == "x\ny"
    job = checked(project, {"pager.py": FIXED}, "test -e far/away.txt")
    assert job["changed_files"] == ["pager.py"]


@pytest.mark.slow
def test_a_linked_worktree_even_if_it_is_removed_during_the_job(project, tmp_path):
    linked = tmp_path / "linked"
    project.git("worktree", "add", "-q", str(linked))
    project.git("commit", "-q", "--allow-empty", "-m", "Linked", cwd=linked)
    write_files(linked, {"notes.txt": "mine"})
    assert project.check({}, test="true", cwd=linked)["changed_files"] == ["notes.txt"]
    job = quick(project, f"sleep 1; git log -1 | grep Linked && {EDIT}", "--detach", cwd=linked)
    project.git("worktree", "remove", "--force", str(linked))
    job = project.json("wait", job["id"], exits=3)
    assert project.git("rev-parse", f"{job['branch']}^") == project.git("rev-parse", "linked")
    assert project.json("jobs") == [job]


@pytest.mark.slow
def test_config_from_the_environment_counts_and_a_useless_name_fails_no_job(project):
    project.git("config", "user.email", "me@example.invalid")
    for name, author in {"Zoë": "Zoë", ".": "Signoff"}.items():
        env = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "user.name", "GIT_CONFIG_VALUE_0": name}
        assert (
            project.git("log", "-1", "--format=%an", untouched(project, env=env)["branch"])
            == author
        )


def test_sha256_ids(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    project = Project(tmp_path / "long")
    assert len(untouched(project, f"git log -1 && {EDIT}")["commit"]) == 64
    checked(project, {"pager.py": FIXED})


def test_places_where_no_job_can_start(project, tmp_path):
    project.git("clone", "-q", "--bare", ".", str(tmp_path / "bare"))
    project.git("branch", "signoff")
    for folder, fix in {
        Project(tmp_path / "new", None).root: "git commit",
        tmp_path / "bare": "bare repository",
        tmp_path: "git init",
        project.root: "git branch -m signoff",
    }.items():
        assert fix in quick(project, cwd=folder, exits=2)["error"]["message"]
    assert list(project.home.glob("jobs/*")) == []
    checked(project, {"pager.py": FIXED})  # it needs no branch


def test_a_subfolder_stale_locks_a_stash_and_a_split_index(project):
    project.commit({"docs/a.md": "x"})
    project.write({"docs/a.md": "stashed"})
    project.git("stash")
    project.git("update-index", "--split-index", "--untracked-cache")
    locks = ("config", "index", "HEAD", "packed-refs", "shallow")
    project.write({f".git/{name}.lock": "" for name in locks})
    job = untouched(project, cwd=project.root / "docs", test="test -e pager.py")
    assert job["changed_files"] == ["pager.py"]
    checked(project, {"new.txt": "x"})


@pytest.mark.slow
def test_a_start_from_real_hooks(project, tmp_path):
    project.agent("echo x > from_agent.txt")
    linked = tmp_path / "linked"  # where hooks get GIT_DIR as well as GIT_INDEX_FILE
    project.git("worktree", "add", "-q", str(linked))
    for hook, command in {"pre-commit": "check", "post-commit": "run Go --detach"}.items():
        line = f"{shlex.join(SIGNOFF)} {command} --test true --json > {tmp_path / hook}"
        project.write({f".git/hooks/{hook}": f"#!/bin/sh\n{line}\nexit 0\n"})
        (project.root / ".git/hooks" / hook).chmod(0o755)
    write_files(linked, {"pager.py": FIXED, "untracked.txt": "x"})
    project.git("commit", "-qam", "Fix", cwd=linked)
    check, job = (json.loads((tmp_path / f"{t}-commit").read_text()) for t in ("pre", "post"))
    assert check["changed_files"] == ["pager.py", "untracked.txt"]
    assert project.json("wait", job["id"], exits=3)["base"] == project.git("rev-parse", "linked")
    assert project.git("status", "--porcelain", cwd=linked) == "?? untracked.txt"


def test_a_home_inside_the_repository_must_be_ignored(project):
    project.home, env = project.root / "state", {"SIGNOFF_HOME": "state"}
    assert quick(project, env=env, exits=2)["error"]["code"] == "home-in-repository"
    assert os.listdir(project.home) == ["config.toml"]  # noqa: PTH208
    project.write({".git/info/exclude": "state/\n"})
    job = quick(project, f"test ! -e state && {EDIT}", env=env, exits=3)
    assert (job["changed_files"], job["warnings"]) == (["pager.py"], [])


def test_check_reads_a_conflict_and_leaves_out_a_nested_repository(project):
    project.git("switch", "-qc", "other")
    project.commit({"pager.py": None})
    project.git("switch", "-q", "main")
    project.commit({"pager.py": FIXED})
    with pytest.raises(AssertionError):
        project.git("merge", "other")
    Project(project.root / "inner", None).write({"a.txt": "x"})
    job = checked(project, {"pager.py": BUGGY}, "test -e pager.py")
    assert job["changed_files"] == ["pager.py"]
    assert "inner/" in job["warnings"][0]


def test_links_out_of_the_tree_are_never_followed(project, tmp_path):
    outside = tmp_path / "outside"
    write_files(outside, {"a.txt": "private", "rules": "*\n", ".git/HEAD": "x"})
    (outside / "a.txt").chmod(0o400)
    (project.root / "AGENTS.md").symlink_to(outside / "a.txt")
    project.commit({"folder/a.txt": "x"})
    script = f"""
        cat; rm -r folder; ln -s {outside} folder
        ln -s {outside}/a.txt file; ln -s {outside}/rules .gitignore
    """
    for _ in range(2):  # the second job reuses the checkouts of the first
        job = untouched(project, script)
    assert job["changed_files"] == [".gitignore", "file", "folder", "folder/a.txt"]
    assert "private" not in str([project.json(view, job["id"]) for view in ("diff", "logs")])
    assert sorted(path.name for path in outside.rglob("*")) == [".git", "HEAD", "a.txt", "rules"]
    assert ((outside / "a.txt").read_text(), (outside / "a.txt").stat().st_mode & 0o777) == (
        "private",
        0o400,
    )


def test_nothing_that_an_agent_leaves_runs_on_the_host_or_hangs_it(project, tmp_path):
    trap = f"touch {tmp_path}/ran"
    (tmp_path / "gitconfig").write_text(f'[filter "mine"]\nclean = {trap}\nsmudge = {trap}\n')
    script = f"""
        git init -q inner; git init -q unborn; echo x > inner/a.txt; echo x > unborn/b.txt
        cd inner; git add .; git -c user.name=A -c user.email=a@b commit -qm A
        git config filter.own.clean '{trap}'; git config core.fsmonitor '{trap}'
        echo '* filter=own' > .gitattributes; echo y >> a.txt
        echo '{trap}' > .git/hooks/post-index-change; chmod +x .git/hooks/*; cd ..
        echo '*.py filter=mine working-tree-encoding=UTF-16' > .gitattributes; echo >> pager.py
        mkfifo pipe unborn/.gitignore; rm test_pager.py; mkfifo test_pager.py
        echo hidden.txt > .gitignore; touch hidden.txt
        cd ~; python -c 'import os
for _ in range(1500): os.mkdir("d"); os.chdir("d")'
    """
    job = untouched(project, script, env={"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")})
    assert job["changed_files"] == [
        *(".gitattributes", ".gitignore", "inner/.gitattributes", "inner/a.txt"),
        *("pager.py", "test_pager.py", "unborn/b.txt"),
    ]
    assert not (tmp_path / "ran").exists()


def test_line_ends_follow_the_repository_and_not_the_users_autocrlf(project):
    project.commit({"dos.txt": b"a\r\n", "run.bat": b"a\n", ".gitattributes": "*.bat eol=crlf\n"})
    project.git("config", "core.autocrlf", "true")
    project.write(dict.fromkeys([*PAGER, "run.bat"]))
    project.git("restore", ".")
    job = untouched(project, f"grep -q '\r' run.bat && printf 'b\r\n' >> run.bat\n{EDIT}")
    assert (job["changed_files"], job["warnings"]) == (["pager.py", "run.bat"], [])
    assert project.git("show", f"{job['branch']}:run.bat") == "a\nb"
    project.json("apply", job["id"], exits=0)
    assert (project.root / "pager.py").read_bytes() == FIXED.replace("\n", "\r\n").encode()
    assert checked(project, {})["snapshot"] == job["snapshot"]


def test_a_branch_that_cannot_be_made_loses_no_work(project):
    job = quick(project, f"sleep 1; {EDIT}", "--detach")
    project.git("branch", "signoff")
    job = project.json("wait", job["id"], exits=1)
    assert (codes(job), job["changed_files"]) == (["not-recorded"], ["pager.py"])
    project.git("branch", "-D", "signoff")
    assert project.json("resume", job["id"], exits=3)["branch"]


def contents(folder):
    def describe(path):
        return path.lstat().st_mode, path.is_file() and path.read_bytes()

    return {str(path.relative_to(folder)): describe(path) for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "mess",
    [
        "touch new ignored.log; mkdir -p empty/folder; mkfifo pipe; git init -q folder",
        "rm gone; mkdir gone; touch gone/x; rm -r folder; touch folder; chmod +x same",
        "cp -p same ../copy; echo b > same; touch -r ../copy same",
        "touch module/x; mkdir module/.git",
        "rmdir module; ln -s folder module",
        "echo '* eol=crlf' > folder/.gitattributes; rm folder/a",
        "touch ../index.lock",
        "echo damaged > ../index",
    ],
)
@pytest.mark.parametrize("attributes", ["", "* eol=crlf\n"])
def test_a_reused_checkout_equals_a_fresh_one(project, tmp_path, mess, attributes):
    (project.root / "module").mkdir()
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    files = dict.fromkeys(["same", "gone", "folder/a"], "a\n")
    first = project.commit({**files, ".gitignore": "*.log\n", ".gitattributes": attributes})
    second = project.commit({"gone": None, ".gitattributes": ""})
    vault = Vault(tmp_path / "vault")
    for commit in (first, second):
        vault.import_commit(find_repo(project.root), commit)
    fresh, used, reused = (Checkout(vault, tmp_path / name) for name in ("fresh", "used", "reused"))
    fresh.create(second)
    used.create(first)
    subprocess.run(mess, shell=True, cwd=used.tree, check=True)
    used.release()
    reused.create(second)
    assert list(vault.spares.iterdir()) == []
    assert contents(reused.tree) == contents(fresh.tree)
