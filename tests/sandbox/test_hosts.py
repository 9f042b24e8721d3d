"""`hosts`: agents add packages with real package managers, from a registry on loopback."""

import json
import os
import secrets
import subprocess
import sys

import pytest

from signoff.config.user import Consent
from signoff.sandbox.base import Box, Mount
from signoff.sandbox.choose import choose_sandbox
from signoff.sandbox.copies.private import with_private_copies
from signoff.workspace.online import with_hosts
from support import model_server
from support.boxes import ISOLATING, make_box, shell, write_files
from support.paths import TOOLS
from support.projects import Project, codes, writes
from support.registries import new_user, registry
from support.speeds import slow

UNITTEST = "python -m unittest -q"
TEST = """import unittest, app
class Test(unittest.TestCase):
    def test_pad(self):
        self.assertEqual(app.pad("a"), "a")
"""
APP = {
    ".gitignore": ".venv\nnode_modules\n",
    "app.py": "import padder\n\ndef pad(text):\n    return padder.pad(text)\n",
    "test_app.py": TEST,
}
FEATURE = {
    "app.py": f"import doubler\n{APP['app.py']}"
    + "\ndef twice(text):\n    return doubler.twice(text)\n",
    "test_app.py": TEST
    + '    def test_twice(self):\n        self.assertEqual(app.twice("a"), "aa")\n',
}
NODE_TEST = """const { test } = require('node:test'), assert = require('node:assert');
const app = require('./app');
test('pad', () => assert.equal(app.pad('a'), 'a'));
"""
NODE_APP = "exports.pad = function (text) {\n  return require('padder').pad(text);\n};\n"
NODE_FEATURE = {
    "app.js": NODE_APP
    + "exports.twice = function (text) {\n  return require('doubler').twice(text);\n};\n",
    "app.test.js": f"{NODE_TEST}test('twice', () => assert.equal(app.twice('a'), 'aa'));\n",
}


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch, clean_environment):
    return new_user(tmp_path / "me", monkeypatch)


@pytest.fixture
def packages(tmp_path):
    with registry(tmp_path / "registry") as server:
        yield server


@pytest.fixture
def packages_with_tls(tmp_path, monkeypatch):
    """Not at the sandbox's own loopback address, so it is reached as any remote host is."""
    with registry(tmp_path / "registry", "127.0.0.2", tls=True) as server:
        for name in ("PIP_CERT", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"):
            monkeypatch.setenv(name, str(server.certificate))
        yield server


def allowing(project, host, *more):
    return "\n".join([f'[repos."{project.root}"]', f'hosts = ["{host}"]', *more])


def setup(*commands):
    return {"signoff.toml": f"[setup]\ncommands = {json.dumps(commands)}\n"}


def fetch(url):
    """A command that says whether it could."""
    ask = f"import urllib.request as r; r.urlopen('{url}')"
    return f'python -S -c "{ask}" 2>&- && echo online || echo offline'


def on_host(project, command):
    done = subprocess.run(command, shell=True, cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def finished(project, job, verdict):
    log = project.log(job)
    assert job["verdict"] == verdict, f"{log}\n{job['reasons']}"
    return log


@pytest.fixture
def uv_project(tmp_path, user, packages):
    index = f'[[index]]\nurl = "{packages.url}/simple"\ndefault = true\n'
    write_files(user, {".config/uv/uv.toml": index})
    manifest = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n'
    project = Project(tmp_path / "app", APP | {"pyproject.toml": manifest})
    on_host(project, f"uv add -q -p {sys.executable} padder")
    project.commit(setup("uv sync -q --locked"))
    return project


@pytest.mark.parametrize("sandbox", [*ISOLATING, *slow("none")])
def test_an_agent_adds_a_package_and_is_proven_on_a_clean_install(uv_project, packages, sandbox):
    project = uv_project
    spoil = "echo 'raise SystemExit(1)' | tee -a $VIRTUAL_ENV/lib/*/site-packages/*er.py"
    script = f"cat; uv add -q doubler && {writes(FEATURE)}{UNITTEST} && {spoil}"
    config = f'sandbox = "{sandbox}"\n{allowing(project, packages.host)}'
    job = project.run(script, test=f"{fetch(packages.url)}; {UNITTEST}", config=config)
    log = finished(project, job, "proven")
    assert job["changed_files"] == ["app.py", "pyproject.toml", "test_app.py", "uv.lock"]
    assert f"You can reach no host but {packages.host}," in log
    if sandbox != "none":
        assert f"[network: reached {packages.host}]" in log
        assert "offline" in log.splitlines() and "online" not in log.splitlines()
    [site] = project.root.glob(".venv/lib/*/site-packages")
    assert "SystemExit" not in (site / "padder.py").read_text()
    assert not (site / "doubler.py").exists()


def test_a_package_that_no_manifest_records_is_not_there_for_the_check(uv_project, packages):
    script = f"uv pip install -q doubler && {writes(FEATURE)}{UNITTEST}"
    job = uv_project.run(script, test=UNITTEST, config=allowing(uv_project, packages.host))
    assert "No module named 'doubler'" in finished(uv_project, job, "rejected")


@pytest.mark.slow
def test_without_a_setup_a_new_package_is_never_proven(uv_project, packages):
    uv_project.commit({"signoff.toml": None})
    script = f"cat; uv add -q doubler && {writes(FEATURE)}{UNITTEST}"
    config = allowing(uv_project, packages.host)
    job = uv_project.run(script, test=".venv/bin/python -m unittest", config=config)
    assert "without any package that you install" in finished(uv_project, job, "rejected")
    assert not list(uv_project.root.glob(".venv/lib/*/site-packages/doubler*"))
    [found] = [f for f in uv_project.json("doctor")["findings"] if f["subject"] == "hosts"]
    assert found["status"] == "warning" and "[setup]" in found["message"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("add", "install", "lock"),
    [
        ("npm install --no-audit", "npm ci --no-audit", "package-lock.json"),
        ("pnpm add", "pnpm install --frozen-lockfile", "pnpm-lock.yaml"),
        ("yarn add", "yarn install --immutable", "yarn.lock"),
    ],
)
def test_nodes_package_managers_over_tls(tmp_path, user, packages_with_tls, add, install, lock):
    url = f"{packages_with_tls.url}/npm"
    write_files(user, {".npmrc": f"registry={url}/\n", ".yarnrc.yml": f"npmRegistryServer: {url}"})
    files = {".gitignore": "node_modules\n.yarn\n", "package.json": '{"name": "app"}'}
    files[".yarnrc.yml"] = (
        "nodeLinker: node-modules\nenableTelemetry: false\nnpmMinimalAgeGate: 0\n"
    )
    project = Project(tmp_path / "app", files | {"app.js": NODE_APP, "app.test.js": NODE_TEST})
    on_host(project, f"{add} padder")
    project.commit(setup(install))
    script = f"{add} doubler && {writes(NODE_FEATURE)}node --test"
    job = project.run(script, test="node --test", config=allowing(project, packages_with_tls.host))
    assert f"[network: reached {packages_with_tls.host}]" in finished(project, job, "proven")
    assert lock in job["changed_files"]
    assert not (project.root / "node_modules/doubler").exists()


@pytest.mark.slow
def test_pip_over_tls(tmp_path, user, packages_with_tls):
    index = f"[global]\nindex-url = {packages_with_tls.url}/simple\n"
    write_files(user, {".config/pip/pip.conf": index})
    install = setup("python -m venv .venv", "pip install -q -r requirements.txt")
    project = Project(tmp_path / "app", APP | install | {"requirements.txt": "padder==1\n"})
    script = f"pip install -q doubler && pip freeze > requirements.txt && {writes(FEATURE)}"
    job = project.run(script, test=UNITTEST, config=allowing(project, packages_with_tls.host))
    finished(project, job, "proven")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ("builtin", "m1"),
        ("claude", "claude-sonnet-4-6"),
        ("codex", model_server.MODEL),
        ("gemini", "gemini-3.1-pro-preview"),
        ("opencode", "m1"),
    ],
)
def test_a_real_agent_has_both_its_relay_and_the_hosts(
    tmp_path, user, uv_project, monkeypatch, kind, model
):
    monkeypatch.setenv("PATH", str(TOOLS / "agents/bin"), prepend=os.pathsep)
    monkeypatch.setenv("MODEL_API_KEY", secrets.token_hex(20))
    commands = ["uv add -q doubler", f"{writes(FEATURE)}{UNITTEST} 2> ran; true"]
    steps = [*map(model_server.shell, commands), model_server.say(model_server.REPORT)]
    with (
        registry(tmp_path / "remote", "127.0.0.2") as remote,
        model_server.serve_model({"Add twice": steps}) as server,
    ):
        write_files(user, {".config/uv/uv.toml": f'index-url = "{remote.url}/simple"'})
        on_host(uv_project, "uv lock -q")
        uv_project.commit({})
        agent = f'kind = "{kind}"\nmodel = "{model}"\nbase_url = "{server.url}"\nrepair_rounds = 0'
        agent += '\napi_key_env = "MODEL_API_KEY"\ncontext_window = 200000'
        uv_project.configure(f"{allowing(uv_project, remote.host)}\n[agents.it]\n{agent}")
        job = uv_project.json("run", "Add twice", "--test", UNITTEST, "--examiner", "none")
    assert {"uv.lock", "ran"} < set(job["changed_files"]), uv_project.log(job)
    assert uv_project.git("show", f"{job['branch']}:ran").endswith("OK")


def test_logins_reach_only_a_setup_of_the_users_own_inputs(project, user, packages, monkeypatch):
    password = f"pw{secrets.token_hex(3)}"
    url = f"http://me:{password}@{packages.host}"
    write_files(user, {".npmrc": f"registry={url}/npm/\n//{packages.host}/:_authToken={password}"})
    for name, value in {"PIP_INDEX_URL": f"{url}/simple", "TOKEN": password}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:{password}@127.0.0.1:1")
    look = "(env; cat ~/.npmrc ~/.pip/pip.conf /proc/[0-9]*/cmdline 2>&-)"
    count = f"mkdir .venv; {look} | grep -ac '[p]{password[1:]}' > .venv/count; true"
    project.commit({"deps.lock": "1", **setup(count)})
    allowed = 'env = ["PIP_INDEX_URL", "TOKEN", "HTTPS_PROXY"]'
    script = f"{look} > seen; echo 2 > deps.lock"
    job = project.run(script, test="true", config=allowing(project, packages.host, allowed))
    seen = project.git("show", f"{job['branch']}:seen")
    assert f"registry={packages.url}/npm/" in seen
    assert f"PIP_INDEX_URL={packages.url}/simple" in seen
    assert password not in seen
    counts = project.home.glob("repos/*/installed/*/0/count")
    assert sorted(int(file.read_text()) for file in counts) == [0, 2]


@pytest.mark.slow
def test_hosts_confine_a_setup_that_has_any_network(project, packages):
    direct = fetch(packages.url)
    project.commit(setup(f"{direct}; (unset no_proxy NO_PROXY; {direct}); false"))
    project.configure(allowing(project, "packages.example", 'network = "any"'))
    job = project.check({"pager.py": ""}, test="true", exits=1)
    assert (codes(job), packages.asked) == (["setup-failed"], [])
    assert f"It was refused {packages.host}. See `hosts`" in job["reasons"][0]["message"]


@pytest.mark.slow
def test_an_examiner_stays_offline(project, packages):
    examiner = json.dumps(["sh", "-c", fetch(packages.url)])
    config = f'examiner = "other"\n{allowing(project, packages.host)}'
    config += f'\n[agents.other]\nkind = "command"\ncommand = {examiner}'
    script = f"{fetch(packages.url)}; echo 'x = 1' >> pager.py"
    job = project.run(script, "--agent", "script", test="true", config=config)
    assert {"online", "examiner | offline"} < set(project.log(job).splitlines())
    assert packages.asked == ["/"]


@pytest.mark.parametrize(
    "text", ['hosts = ["a.example"]', '[setup]\nhosts = ["a.example"]', '[repos."."]\nhosts = []']
)
def test_a_repository_cannot_name_hosts(project, text):
    project.commit({"signoff.toml": text})
    assert project.check({"pager.py": ""}, exits=2)["error"]["code"] == "bad-config"


@pytest.mark.parametrize(
    "entry", ["https://me:sesame@a.example/simple", "*.example", "localhost", "a.example:0", ""]
)
def test_a_bad_entry_is_refused_with_the_form_to_write(project, entry):
    project.configure(allowing(project, entry))
    error = project.check({}, exits=2)["error"]
    assert error["code"] == "bad-config" and 'like "' in error["message"]
    assert "sesame" not in error["message"]


@pytest.mark.parametrize("kind", ["bubblewrap", "none"])
def test_the_copy_is_the_agents_own_and_lasts_between_its_commands(tmp_path, kind):
    venv = tmp_path / "repo/.venv"
    install = f"#!/bin/sh\necho new > {venv}/package\n"
    write_files(venv, {"pyvenv.cfg": "", "pip.conf": "a token", "bin/install-it": install})
    (venv / "bin/install-it").chmod(0o555)
    os.mkfifo(venv / "pipe")
    sandbox, box = choose_sandbox(kind), make_box(tmp_path)
    box.env["PATH"] = f"{venv}/bin:{box.env['PATH']}"
    shell(sandbox, with_private_copies(sandbox, box, [venv]), "install-it")
    done = shell(sandbox, with_private_copies(sandbox, box, [venv]), "cat .venv/p*")
    assert (done.output, (venv / "package").exists()) == ("new\n", False)


def test_no_copy_is_written_through_an_agents_link(tmp_path):
    write_files(tmp_path, {"repo/web/node_modules/a": "", "outside/mine": ""})
    box = make_box(tmp_path, {"web/package.json": "{}"})
    (box.checkout / "web").rename(box.checkout / "old")
    (box.checkout / "web").symlink_to(tmp_path / "outside")
    modules = tmp_path / "repo/web/node_modules"
    assert Mount(modules, modules, scribble=True) in box.mounts
    with_private_copies(choose_sandbox("bubblewrap"), box, [modules])
    assert [path.name for path in (tmp_path / "outside").iterdir()] == ["mine"]


def test_an_empty_mount_point_is_not_taken_for_a_copy(tmp_path):
    write_files(tmp_path, {"repo/.pnp.cjs": "map", "checkout/.pnp.cjs": ""})
    box = make_box(tmp_path)
    with_private_copies(choose_sandbox("bubblewrap"), box, [box.root / ".pnp.cjs"])
    assert (box.checkout / ".pnp.cjs").read_text() == "map"


def test_go_gets_its_checksum_settings_without_a_login(tmp_path, monkeypatch):
    monkeypatch.setenv("GOPROXY", "https://go.example")
    monkeypatch.setenv("GOSUMDB", f"sums.example+key https://me:{tmp_path.name}@go.example/sums")
    monkeypatch.setenv("GOPRIVATE", "corp.example")
    box = Box(tmp_path, tmp_path, tmp_path)
    _, box = with_hosts(choose_sandbox("none"), box, Consent(hosts=("go.example",)), print)
    assert box.env["GOSUMDB"] == "sums.example+key https://go.example/sums"
    assert box.env["GONOSUMDB"] == "corp.example"
