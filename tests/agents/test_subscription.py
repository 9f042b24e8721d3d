"""Subscriptions, with made-up logins, a stand-in for the vendor's program, and loopback hosts."""

import json
import os
import secrets
import socket
import sys
import tomllib

import pytest
from msgspec.structs import replace

from signoff.agents import drivers
from signoff.agents.base import Workplace
from signoff.agents.login import VENDORS, Login
from signoff.agents.subscription import keyless_wiring
from signoff.code.redaction import Redactor
from signoff.config.home import home_at
from signoff.config.user import AgentConfig
from signoff.errors import SignoffError
from signoff.sandbox.bridge import URL
from signoff.sandbox.choose import choose_sandbox
from signoff.sandbox.egress import Notes, open_egress
from support.boxes import make_box, shell, write_files
from support.model_server import serve
from support.projects import DONE, codes
from support.registries import registry

# It logs in as Codex does. As an agent it runs the shell script between the prompt's @@ marks.
PROGRAM = """
import json, os, pathlib, subprocess, sys
def send(**message):
    print(json.dumps(dict(jsonrpc="2.0", **message)), flush=True)
if sys.argv[1:3] == ["cli", "login"]:
    print("Open this link.", sorted(os.environ), sys.argv[3:])
    (pathlib.Path.home() / "history").touch()
    sys.exit(not (pathlib.Path.home() / ".codex/auth.json").write_text(input()))
for message in map(json.loads, sys.stdin):
    if message["method"] == "session/prompt":
        script = message["params"]["prompt"][0]["text"].split("@@")[1]
        status, text = subprocess.getstatusoutput(script)
        if status:
            send(id=message["id"], error=dict(code=-32603, message=text))
            continue
        update = dict(sessionUpdate="agent_message_chunk", content=dict(type="text", text=text))
        send(method="session/update", params=dict(sessionId="s", update=update))
    used = dict(inputTokens=60, cachedReadTokens=40, outputTokens=10, totalTokens=110)
    quota = dict(model_usage=[dict(model="big", token_count=used)])
    result = dict(protocolVersion=1, sessionId="s", stopReason="end_turn", usage=used)
    send(id=message["id"], result=dict(result, _meta=dict(quota=quota)))
"""
COMMAND = (sys.executable, "-c", PROGRAM)
AUTH = "~/.codex/auth.json"


def made_up(day=1):
    tokens = {name: secrets.token_hex(20) for name in VENDORS["codex"].tokens}
    return {"tokens": {**tokens, "account_id": "me"}, "last_refresh": f"2026-01-0{day}T00:00:00Z"}


def hello(request):
    request.answer(200, [b"hello"])


def configure(project, more=""):
    agent = f'[agents.me]\nkind = "codex"\nsubscription = true\ncommand = {json.dumps(COMMAND)}'
    project.configure(f"{agent}\n{more}")


@pytest.fixture
def stored(tmp_path):
    login = Login(VENDORS["codex"], tmp_path / "logins/me")
    login.save(made_up())
    return login


@pytest.fixture
def ask(tmp_path, stored, monkeypatch):
    def ask(script, hosts=()):
        monkeypatch.setitem(VENDORS, "codex", replace(stored.vendor, hosts=hosts))
        log, config = [], AgentConfig("codex", COMMAND, subscription=True)
        box = make_box(tmp_path)
        place = Workplace(choose_sandbox("bubblewrap"), box, log.append, logins=stored.home)
        with drivers.start_agent(config, place) as agent:
            return agent.ask(f"@@{script}@@", 60), "".join(log)

    return ask


def test_login_keeps_only_the_login_file_and_sets_the_agent_up(project, tmp_path, monkeypatch):
    (program := tmp_path / "codex-acp").write_text(f"#!{sys.executable}\n{PROGRAM}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    project.configure('default_agent = "codex" # no line end')
    login, env = made_up(), {"OPENAI_API_KEY": "dummy", "CODEX_HOME": str(tmp_path)}
    done = project.signoff("login", "codex", "--json", stdin=json.dumps(login), env=env)
    assert json.loads(done.stdout) == {"agent": "codex", "subscription": True}
    assert "Open this link" in done.stderr and not any(name in done.stderr for name in env)
    assert tomllib.loads((project.home / "config.toml").read_text())["agents"]["codex"][
        "subscription"
    ]
    assert project.json("login", "codex", stdin="{}", exits=1)["error"]["code"] == "no-login"
    folder = project.home / "logins/codex"
    assert sorted(path.name for path in folder.iterdir()) == [".codex", "lock", "tokens"]
    assert Login(VENDORS["codex"], folder).read() == login
    assert (folder / ".codex/auth.json").stat().st_mode & 0o777 == 0o600


def test_login_gets_the_vendors_options_and_the_agents_variables(project):
    configure(project, 'env = ["GOOGLE_CLOUD_PROJECT"]')
    given = {"stdin": json.dumps(made_up()), "env": {"GOOGLE_CLOUD_PROJECT": "shop"}}
    done = project.signoff("login", "me", "--device-auth", "--json", "-c", "a=b", **given)
    assert json.loads(done.stdout) == {"agent": "me", "subscription": True}
    assert "['--device-auth', '-c', 'a=b']" in done.stderr
    assert "GOOGLE_CLOUD_PROJECT" in done.stderr


@pytest.mark.slow
def test_the_real_codex_takes_the_options_of_its_login(project):
    done = project.signoff("login", "codex", "--", "--device-auth", "--help")
    assert "--device-auth" in done.stderr and "Usage: codex login" in done.stderr


def test_an_agent_that_is_not_logged_in_is_refused_before_work(project, tmp_path):
    configure(project)
    assert "`signoff login me`" in project.json("run", "Fix", exits=2)["error"]["message"]
    assert project.json("jobs") == []
    assert "`signoff login me`" in str(project.json("doctor", exits=1, cwd=tmp_path))


def test_no_token_old_or_new_reaches_a_log_a_record_or_a_commit(project):
    configure(project)
    login = Login(VENDORS["codex"], project.home / "logins/me")
    login.save(old := made_up())
    renew = f'sed -i -E \'s/"([0-9a-f]{{20}})([0-9a-f]{{20}})"/"\\2\\1"/g\' {AUTH}'
    tell = f"grep -oE '[0-9a-f]{{40}}' {AUTH} | tee -a notes.txt"
    job = project.json(
        "run", f"@@{tell}; {renew}; {tell}; echo '{DONE}'@@", "--test=true", "--examiner=none"
    )
    assert (job["verdict"], set(codes(job)), project.branches()) == (
        "rejected",
        {"secret"},
        ["main"],
    )
    assert [each["line"] for each in job["reasons"] if each["path"]] == [1, 2, 3, 4, 5, 6]
    used = {"input_tokens": 100, "cached_tokens": 40, "output_tokens": 10, "cost_usd": None}
    assert (job["usage"], job["model"], job["models"]) == (used, "big", {"big": used})
    tokens = {*login.tokens(old).values(), *login.tokens(login.read()).values()}
    assert len(tokens) == 6
    files = [*project.home.glob("signoff.db*"), *project.home.glob("jobs/*/*log")]
    kept = json.dumps(job).encode() + b"".join(file.read_bytes() for file in files)
    assert b"[secret]" in kept and not any(token.encode() in kept for token in tokens)


def test_a_token_that_was_cut_short_is_still_hidden(stored, tmp_path):
    token = stored.read()["tokens"]["access_token"]
    scanner = Redactor(home_at(tmp_path))
    assert scanner.redact(f"It said ({token[:30]}).") == "It said ([secret])."


def test_the_sandbox_has_no_key_and_reaches_only_the_vendor(ask, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    client = """
import http.client as h, os, sys
for port, proxied in ((sys.argv[1], 1), (sys.argv[2], 1), (sys.argv[1], 0)):
    link = h.HTTPConnection(os.environ["HTTPS_PROXY"][7:] if proxied else "127.0.0.1:" + port)
    proxied and link.set_tunnel("127.0.0.1:" + port)
    try:
        link.request("GET", "/")
        print(link.getresponse().read().decode())
    except OSError:
        print("no")
"""
    with serve(hello) as vendor, serve(hello) as other:
        script = f"python -c '{client}' {vendor.server_port} {other.server_port}; ! env | grep _KEY"
        reply, log = ask(script, hosts=(f"127.0.0.1:{vendor.server_port}",))
    assert (reply.text.split(), reply.failure, other.requests) == (["hello", "no", "no"], None, [])
    assert f"[network: refused 127.0.0.1:{other.server_port}]" in log


@pytest.mark.parametrize("head", ["GET http://{}/ HTTP/1.1\r\n\r\n", "CONNECT {} HTTP/1.1\r\n"])
def test_the_proxy_takes_only_a_whole_connect_request(head):
    with serve(hello) as vendor, open_egress([target := vendor.url[7:]], Notes(print)) as egress:
        caller = socket.socket(socket.AF_UNIX)
        with caller:
            caller.connect(str(egress.path))
            caller.sendall(head.format(target).encode())
            caller.shutdown(socket.SHUT_WR)
            assert caller.recv(100).startswith(b"HTTP/1.1 403")


def test_only_new_tokens_and_their_time_are_copied_back(ask, stored):
    new = made_up(day=2)
    written = {**new, "tokens": {**new["tokens"], "account_id": "you"}, "OPENAI_API_KEY": "x"}
    ask(f"echo '{json.dumps(written)}' > {AUTH}; touch ~/.codex/AGENTS.md")
    assert stored.read() == new
    assert [path.name for path in (stored.home / ".codex").iterdir()] == ["auth.json"]


@pytest.mark.parametrize(
    "script",
    [
        "ln -sf {other}/auth.json {auth}",
        "rm -r ~/.codex; ln -s {other} ~/.codex",
        "echo [] >{auth}",
    ],
)
def test_a_link_or_a_broken_file_is_not_copied_back(ask, stored, tmp_path, script):
    Login(stored.vendor, tmp_path / "other").write(made_up())
    before = stored.read()
    assert not ask(script.format(other=tmp_path / "other/.codex", auth=AUTH))[0].failure
    assert stored.read() == before


def test_a_jobs_refresh_never_replaces_a_newer_login(stored):
    lent = stored.read()
    stored.save(newer := made_up())
    stored.refresh(lent, made_up())
    assert stored.read() == newer


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("usageLimitExceeded", "model-limit"),
        ("hit your monthly spend limit", "model-limit"),
        ("Your org is out of usage", "model-limit"),
        ("It has exceeded its spending cap", "model-limit"),
        ("Quota exceeded, limit: 0", "model-refused"),
        ("Unauthorized", "key-refused"),
        ("?", "agent-failed"),
    ],
)
def test_the_programs_own_error_names_the_failure(ask, words, code):
    assert ask(f"echo '{words}'; exit 1")[0].failure.code == code


@pytest.mark.parametrize("kind", VENDORS)
def test_no_preset_points_a_subscription_at_the_relay_or_a_key(kind):
    setup = str(keyless_wiring(drivers.PRESETS[kind], AgentConfig(kind, subscription=True)))
    assert not any(sign in setup for sign in (URL, "_KEY", "api-key", "model_provider"))


def test_the_real_codex_finds_the_login_where_it_is_lent(tmp_path):
    box, login = make_box(tmp_path), made_up()
    login["tokens"]["id_token"] = f"e30.e30.{secrets.token_hex(20)}"  # a JWT with no claims
    Login(VENDORS["codex"], box.home).write(login)
    config = AgentConfig("codex", subscription=True)
    write_files(box.home, keyless_wiring(drivers.PRESETS["codex"], config).files)
    asked = f"codex-acp {' '.join(VENDORS['codex'].login)} status"  # which only reads the file
    assert "Logged in using ChatGPT" in shell(choose_sandbox("bubblewrap"), box, asked).output


@pytest.mark.parametrize("settings", [{"kind": "builtin"}, {"kind": "codex", "max_usd": 1}])
def test_what_a_subscription_cannot_do_is_refused(settings):
    with pytest.raises(SignoffError, match="ubscription"):
        drivers.require_ready(AgentConfig(subscription=True, **settings))


@pytest.mark.slow
def test_a_subscription_reaches_the_repositorys_hosts_too(project, tmp_path):
    client = """import http.client as h, os, sys
link = h.HTTPConnection(os.environ["HTTPS_PROXY"][7:])
link.set_tunnel(sys.argv[1])
link.request("GET", "/simple/")
print(link.getresponse().status)"""
    Login(VENDORS["codex"], home_at(project.home).login("me")).save(made_up())
    configure(project)
    with registry(tmp_path / "registry", "127.0.0.2") as packages:
        with (project.home / "config.toml").open("a") as file:
            file.write(f'[repos."{project.root}"]\nhosts = ["{packages.host}"]')
        task = f"@@python -c '{client}' {packages.host} > got; printf '{DONE}'@@"
        job = project.json("run", task, "--test", "true", "--examiner", "none")
    assert packages.asked == ["/simple/"]
    assert f"[network: reached {packages.host}]" in project.log(job)
