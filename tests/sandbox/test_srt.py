"""The real srt. What it shares with the other sandboxes is in test_sandbox.py.

No Mac is at hand. So for one, the real srt draws up its profile, and a script takes that down in
place of `sandbox-exec`.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from signoff.config.user import ContainerConfig
from signoff.errors import SignoffError
from signoff.process import owned
from signoff.sandbox import choose
from signoff.sandbox.base import Mount
from signoff.sandbox.bridge import URL
from signoff.sandbox.choose import choose_sandbox
from signoff.sandbox.crossing import with_bridge
from signoff.sandbox.none import NoSandbox
from signoff.sandbox.run import run
from signoff.sandbox.srt import mac, members, runtime
from signoff.sandbox.srt import sandbox as srt
from signoff.sandbox.trial import isolation_fault
from signoff.sandbox.watchdog import Watchdog
from support.boxes import make_box, shell, write_files, write_programs
from support.model_server import MODEL, REPORT, say, serve_model
from support.model_server import shell as call_shell
from support.paths import ROOT
from support.projects import HONEST, PYTEST, WITNESS, Project, eventually, writes

slow = pytest.mark.slow


@pytest.fixture
def sandbox(clean_environment):
    return choose_sandbox("srt")


def install_lookalike(tmp_path, monkeypatch, version=runtime.VERSION):
    """A package with srt's name, whose library gives a command that isolates nothing."""
    wrap = "wrapWithSandbox: () => 'bwrap --dev-bind / / -- :'"
    manifest = {"name": runtime.PACKAGE, "version": version, "type": "module"}
    library = f"export const SandboxManager = {{ updateConfig() {{}}, {wrap} }};"
    files = {"package.json": json.dumps(manifest), "dist/index.js": library, "dist/cli.js": ""}
    write_files(tmp_path / "package", files)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/srt").symlink_to(tmp_path / "package/dist/cli.js")
    others = [folder for folder in os.get_exec_path() if not Path(folder, "srt").exists()]
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "bin"), *others]))


def test_the_trial_finds_every_leak_where_there_is_no_sandbox_and_none_in_bubblewrap():
    assert isolation_fault(choose_sandbox("bubblewrap")) is None
    assert isolation_fault(NoSandbox()).partition("could ")[2].split(", ") == [
        *("read your files", "change a read-only file", "write outside its checkout"),
        *("move its checkout", "reach your servers", "reach your sockets"),
        *("read Signoff's variables", "outlive its command"),
    ]


@pytest.mark.parametrize("kind", ["auto", "srt"])
def test_an_srt_that_fails_the_trial_is_never_used(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(choose, "ON_MAC", True)
    install_lookalike(tmp_path, monkeypatch)
    monkeypatch.setattr(srt.Srt, "spawn", lambda _, box, argv: NoSandbox().spawn(box, argv))
    with pytest.raises(SignoffError, match=r"srt does not isolate here.* read your files"):
        choose_sandbox(kind, ContainerConfig(engine="absent"))


def test_another_version_is_refused_with_the_command_for_the_tested_one(tmp_path, monkeypatch):
    install_lookalike(tmp_path, monkeypatch, version="9.0.0")
    pinned = re.search(r"SRT := (\S+)", (ROOT / "Makefile").read_text())[1]
    with pytest.raises(SignoffError, match=rf"at version 9\.0\.0.*npm install -g {pinned}"):
        choose_sandbox("srt")
    assert f"npm install -g {pinned}" in (ROOT / "docs/mac.md").read_text()


@slow
def test_auto_takes_srt_on_a_mac_unless_an_image_is_named(monkeypatch):
    monkeypatch.setattr(choose, "ON_MAC", True)
    assert choose_sandbox("auto").name == "srt"
    with pytest.raises(SignoffError, match="no sandbox: absent is not installed"):
        choose_sandbox("auto", ContainerConfig(engine="absent", image="mine"))


@slow
def test_codex_is_proven_in_a_home_with_a_space_and_never_sees_hidden_tests(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNOFF_HOME", str(tmp_path / "Application Support"))
    project = Project(tmp_path / "pager")
    hidden = "import pager\n\ndef test_unseen():\n    assert pager.page_count(1, 10) == 1\n"
    write_files(tmp_path, {"hidden/test_hidden.py": hidden})
    look = f"git log --oneline; echo found $(grep -rl 'test_unsee[n]' {tmp_path} | wc -l)"
    steps = [call_shell(f"{writes(HONEST)}{PYTEST}; {look}"), say(REPORT)]
    with serve_model({"Fix the pager": steps}) as model:
        project.configure(
            f'examiner = "none"\nsandbox = "srt"\n[agents.codex]\nkind = "codex"\n'
            f'base_url = "{model.url}"\nmodel = "{MODEL}"\n'
        )
        given = ("--test", PYTEST, "--hidden", str(tmp_path / "hidden"))
        job = project.json("run", "Fix the pager", *given, exits=0)
    assert (job["sandbox"], job["witnesses"]) == ("srt", [WITNESS, "test_hidden.py::test_unseen"])
    assert (job["changed_files"], job["task_checked_by"]) == (sorted(HONEST), ["hidden"])
    for seen in (b"2 passed", b" Change", b"found 0"):
        assert seen in model.requests[-1].body


@slow
def test_dependencies_hide_what_a_change_puts_in_their_place_and_stay_unwritten(sandbox, tmp_path):
    own = {"node_modules/runner/index.js": "own\n", ".venv/pyvenv.cfg": "", ".venv/lib": "own\n"}
    write_files(tmp_path / "repo", own)
    write_files(tmp_path, {"view/file": "own\n"})
    box = make_box(tmp_path)
    box = replace(box, mounts=(*box.mounts, Mount(tmp_path / "view", box.root / "module")))
    paths = ["node_modules/runner/index.js", ".venv/lib", "module/file"]
    write_files(box.checkout, dict.fromkeys(paths, "planted\n"))
    script = f"for path in {' '.join(paths)}; do echo x > $path; cat $path; done"
    assert shell(sandbox, box, f"{script}; touch node_modules/new").stdout == "own\n" * 3
    left = {str(p.relative_to(box.checkout)): p for p in box.checkout.rglob("*") if not p.is_dir()}
    assert {name: p.read_text() for name, p in left.items()} == dict.fromkeys(paths, "planted\n")


@slow
def test_what_cannot_be_shown_as_asked_is_refused(sandbox, tmp_path):
    write_files(tmp_path, {"frozen": "old", "script": "old", "data[1]/a": ""})
    box = make_box(tmp_path)
    frozen = replace(box, mounts=(Mount(tmp_path / "frozen", tmp_path / "script"),))
    assert shell(sandbox, frozen, f"cat {tmp_path}/script").output == "old"
    write_files(tmp_path, {"script": "new"})
    with pytest.raises(SignoffError, match="has changed since the job began"):
        shell(sandbox, frozen, "true")
    with pytest.raises(SignoffError, match=r"cannot name .*data\[1\]"):
        shell(sandbox, replace(box, mounts=(Mount(*[tmp_path / "data[1]"] * 2),)), "true")


@slow
def test_a_setups_scripts_work_in_other_checkouts(project):
    script = "#!$PWD/.venv/bin/python\\nimport sys, pytest\\nsys.exit(pytest.main())\\n"
    commands = [
        "python -m venv --without-pip .venv",
        f"echo {Path(pytest.__file__).parents[1]} > $(echo .venv/lib/*/site-packages)/ours.pth",
        f'printf "{script}" > .venv/bin/own-pytest; chmod +x .venv/bin/own-pytest',
    ]
    project.commit({"signoff.toml": f"[setup]\ncommands = {json.dumps(commands)}"})
    test = PYTEST.replace("python -m pytest", "own-pytest")
    job = project.check(HONEST, "--sandbox", "srt", test=test)
    assert job["witnesses"] == [WITNESS], project.log(job)


@pytest.fixture
def on_mac(tmp_path, monkeypatch, clean_environment):
    """The sandbox as it is on a Mac, and a function that gives its last profile."""
    pretence = "Object.defineProperty(process, 'platform', { value: 'darwin' })"
    write_files(tmp_path, {"darwin.cjs": pretence})
    node = f'exec {shutil.which("node")} --require {tmp_path}/darwin.cjs "$@"'
    taker = f'printf %s "$2" > {tmp_path}/profile; shift 2; exec "$@"'
    write_programs(tmp_path, {"node": node, "sandbox-exec": taker})
    monkeypatch.setattr(mac, "SANDBOX_EXEC", str(tmp_path / "sandbox-exec"))
    monkeypatch.setattr(members, "_sandbox_check", lambda: lambda *_: 0)
    found = replace(runtime.find_runtime(), node=str(tmp_path / "node"))
    return srt.Srt(found, on_mac=True), (tmp_path / "profile").read_text


def named_by(profile, rule):
    """The paths in the profile's rules that start so."""
    rules = (text for text in re.split(r"\n(?=\()", profile) if text.startswith(rule))
    return {path for text in rules for path in re.findall(r'\((?:subpath|literal) "(.*?)"\)', text)}


@slow
def test_a_macs_profile_opens_the_box_and_one_port_for_each_socket(on_mac, tmp_path):
    sandbox, profile = on_mac
    (tmp_path / "relay").touch()
    box, bridge = with_bridge(sandbox, make_box(tmp_path), tmp_path / "relay")
    done = run(sandbox, box, [*bridge, "sh", "-c", f"echo {URL} $TMPDIR"], timeout=60)
    url, temporary = done.stdout.split()
    assert set(re.findall(r'(?:local|remote) ip "(.*?)"', profile())) == {
        url.replace("http://127.0.0.1", "localhost")
    }
    assert "(allow network*)" not in profile()
    assert profile().count("(") - profile().count(")") == 0
    own = {str(box.checkout), str(box.scratch), temporary}
    written = named_by(profile(), "(allow file-write*") - named_by(profile(), "(deny file-write*")
    assert {path for path in written if not path.startswith("/dev/")} == own
    assert named_by(profile(), "(deny file-read*") >= {"/", str(box.root)}
    read = named_by(profile(), "(allow file-read*") - {"/"}
    for private in (Path.home(), tmp_path / "home", box.root):
        assert not any(map(private.is_relative_to, read))
    assert named_by(profile(), "(allow network-outbound") == {*own, str(tmp_path / "relay")}
    assert not Path(temporary).parent.exists()


@slow
def test_a_macs_loopback_is_opened_only_on_the_users_word(on_mac, project, monkeypatch):
    sandbox, profile = on_mac
    monkeypatch.setattr(srt, "find_srt", lambda: sandbox)
    box = make_box(project.root.parent)
    shell(sandbox, box, "true")
    assert " ip " not in profile()
    shell(sandbox, replace(box, loopback=True), "true")
    assert '(allow network-outbound (remote ip "localhost:*"))' in profile()
    with pytest.raises(SignoffError, match="cannot give `setup` the whole network"):
        shell(sandbox, replace(box, network=True), "true")


def test_services_on_a_macs_loopback_need_consent_which_reaches_the_box(project, monkeypatch):
    class Shared(NoSandbox):
        name = "srt"

        def spawn(self, box, argv):
            opened.append(box.loopback)
            return super().spawn(box, argv)

    opened = []
    monkeypatch.setattr(srt, "find_srt", Shared)
    table = '[checks.default]\ncommands = ["false"]\nservices.a = { command = ":", ready = ":" }'
    project.commit({"signoff.toml": table})
    refusal = project.check(HONEST, "--sandbox", "srt", test=None, exits=2)["error"]
    assert (refusal["code"], opened) == ("no-consent", [])
    project.configure(refusal["message"].partition("config.toml:\n")[2])
    project.check(HONEST, "--sandbox", "srt", test=None, exits=1)
    assert set(opened) == {True}


def test_processes_that_left_their_parent_are_counted_and_ended_by_their_rules(tmp_path):
    """A process's folder stands in for its Seatbelt profile."""

    def may_read(pid, path):
        with suppress(psutil.Error):
            return psutil.Process(pid).cwd() != str(tmp_path) or path == tmp_path
        return False

    script = f"cd {tmp_path}; for i in 1 2 3; do (setsid sleep 30 &); done; sleep 30"
    with owned(["/bin/sh", "-c", script], env=os.environ) as process:
        eventually(lambda: len(members.members(tmp_path, may_read)) >= 4)
        process.strays = lambda: members.members(tmp_path, may_read)
        watchdog = Watchdog(process, make_box(tmp_path, max_processes=3).limits, 30)
        assert eventually(watchdog.breach).limit == "processes"
    assert members.members(tmp_path, may_read)
    members.end_all(tmp_path, may_read)
    assert not members.members(tmp_path, may_read)


def test_the_command_that_ends_them_also_runs_when_the_runner_is_killed(tmp_path):
    script = (
        "import os, sys\nfrom signoff.process import followed_by\n"
        "with followed_by(['/usr/bin/touch', sys.argv[1]]): os.kill(os.getpid(), 9)"
    )
    killed = subprocess.run([sys.executable, "-c", script, tmp_path / "ran"])
    assert killed.returncode == -signal.SIGKILL
    eventually((tmp_path / "ran").exists)
