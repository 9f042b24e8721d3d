"""The MCP server, as a real process under the SDK's client, and registering it."""

import json
import sys
import tomllib

import anyio
import pytest

from signoff.errors import SignoffError
from signoff.mcp.connect import CLIENTS, connect
from support.coordinator import connected
from support.projects import HONEST, PYTEST, WITNESS, says, writes


def test_a_job_from_start_to_clean_in_few_bytes(project):
    project.agent(writes(HONEST) + says())
    seen = []

    async def note(_progress, _total, message):
        seen.append(message)

    async def session():
        async with connected(project) as (client, call):
            listed = await client.list_tools()
            assert len(listed.model_dump_json(by_alias=True, exclude_none=True)) <= 12_000
            text = await call("run", task="Fix the pager", test=PYTEST, progress=note)
            job = json.loads(text)
            assert len(text) <= 1200
            assert list(job)[:3] == ["verdict", "branch", "next"]
            assert (job["verdict"], job["witnesses"]) == ("proven", [WITNESS])
            assert job["agent_claims"]["note"] == "Rounds up."
            assert json.loads(await call("show", job=job["id"], part="record"))["base"]
            assert "+def test_partial" in await call("show", job=job["id"], part="diff")
            assert "== Committing" in await call("show", job=job["id"], part="log")
            assert "not-integrated" in await call("clean", job=job["id"], fails=True)
            project.git("merge", job["branch"])
            assert "on main" in await call("clean", job=job["id"])

    anyio.run(session)
    assert seen


@pytest.mark.slow
def test_jobs_outlive_the_server_and_config_needs_no_restart(project):
    project.agent("sleep 600")

    async def session():
        async with connected(project) as (_, call):
            started = json.loads(await call("run", task="Wait", test="true", wait=0))
        async with connected(project) as (_, call):
            assert json.loads(await call("jobs")) == [
                [started["id"], "implement", "running", "Wait"]
            ]
            assert (
                json.loads(await call("wait", job=started["id"], seconds=1))["next"] == "Call wait."
            )
            assert "cancelled" in await call("cancel", job=started["id"])
            project.agent("touch x", "[limits]\nmax_jobs = 7")
            assert json.loads(await call("config", part="capacity"))["limit"] == 7
            assert json.loads(await call("resume", job=started["id"]))["verdict"] == "review"
            both = json.loads(await call("batch", jobs=[{"task": t, "test": "true"} for t in "AB"]))
            assert [verdict for _, verdict, _ in both["jobs"]] == ["review"] * 2

    anyio.run(session)


def test_finding_code_and_bad_input(project):
    async def session():
        async with connected(project) as (_, call):
            found = await call("find", kind="definitions", query="page_count")
            assert found == "pager.py:1: def page_count(items, per_page):"
            assert "Escape" in await call("find", kind="grep", query="(", fails=True)
            assert "outside" in await call("find", kind="outline", query="/", fails=True)
            assert "no job `zz`" in await call("wait", job="zz", fails=True)
            assert "needs a value for `task`" in await call("batch", jobs=[{}], fails=True)
            assert "not a duration" in await call("run", task="A", timeout="soon", fails=True)

    anyio.run(session)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for client in CLIENTS.values():
        monkeypatch.delenv(client.variable or "NONE", raising=False)
    return tmp_path


@pytest.mark.parametrize("name", CLIENTS)
def test_connect_keeps_the_rest_of_the_config(home, name):
    path, table = connect(name), CLIENTS[name].table
    assert path.is_relative_to(home)
    rest = {"theme": "dark", table: {"other": {"command": "x"}}}
    as_toml = f'# mine\ntheme = "dark"\n[{table}.other]\ncommand = "x"\n'
    path.write_text(as_toml if name == "codex" else "\ufeff" + json.dumps(rest))
    path.chmod(0o640)
    once, twice = (connect(name).read_text() for _ in range(2))
    config = tomllib.loads(once) if name == "codex" else json.loads(once)
    assert sys.executable in config[table].pop("signoff")["command"]
    assert (config, twice, path.stat().st_mode & 0o777) == (rest, once, 0o640)
    assert name != "codex" or once.startswith("# mine")


def test_connect_keeps_letters_as_they_were_written(home):
    path, line = connect("claude"), '"name": "Zoë \\ud83d"'
    path.write_text(f"{{{line}}}", encoding="utf-8")
    assert line in connect("claude").read_text(encoding="utf-8")


def test_connect_leaves_a_file_that_it_cannot_rewrite_whole(home):
    path = connect("opencode")
    path.write_text("// mine\n{}")
    with pytest.raises(SignoffError, match="Add this as `signoff`"):
        connect("opencode")
    assert path.read_text() == "// mine\n{}"
