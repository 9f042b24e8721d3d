import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from support.paths import TOOLS
from support.servers import address_of, whole_run
from support.services import github
from support.slow_cases import SLOW_CASES

pytest.register_assert_rewrite("support.judging", "support.projects")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's `&` has us ignore Ctrl-C, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # only xdist's workers have it
        stack = ExitStack()
        stack.enter_context(whole_run())
        config.add_cleanup(stack.close)


def pytest_itemcollected(item):
    is_case = item.path.name == "test_corpus.py" and hasattr(item, "callspec")
    if is_case and item.callspec.id in SLOW_CASES:
        item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def clean_environment(tmp_path, monkeypatch):
    """Each test has its own Signoff home, no git config, and the programs from `make tools`."""
    for name in list(os.environ):
        if name.startswith(("GIT_", "SIGNOFF_")) or name.endswith(("_API_KEY", "_TOKEN")):
            monkeypatch.delenv(name)
    programs = [Path(sys.executable).parent, TOOLS / "node_modules/.bin", TOOLS / "conda/bin"]
    programs.append(TOOLS / "srt/node_modules/.bin")
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, programs), os.environ["PATH"]]))
    monkeypatch.setenv("SIGNOFF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SIGNOFF_MAX_MUTANTS", "0")  # tests of lines delete it
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    rules = os.environ.get("KF_RULE_CACHE_DIR", TOOLS / "secret-rules")  # 4 s to compile
    monkeypatch.setenv("KF_RULE_CACHE_DIR", str(rules))


@pytest.fixture
def project(tmp_path, clean_environment):
    """A pager with an off-by-one, and a test that misses it."""
    from support.projects import Project

    return Project(tmp_path / "pager")


@pytest.fixture
def judge(project):
    """`judge(files, *args, test=PYTEST)` gives the record of `signoff check --json`."""
    return project.check


@pytest.fixture(scope="session")
def postgres():
    """The run's one server. A test that stops its server starts a `Postgres` of its own."""
    from support.stores import Databases

    return Databases(address_of("postgres"))


@pytest.fixture(scope="session")
def temporal_address():
    return address_of("temporal")


@pytest.fixture(scope="session")
def gitea_server():
    return address_of("gitea")


@pytest.fixture
def gitea(request, monkeypatch, clean_environment):
    """A fresh repository on a real Gitea. `gitea.push(project)` fills it."""
    from support.services.gitea import serve

    with serve(request, monkeypatch) as rig:
        yield rig


@pytest.fixture(params=["sqlite", "postgresql"])
def home(request, monkeypatch, clean_environment):
    """An empty home, on each kind of store in turn."""
    from signoff.config.home import find_home

    if request.param == "postgresql":
        monkeypatch.setenv("SIGNOFF_STORE", request.getfixturevalue("postgres").new_database())
    find_home().create()
    return find_home()


@pytest.fixture
def store(home):
    from signoff.store.owner import open_store

    with open_store(home) as opened:
        yield opened


@pytest.fixture
def hub(request, project, monkeypatch, tmp_path):
    monkeypatch.chdir(project.root)
    with github.serve(request, monkeypatch) as rig:
        rig.host(project, tmp_path / "origin.git")
        yield rig
