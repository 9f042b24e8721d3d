"""A project that was installed as a copy: its tests see the job's code, or the cause is named."""

import json
import os
import shutil
import subprocess
import sys
from importlib.machinery import EXTENSION_SUFFIXES

import pytest

from signoff.proof.change.files import Change, ChangedFile
from signoff.proof.evidence.stale import stale_copies
from signoff.proof.execution.suite import CheckRuns
from signoff.sandbox.choose import choose_sandbox
from support.boxes import make_box, shell, write_files
from support.check_runs import outcomes, run_in
from support.projects import BUGGY, FIXED, Project, codes
from support.speeds import slow

UNITTEST = "python -m unittest discover -s tests"
IGNORED = {".gitignore": ".venv\nnode_modules\n*lock*\ndist\n_version.py\n"}
each_sandbox = pytest.mark.parametrize("sandbox", ["bubblewrap", "none", *slow("srt")])


def pyproject(name="pager", module="pager", root="src"):
    return f"""[build-system]
requires = ["uv_build"]
build-backend = "uv_build"
[tool.uv.build-backend]
module-name = "{module}"
module-root = "{root}"
[project]
name = "{name}"
version = "1"
scripts = {{ {name} = "{module}:main" }}
"""


def suite(*pairs):
    lines = [
        f"    def test_{items}(self):\n        self.assertEqual(page_count({items}, 10), {pages})\n"
        for items, pages in pairs
    ]
    head = "import unittest\nfrom pager import page_count\n\nclass T(unittest.TestCase):\n"
    return {"tests/test_pager.py": head + "\n".join(lines)}


PAGER = {**IGNORED, "pyproject.toml": pyproject(), "src/pager/__init__.py": BUGGY, **suite((20, 2))}
FIX = {"src/pager/__init__.py": FIXED, **suite((20, 2), (21, 3))}


@pytest.fixture(autouse=True)
def no_active_environment(monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)


def host(project, *command):
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def install(project, *packages, venv=".venv"):
    """A real install that is not editable. Gives its site-packages."""
    host(project, sys.executable, "-m", "venv", "--without-pip", venv)
    uv = ("uv", "pip", "install", "--offline", "--no-cache", "-p", f"{venv}/bin/python")
    host(project, *uv, *(packages or ["."]))
    return next((project.root / venv).glob("lib/*/site-packages"))


def as_built(site, files):
    """As if the build had made these too."""
    write_files(site, files)
    with next(site.glob("pager-*/RECORD")).open("a") as record:
        record.writelines(f"{name},,\n" for name in files)


def reasons(run, *changed):
    files = [ChangedFile(path, "code", None, None, b"", b"") for path in changed]
    change = Change(None, "", "", files)
    return list(stale_copies(change, [CheckRuns(None, run, run, [])]))


@pytest.mark.parametrize("installed", ["before the fix", "after the fix"])
def test_a_real_fix_is_proven(tmp_path, installed):
    project = Project(tmp_path / "repo", PAGER)
    project.write(FIX if installed == "after the fix" else {})
    install(project)
    job = project.check(FIX, test=UNITTEST)
    assert (job["verdict"], job["witnesses"]) == ("proven", ["test_pager.T.test_21"])


@pytest.mark.parametrize(
    "breaking",
    [
        {"src/pager/old.py": "def main(): raise SystemExit(1)\n"},
        {"src/pager/old.py": None},
    ],
)
def test_a_break_that_only_a_console_script_shows_is_rejected(tmp_path, breaking):
    test = """import os, subprocess, sys, unittest
class T(unittest.TestCase):
    def test_script(self):
        subprocess.run([os.path.dirname(sys.executable) + "/pager"], env={}, check=True)
"""
    manifest = pyproject().replace("pager:main", "pager.old:main")
    files = {"pyproject.toml": manifest, "src/pager/old.py": "def main(): pass\n"}
    project = Project(tmp_path / "repo", PAGER | files | {"tests/test_script.py": test})
    install(project)
    job = project.check(FIX | breaking, test=UNITTEST, exits=1)
    assert codes(job) == ["test-failed"]
    assert job["reasons"][0]["message"].startswith("test_script.T.test_script fails")


@each_sandbox
@pytest.mark.parametrize(
    ("root", "module"), [("src", "pager"), ("", "pager"), ("src", "acme.pager")]
)
def test_the_trees_files_and_what_only_the_install_has(tmp_path, sandbox, root, module):
    package = module.replace(".", "/")
    source = f"{root}/{package}".lstrip("/")
    files = {f"{source}/__init__.py": "def main(): print('old')", f"{source}/data.txt": "old"}
    files |= {"pyproject.toml": pyproject(module=module, root=root), "tests/a.py": ""}
    project = Project(tmp_path / "repo", IGNORED | files | {f"{source}/gone.py": ""})
    project.write({f"{source}/_version.py": "V = 'ignored'"})
    site = install(project, venv="../env")
    as_built(site, {f"{package}/built.py": "B = 'built'"})
    project.commit({f"{source}/gone.py": None})
    files[f"{source}/data.txt"] = "new"
    files[f"{source}/added.py"] = "A = 'added'"
    files[f"{root}/extra.py".lstrip("/")] = "E = 'extra'"
    files[f"{source}/__init__.py"] = """def main():
    from importlib import metadata, resources, util
    from . import _version, added, built
    import extra
    data = resources.files(__name__).joinpath("data.txt").read_text()
    gone = util.find_spec(__name__ + ".gone")
    print(data, _version.V, added.A, built.B, extra.E, gone, metadata.version("pager"))
"""
    before = sorted(site.rglob("*"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))
        run = run_in(tmp_path, files, "cd tests && pager", sandbox=sandbox)
    assert run.output == "new ignored added built extra None 1\n"
    assert sorted(site.rglob("*")) == before


def test_a_wheel_of_one_project_in_a_namespace_and_a_deleted_package(tmp_path):
    files = dict(IGNORED)
    for name in "ab":
        files[f"libs/{name}/pyproject.toml"] = pyproject(name, f"acme.{name}")
        files[f"libs/{name}/src/acme/{name}/__init__.py"] = "X = 'old'"
    project = Project(tmp_path / "repo", files)
    host(project, "uv", "build", "--offline", "--no-cache", "--wheel", "libs/a", "-o", "../wheels")
    install(project, *(tmp_path / "wheels").glob("*.whl"), "libs/b")
    project.write({"libs/b/src/acme/b/__init__.py": None})
    tree = {"libs/a/src/acme/a/__init__.py": "X = 'new'"}
    run = run_in(tmp_path, tree, "python -uc 'import acme.a; print(acme.a.X); import acme.b'")
    assert run.output.startswith("new\n")
    assert run.output.endswith("No module named 'acme.b'\n")


def test_a_folder_that_is_installed_under_another_name(tmp_path):
    project = Project(tmp_path / "repo", PAGER)
    install(project)
    project.git("mv", "src/pager", "source")
    project.git("commit", "--amend", "-m", "The build calls it pager")
    run = run_in(tmp_path, {"source/__init__.py": "print('new')"}, "python -c 'import pager'")
    assert run.output == "new\n"


@pytest.mark.parametrize("sandbox", ["bubblewrap", *slow("container")])
def test_a_single_module_and_a_package_that_is_a_link(tmp_path, sandbox):
    project = Project(tmp_path / "repo", PAGER | {"src/solo.py": ""})
    as_built(install(project), {"solo.py": ""})
    project.git("mv", "src/pager", "code")
    (project.root / "src/pager").symlink_to("../code")
    project.commit({})
    tree = {"src/solo.py": "print('solo')", "code/__init__.py": "print('linked')"}
    run = run_in(tmp_path, tree, "python -I -c 'import solo, pager'", sandbox=sandbox)
    assert run.output == "solo\nlinked\n"


@each_sandbox
def test_an_agents_own_runs_follow_its_edits(tmp_path, sandbox):
    project = Project(tmp_path / "repo", PAGER)
    as_built(install(project), {"pager/built.py": "B = 'built'"})
    edit = "echo 'from .built import B; main = lambda: print(B)' > src/pager/__init__.py"
    done = shell(choose_sandbox(sandbox), make_box(tmp_path, PAGER), f"{edit} && pager")
    assert done.output == "built\n"


def test_a_compiled_extension_is_kept_and_a_change_to_its_source_is_named(tmp_path):
    import _bisect

    project = Project(tmp_path / "repo", PAGER | {"native/fast.c": ""})
    suffix = EXTENSION_SUFFIXES[0]
    library = {f"pager/_bisect{suffix}": b"", f"pager/__init__{suffix}": b"compiled by mypyc"}
    as_built(site := install(project), library)
    shutil.copy(_bisect.__file__, site / f"pager/_bisect{suffix}")
    run = run_in(tmp_path, PAGER, "python -c 'import pager._bisect'")
    assert (run.exit_code, reasons(run, "src/pager/__init__.py", "tools/a.py")) == (0, [])
    [reason] = reasons(run, "native/fast.c")
    assert (reason.code, reason.path) == ("stale-install", "native/fast.c")
    assert f"installed copy, {site}/pager," in reason.message


def test_a_copy_that_cannot_be_found_beforehand_is_named(tmp_path):
    project = Project(tmp_path / "repo", PAGER)
    shutil.rmtree(next(install(project).glob("*.dist-info")))
    assert reasons(run_in(tmp_path, PAGER, UNITTEST), "src/pager/__init__.py") == []
    run = run_in(tmp_path, {"src/pager/__init__.py": "broken"}, UNITTEST)
    assert outcomes(run) == {"test_pager.T.test_20": "passed"}
    assert [reason.code for reason in reasons(run, "src/pager/__init__.py")] == ["stale-install"]


def test_a_stale_copy_is_the_one_reason_given(tmp_path):
    project = Project(tmp_path / "repo", PAGER)
    shutil.rmtree(next(install(project).glob("*.dist-info")))
    job = project.check(FIX, test=UNITTEST)
    assert (job["verdict"], codes(job)) == ("review", ["stale-install"])


def test_no_link_is_followed_and_no_dependency_is_replaced(tmp_path):
    write_files(tmp_path, {"private/key": "secret", "dep/pyproject.toml": pyproject("dep", "dep")})
    write_files(tmp_path, {"dep/src/dep/__init__.py": "print('real')"})
    project = Project(tmp_path / "repo", PAGER)
    site = install(project, ".", "../dep")
    (site / "pager/theirs").symlink_to(tmp_path / "private")
    planted = {
        "x/pyproject.toml": pyproject("dep", "dep"),
        "x/src/dep/__init__.py": "print('fake')",
    }
    write_files(tmp_path / "checkout", PAGER | planted)
    (tmp_path / "checkout/src/pager/ours").symlink_to(tmp_path / "private/key")
    command = f"python -c 'import dep'; cat {site}/pager/ours {site}/pager/theirs/key 2>&-"
    assert run_in(tmp_path, {}, command).output == "real\n"


def node_app(tmp_path, manager, main):
    app = {"name": "app", "version": "1.0.0", "dependencies": {"pager": "file:libs/pager"}}
    files = {
        "package.json": json.dumps(app),
        "libs/pager/package.json": json.dumps({"name": "pager", "version": "1.0.0", "main": main}),
        "libs/pager/index.js": "console.log('old')",
    }
    project = Project(tmp_path / "repo", IGNORED | files)
    project.write({"libs/pager/.npmignore": "", "libs/pager/dist/index.js": "console.log('built')"})
    if manager == "npm":
        host(project, "npm", "install", "--offline", "--no-audit", "--install-links")
    else:
        host(project, "pnpm", "install", "--offline", "--store-dir", tmp_path / "store")
    assert "node_modules" in os.path.realpath(project.root / "node_modules/pager")
    return files | {"libs/pager/index.js": "console.log('new')"}


@each_sandbox
@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_a_copied_file_dependency(tmp_path, manager, sandbox):
    tree = node_app(tmp_path, manager, "index.js")
    run = run_in(tmp_path, tree, "true", "node -r pager -e 0", sandbox=sandbox)
    assert (run.output, reasons(run, "libs/pager/index.js")) == ("new\n", [])
    assert "old" in (tmp_path / "repo/node_modules/pager/index.js").read_text()


def test_a_file_dependency_that_was_copied_as_a_build_is_named(tmp_path):
    run = run_in(tmp_path, node_app(tmp_path, "npm", "dist/index.js"), "node -r pager -e 0")
    assert (run.output, reasons(run, "app.js")) == ("built\n", [])
    assert [reason.code for reason in reasons(run, "libs/pager/index.js")] == ["stale-install"]
