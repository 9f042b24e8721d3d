"""`init` prints the lines for the user's registries, which here are all made up."""

import secrets
import tomllib

import pytest

from signoff.config.project import Setup
from signoff.config.user import Consent
from signoff.doctor.hosts import look_at_hosts, suggested_hosts
from signoff.workspace import registries
from support.boxes import write_files
from support.registries import new_user

SECRET = f"A1{secrets.token_hex(10)}"


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch, clean_environment):
    """The system's own files are left unread."""
    read = registries.settings_text
    monkeypatch.setattr(
        registries, "settings_text", lambda path: read(path) if tmp_path in path.parents else ""
    )
    return new_user(tmp_path / "me", monkeypatch)


def test_init_prints_lines_that_load_and_hold_no_login(project, user):
    pip = f"[global]\nindex-url = https://me:{SECRET}@py.example/simple\n"
    npm = f"registry=https://js.example:8443/{SECRET}/\n//js.example:8443/:_authToken={SECRET}\n"
    write_files(user, {".config/pip/pip.conf": pip, ".npmrc": npm})
    project.commit({".npmrc": "registry=https://chosen-by-a-repository.example"})
    project.commit({"signoff.toml": '[checks.default]\ncommands = ["true"]'})
    done = project.signoff("init")
    assert SECRET not in done.stdout + done.stderr
    lines = done.stdout.partition("to your config.toml:\n")[2].partition("\nNext:")[0]
    hosts = tomllib.loads(lines)["repos"][str(project.root)]["hosts"]
    assert {"py.example", "js.example:8443"} <= set(hosts)
    assert "chosen-by-a-repository.example" not in hosts
    assert "py.example" not in (project.home / "config.toml").read_text()


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".pip/pip.conf", "[install]\nindex_url=http://a.example/s\nextra-index-url =\n  {b}\n"),
        (".config/uv/uv.toml", 'index-url = "https://a.example"\n[[index]]\nurl = "{b}"'),
        (".npmrc", '; registry=https://c.example\nregistry = "https://a.example"\n@x:registry={b}'),
        (".config/go/env", "GOPROXY=https://a.example|{b},direct\n"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_tools_file_as_people_save_it(user, file, text, encoding):
    text = text.format(b=f"https://{SECRET}@B.example:8443/x").replace("\n", "\r\n")
    write_files(user, {file: text.encode(encoding)})
    assert suggested_hosts([]) == ["a.example", "b.example:8443"]


def test_yarn_and_cargo(user):
    cargo = (
        '[source.crates-io]\nreplace-with = "m"\n[source.m]\nregistry = "sparse+https://b.example/"'
    )
    write_files(user, {".yarnrc.yml": 'npmRegistryServer: "https://a.example"'})
    write_files(user, {".cargo/config.toml": cargo})
    assert suggested_hosts(["Cargo.toml", "yarn.lock"]) == ["a.example", "b.example"]


def test_a_variable_outranks_a_file_and_a_tool_with_neither_has_its_default(user, monkeypatch):
    write_files(user, {".npmrc": "registry=https://old.example", ".pip/pip.conf": "broken"})
    monkeypatch.setenv("npm_config_registry", "https://new.example")
    usual = list(registries.PYPI)
    assert suggested_hosts(["web/package.json", "setup.py"]) == ["new.example", *usual]


@pytest.mark.parametrize(
    "url",
    [
        *(f"https://a.example/{part}/simple" for part in (SECRET, "${TOKEN}", f"?key={SECRET}")),
        "https://a.example/123e4567-e89b-12d3-a456-426614174000/simple",
    ],
    ids=["in the path", "a variable", "in the query", "a uuid"],
)
def test_an_address_that_may_hold_a_token_is_kept_from_the_sandbox(monkeypatch, url):
    monkeypatch.setenv("PIP_INDEX_URL", url)
    assert [each.address.url for each in registries.users_registries()] == [None]
    found = look_at_hosts(Consent(hosts=("a.example",)), Setup(("make",)))
    assert [each.status for each in found] == ["warning", "ok"]


def test_a_login_with_a_slash_does_not_pass_for_a_host(monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"https://{SECRET}/more@a.example/simple")
    assert suggested_hosts([]) == []
