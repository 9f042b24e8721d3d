"""Names and hashes that a release has put in users' stores and in Temporal. None may change.

The expected values come from the code of release 0.1.
"""

import asyncio
import json
from pathlib import Path
from unittest import mock

import pytest
from temporalio import activity, workflow

from signoff.admission.pauses import model_scope, note_failure
from signoff.admission.temporal import JobWorkflow, workflow_id
from signoff.agents.base import Failure
from signoff.config.user import AgentConfig
from signoff.git.origin import identity
from signoff.git.repo import Repo
from signoff.jobs.clones import shared_id
from signoff.jobs.evidence import Details
from signoff.jobs.record import Result
from signoff.jobs.spec import Spec
from signoff.service.attempts import Attempts
from signoff.store import fleet
from support.paths import TESTS
from support.stored_fields import REQUIRED, fields_of

RELEASES = sorted(TESTS.glob("stored/*/fields.json"))
# In 0.1 a split's subtasks shared a class with a batch file's jobs. A split never set these,
# and the class leaves defaults out, so no stored record has them.
NEVER_STORED = {
    f"Result.subtasks.{name}"
    for name in ("agent", "role", "model", "test", "check", "expect", "subject", "timeout")
}


def test_temporal_s_workflow_and_activity_keep_their_names():
    assert workflow._Definition.must_from_class(JobWorkflow).name == "SignoffJob"
    assert activity._Definition.must_from_callable(Attempts.run_round).name == "run_round"
    assert workflow_id(fleet.Placement("abcd1234", 2, "queue", 0, None)) == "signoff-abcd1234-2"
    with mock.patch.object(workflow, "execute_activity", mock.AsyncMock()) as execute:
        asyncio.run(JobWorkflow().run("abcd1234", 2))
    assert execute.call_args.args == ("run_round",)
    assert execute.call_args.kwargs["args"] == ["abcd1234", 2]


@pytest.mark.parametrize(
    ("agent", "lane", "ending"),
    [
        ("codex", None, "codex"),
        ("codex", "work", "codex"),
        ("codex", "reply", "codex/reply"),
        (None, None, "-"),
    ],
)
def test_temporal_s_queues_keep_their_names(store, agent, lane, ending):
    with store.reading() as tx:
        team = tx.row("SELECT id FROM owner")["id"]
        name = fleet.queue_name(tx, "example.com/team/shop", agent, lane)
    assert name == f"signoff/{team}/example.com/team/shop/{ending}"


def test_pauses_keep_their_scopes(store):
    local = AgentConfig(
        "builtin",
        base_url="http://127.0.0.1:8080/v1",
        api_key_env="KEY",
        model="größe",
        reasoning="high",
    )
    command = AgentConfig("command", command=("agent", "--fast"))
    assert model_scope(local) == "model:210011b735071450"
    assert model_scope(command) == "model:6307813cdab7805f"
    with store.transaction() as tx:
        for code in ("model-limit", "model-refused"):
            note_failure(tx, "mine", AgentConfig("codex"), Failure(code, "No."))
        scopes = {row["scope"] for row in tx.rows("SELECT scope FROM pauses")}
    assert scopes == {"agent:mine", "model:1f52ce87e74e0005"}


def test_repositories_keep_their_ids():
    assert Repo(Path("/src/größe"), Path("/src/größe/.git")).id == "4c04ce9a80263854"
    assert identity("git@Example.com:team/shop.git") == "example.com/team/shop"
    assert shared_id("example.com/team/shop") == "b8d4a47496924cd1"


def without_later_fields(now, then):
    """A default that is itself a record may have gained fields."""
    if isinstance(now, dict) and isinstance(then, dict) and then:
        return {key: without_later_fields(now[key], then[key]) for key in then if key in now}
    return now


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.parent.name)
def test_stored_records_keep_their_fields_and_new_fields_have_defaults(release):
    released = json.loads(release.read_text())
    then = {path: default for path, default in released.items() if path not in NEVER_STORED}
    now = fields_of(Spec) | fields_of(Result) | fields_of(Details)
    assert without_later_fields(now, then) == then
    released_records = {path.rpartition(".")[0] for path in then}
    added = [path for path in now.keys() - then if path.rpartition(".")[0] in released_records]
    assert [path for path in added if now[path] == REQUIRED] == []
