"""A disk that ignores case, as a Mac's does."""

import subprocess

import pytest

from signoff.errors import SignoffError
from signoff.git import case
from signoff.git.checkout import Checkout
from signoff.git.repo import find_repo
from signoff.git.vault import Vault
from signoff.proof.change.roles import role_of
from support.projects import HONEST, codes


@pytest.fixture
def checkout_of(project, tmp_path):
    """Commits files, and checks them out on a real exFAT disk. Mounting one needs root."""
    image, disk = tmp_path / "image", tmp_path / "disk"
    script = 'mkdir "$1"; truncate -s 32M "$0"; mkfs.exfat "$0"'
    script += '; mount -o loop -t exfat-fuse "$0" "$1"'
    subprocess.run(["sh", "-ec", script, image, disk], check=True, capture_output=True)
    vault = Vault(tmp_path / "vault")

    def make(files):
        commit = project.commit(files)
        vault.import_commit(find_repo(project.root), commit)
        vault.git.run("config", "core.ignoreCase", "true")  # as `git init` sets it on such a disk
        vault.git.run("config", "core.fileMode", "false")
        checkout = Checkout(vault, disk / "checkout")
        checkout.create(commit)
        return checkout

    yield make
    subprocess.run(["umount", disk], check=True)


@pytest.mark.slow
def test_a_rename_of_case_alone_is_in_the_snapshot_and_not_in_the_next_checkout(checkout_of):
    checkout = checkout_of({"ui/button.js": "b", "lib/a.js": "a", "Docs/a": "", "docs/b": ""})
    base = checkout.start
    assert checkout.snapshot(b"") == base
    for old, new in (("ui/button.js", "ui/Button.js"), ("lib", "Lib")):
        (checkout.tree / old).rename(checkout.tree / "step").rename(checkout.tree / new)
    assert checkout.respelled()
    changes = checkout.vault.differences(base, checkout.snapshot(b""))
    assert {(each.path, bool(each.new)) for each in changes} == {
        *(("ui/button.js", False), ("ui/Button.js", True), ("lib/a.js", False), ("Lib/a.js", True))
    }
    checkout.reset(base)
    assert checkout.snapshot(b"") == base


@pytest.mark.slow
def test_two_files_of_one_name_are_refused(checkout_of):
    with pytest.raises(SignoffError, match=r"Pager\.py and pager\.py are one name"):
        checkout_of({"Pager.py": "other"})


@pytest.mark.parametrize("twin", ["Test_Pager.py", "PAGER.PY/a.txt"])
def test_a_change_that_such_a_disk_cannot_hold_is_not_judged(project, monkeypatch, twin):
    monkeypatch.setattr(case, "ignores_case", lambda _: True)
    job = project.check(HONEST | {twin: ""}, test="true", exits=1)
    assert (job["verdict"], codes(job)) == ("incomplete", ["names-collide"])


@pytest.mark.parametrize("path", ["Conftest.py", "PYTEST.INI", "web/Package.json", "cargo.toml"])
def test_a_harness_file_is_one_in_any_case(path):
    assert role_of(path, set()) == "harness"
