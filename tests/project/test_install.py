"""Installed away from this checkout, with only its declared dependencies, Signoff does its job."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.model_server import MODEL, REPORT, say, serve_model, shell
from support.paths import ROOT
from support.projects import HONEST, PYTEST, WITNESS, Project, writes


def call(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def from_git(tmp_path):
    """A clone that holds the working tree, so that uncommitted work is tested too."""
    clone = Project(tmp_path / "source", files=None)
    clone.git(f"--work-tree={ROOT}", "add", "-A")
    clone.git("commit", "-qm", "Copy")
    return f"git+{clone.root.as_uri()}"


def from_wheel(tmp_path):
    call("uv", "build", "-q", "--out-dir", tmp_path / "dist", ROOT)  # by way of the sdist
    return next((tmp_path / "dist").glob("*.whl"))


def find_python(version):
    """From pyenv, whose shims fail for a version that is not selected, or else from PATH."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    found = [*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]
    assert found[0], f"Install Python {version}."
    return found[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "version"),
    [
        (from_wheel, None),
        (from_git, None),
        (from_wheel, "3.12"),
        (from_git, "3.13"),
    ],
)
def test_an_installed_copy_runs_a_job(project, tmp_path, source, version):
    venv, python = tmp_path / "venv", find_python(version) if version else sys.executable
    call("uv", "venv", "-q", "-p", python, venv)
    call("uv", "pip", "install", "-q", "-p", venv, "-c", ROOT / "constraints.txt", source(tmp_path))
    package = next(venv.glob("lib/*/site-packages/signoff"))
    assert _files(package) == _files(ROOT / "src/signoff")
    project.agent(writes(HONEST))
    signoff = venv / "bin/signoff"
    job = json.loads(call(signoff, "run", "Fix it", "--test", PYTEST, "--json", cwd=project.root))
    assert (job["verdict"], job["witnesses"]) == ("proven", [WITNESS])
    # The demo's checks run on the installed copy's Python, and the ACP driver is loaded late.
    if version:
        call(signoff, "demo", cwd=tmp_path)
    call(venv / "bin/python", "-c", "import signoff.agents.acp", cwd=tmp_path)


@pytest.mark.slow
def test_with_the_newest_dependencies_that_it_allows_a_real_agent_does_a_job(
    project, tmp_path, monkeypatch
):
    """A user's install knows nothing of constraints.txt."""
    venv = tmp_path / "venv"
    call("uv", "venv", "-q", "-p", sys.executable, venv)
    call("uv", "pip", "install", "-q", "-p", venv, "--refresh", from_wheel(tmp_path))
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    with serve_model({"Fix it": [shell(writes(HONEST)), say(REPORT)]}) as model:
        project.configure(
            f'[agents.codex]\nkind = "codex"\nbase_url = "{model.url}"\nmodel = "{MODEL}"\n'
            'api_key_env = "OPENAI_API_KEY"\n'
        )
        run = ["run", "Fix it", "--test", PYTEST, "--examiner", "none", "--json"]
        job = json.loads(call(venv / "bin/signoff", *run, cwd=project.root))
    assert (job["verdict"], job["witnesses"]) == ("proven", [WITNESS])


def _files(package):
    files = (path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(package) for path in files}
