"""A coordinator judges its own work, and brings a job up to date."""

import json

import anyio
from mcp import Client

from signoff.mcp.server import server
from support.mishaps import EDIT


def in_session(steps):
    async def session():
        async with Client(server) as client:

            async def call(tool, **arguments):
                return json.loads((await client.call_tool(tool, arguments)).content[0].text)

            await steps(call)

    anyio.run(session)


def test_the_next_step_looks_at_head(project):
    job = project.run(EDIT, test="true")

    async def steps(call):
        assert f"git merge {job['branch']}" in (await call("show", job=job["id"]))["next"]
        main = project.commit({"notes.md": "News\n"})
        assert "update=true" in (await call("show", job=job["id"]))["next"]
        updated = await call("resume", job=job["id"], update=True)
        assert "git merge" in updated["next"]
        assert project.git("rev-parse", f"{job['branch']}^1") == main
        project.git("merge", "-q", "--squash", job["branch"])
        project.commit({})
        assert (await call("show", job=job["id"]))["next"] == "HEAD has it. Call clean."

    in_session(steps)


def test_its_check_only_adds_to_the_users(project):
    project.commit({"signoff.toml": '[checks.default]\ncommands = ["test ! -e bad.md"]\n'})
    project.write({"bad.md": "Bad\n"})

    async def steps(call):
        result = await call("check", test="true", repo=str(project.root))
        assert (result["verdict"], result["changed"]) == ("rejected", ["bad.md"])

    in_session(steps)
