"""`signoff init` and `signoff doctor`."""

import itertools
import os
import shutil
import sys
import tomllib
from contextlib import nullcontext
from pathlib import Path

import pytest

from signoff.admission.pauses import note_failure, require_unpaused
from signoff.agents.base import Failure
from signoff.config.home import find_home, home_at
from signoff.config.user import load_user_config
from signoff.doctor import examine as doctor
from signoff.doctor import health, nomarmy
from signoff.doctor.findings import Diagnosis
from signoff.doctor.init import initialise
from signoff.errors import SignoffError
from signoff.store.owner import open_store
from support.boxes import write_programs
from support.chat_server import serve_chat
from support.model_server import refuse, serve
from support.projects import NEW_TEST

PEER = """\
verification:
  quick:
    environment: none
    commands: &usual
      - echo "it's \\\\ é"
      - exit 0
  with.db:
    environment: integration
    commands: *usual
  odd:
    commands: [make, {echo a: b}]
policy:
  require_verification: true
"""


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch, clean_environment):
    """A PATH with no agent on it but those that a test writes."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("git", "bwrap", "sh", "mkdir", "touch"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), str(folder)]))
    return folder


def about(findings, subject):
    [found] = [each for each in findings if each.subject == subject]
    return f"{found.status}: {found.message}"


def examine(folder):
    return doctor.examine(find_home(), folder, print)


def test_init_leaves_a_machine_that_the_doctor_finds_healthy(project, programs, monkeypatch):
    write_programs(programs, {"codex-acp": "exit 1"})
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    done = project.signoff("init")
    assert done.returncode == 0 and "Tests passed: 1." in done.stdout, done.stdout + done.stderr
    assert done.stdout.splitlines()[-1].startswith('  signoff run "')
    assert project.git("status", "--short") == "?? signoff.toml"
    assert load_user_config(find_home()).default_agent == "codex"
    findings = project.json("doctor", exits=0)["findings"]
    assert {each["status"] for each in findings} == {"ok"}
    assert len(findings) == 9 and project.json("jobs") == []


def test_init_names_a_missing_adapter_and_a_failing_check(project, programs):
    write_programs(programs, {"codex": "exit 1"})
    project.commit({"test_pager.py": NEW_TEST})
    outcome = initialise(find_home(), project.root, print)
    assert "npm install -g" in about(outcome.findings, "agent codex")
    assert "test_partial. Fix them" in about(outcome.findings, "check default")
    assert outcome.next == "signoff doctor"


def test_init_says_what_it_tries_and_how_to_install_what_is_missing(project, programs):
    project.configure('[agents.a]\nkind = "command"\ncommand = ["sh"]')
    project.commit({"uv.lock": "", "signoff.toml": 'checks.default.commands = ["exit 1"]'})
    said = []
    assert initialise(find_home(), project.root, said.append).next == "uv sync && signoff doctor"
    assert said == ["Trying the check default in the sandbox, for up to 10m."]


def test_init_leads_an_agent_with_no_key_to_its_login(project, programs):
    write_programs(programs, {"codex-acp": "exit 1"})
    project.commit({"test_pager.py": None})
    assert initialise(find_home(), project.root, print).next == "signoff login codex"


def test_init_overwrites_only_by_force_and_never_through_a_link(project):
    project.configure("# mine\n")
    project.write({"other.toml": '[checks.default]\ncommands = ["exit 7"]\n'})
    (project.root / "signoff.toml").symlink_to("other.toml")
    outcome = initialise(find_home(), project.root, print)
    assert outcome.written == [] and "exited with 7" in about(outcome.findings, "check default")
    initialise(find_home(), project.root, print, force=True)
    assert "pytest" in (project.root / "signoff.toml").read_text()
    assert "exit 7" in (project.root / "other.toml").read_text()
    assert find_home().config.read_text() == "# mine\n"


def test_init_carries_a_peers_checks_over_and_names_the_rest(project):
    project.write({".nomarmy.yml": PEER.replace("\n", "\r\n").encode("utf-16")})
    findings = initialise(find_home(), project.root, print).findings
    check = {"commands": ['echo "it\'s \\\\ é"', "exit 0"]}
    written = tomllib.loads((project.root / "signoff.toml").read_text())
    assert written == {"checks": {"default": check, "quick": check, "with.db": check}}
    assert "over: policy, verification.with.db.environment, verification.odd (" in str(findings)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("verification:\n\tquick: 1\n", "yml:2 cannot be read"),
        ("a: !!python/name:os.getcwd\n", "could not determine a constructor"),
        ("a: !!timestamp x\n", "cannot be read"),
        ("a: &a [1]\nb: [" + "*a," * 17 + "]", "more than 16 aliases"),
        ("- a\n", "must hold keys"),
        ("- " * 2000, "cannot be read"),
        ("#" * 100_001, "at most 100 kB"),
    ],
    ids=range(7),
)
def test_a_bad_peer_file_is_refused(tmp_path, text, problem):
    (tmp_path / ".nomarmy.yml").write_text(text)
    with pytest.raises(SignoffError, match=problem):
        nomarmy.carry_over(tmp_path)


def test_the_doctor_works_outside_a_repository_with_a_broken_config(project, tmp_path):
    project.configure('\nsandbx = "auto"\n')
    done = project.signoff("doctor", cwd=tmp_path)
    assert done.returncode == 1
    assert "config.toml:2: `sandbx` is not a setting. Did you mean `sandbox`?" in done.stdout
    assert "bubblewrap works" in done.stdout and "git init" in done.stdout


def test_the_trial_runs_setup_and_reaches_no_service_without_consent(project):
    setup = '[setup]\ncommands = ["mkdir -p lib; touch lib/a"]\noutputs = ["lib"]\n'
    check = '[checks.default]\ncommands = ["test -f lib/a"]\n'
    project.write({"signoff.toml": setup + check})
    assert "reports no tests" in about(examine(project.root), "check default")
    with serve_chat({}) as server:
        project.write({"signoff.toml": f'{check}services.db.address = "{server.url[7:]}"'})
        assert "fault: The check would let" in about(examine(project.root), "check")


def test_the_doctor_names_every_fault_at_once(project, programs, monkeypatch):
    project.configure('[agents.a]\nkind = "command"\ncommand = ["absent"]\n')
    (project.home / "signoff.db").write_text("Not a database. " * 100)
    (programs / "bwrap").unlink()
    (programs / "git").unlink()
    write_programs(programs, {"git": "echo git version 2.30.1"})
    monkeypatch.setattr(doctor, "TOO_LOW_MB", 2**60)
    monkeypatch.setattr(doctor, "LOW_MB", 2**60)
    faults = [each.subject for each in examine(project.root) if each.status == "fault"]
    assert faults == ["git", "disk", "store", "sandbox", "agent a"]


@pytest.mark.parametrize(
    ("server", "said", "lifted"),
    [
        (lambda: serve_chat({}, {"/v1/models": {"data": [{"id": "qwen:latest"}]}}), "ok: ", True),
        (lambda: serve_chat({}, {"/v1/models": {"data": [{"id": "qwen3"}]}}), "`qwen3`?", False),
        (lambda: serve_chat({}), "lifted, and the next job will try", True),
        (lambda: serve(refuse(401, "No")), "fault: http", False),
    ],
)
def test_the_doctor_lifts_a_refusal_unless_it_still_holds(project, tmp_path, server, said, lifted):
    with server() as model:
        project.configure(f'[agents.a]\nkind="builtin"\nmodel="qwen"\nbase_url="{model.url}"')
        agent = load_user_config(find_home()).agents["a"]
        with open_store(home_at(project.home)) as store:
            with store.transaction() as tx:
                note_failure(tx, "a", agent, Failure("model-refused", "Unknown."))
            assert said in about(examine(tmp_path), "model of a")
            with (
                store.transaction() as tx,
                nullcontext() if lifted else pytest.raises(SignoffError),
            ):
                require_unpaused(tx, "a", agent)
    assert [request.command for request in model.requests] == ["GET"]


def test_the_doctor_also_lifts_the_refusal_of_a_model_that_one_job_chose(project):
    project.commit({"test_pager.py": None})
    with serve_chat({"Fix": [refuse(404, "model 'new' not found")]}) as model:
        project.configure(f'[agents.a]\nkind = "builtin"\nbase_url = "{model.url}"')
        project.json("run", "Fix", "--model", "new", exits=1)
        project.json("run", "Fix", "--model", "new", exits=2)
        examine(project.root)
        project.json("run", "Fix", "--model", "new", exits=1)


def test_rounds_look_every_six_hours_and_report_only_a_change():
    well, ill = Diagnosis("disk", "ok", "9 MB"), Diagnosis("disk", "fault", "2 MB")
    looks = [[well], [ill], [Diagnosis("disk", "fault", "1 MB")], [well], [ill], []]
    slept = []
    told = health.changes(lambda: looks.pop(0), slept.append)
    changes = {sum(slept) // 3600: [each.status] for each in itertools.islice(told, 4)}
    assert changes == {12: ["fault"], 24: ["ok"], 30: ["fault"], 36: ["ok"]}
