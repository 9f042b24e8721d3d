"""The base's run is cached, until Signoff would report it otherwise."""

import os
import shutil
from pathlib import Path

from signoff.proof import runners
from support.projects import HONEST
from support.stores import cli


def test_an_upgrade_of_a_runner_or_a_hook_outdates_the_cached_run(project, tmp_path, monkeypatch):
    copy = shutil.copytree(Path(runners.__file__).parent, tmp_path / "runners")
    monkeypatch.setattr(runners, "__file__", str(copy / "__init__.py"))

    def runs_the_base():
        job = project.check(HONEST, test="true")
        return "check on the base" in cli("logs", job["id"])["log"]

    assert (runs_the_base(), runs_the_base()) == (True, False)
    for name in ("go.py", "hooks/for_jest.cjs"):
        os.utime(copy / name, (0, 0))
        assert runs_the_base()


def test_only_what_a_base_compiled_is_kept_for_later_proofs(project):
    project.check(HONEST)
    kept = [file.read_bytes() for file in project.home.glob("repos/**/builds/compiled/python/*")]
    assert any(b"test_full" in code for code in kept)
    assert not any(b"test_partial" in code for code in kept)
