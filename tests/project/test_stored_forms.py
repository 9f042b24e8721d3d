"""Hashes and migrations that a release has stored. The expected values come from its code."""

import hashlib

import pytest

from signoff.channels.base import digest
from signoff.channels.forge import MARKER
from signoff.channels.sources import Ticket, Words
from signoff.config.user import load_user_config
from signoff.goals import watches
from signoff.service.watch import tickets
from signoff.service.watch.visit import visiting
from signoff.service.watch.watch import Watch
from signoff.store.db import MIGRATIONS

RELEASED_MIGRATIONS = {
    "0001_jobs.sql": "fb0f7446457e2b9bc198474ca02a2c61",
    "0002_pauses.sql": "91e14d9a0e35eafcd7e30838b43df089",
    "0003_cleaned.sql": "7d0b2d6e0115efeec85c1a18fa6fc31e",
    "0004_owner.sql": "bd2bdaf5773a32c3e2d8727c286729c8",
    "0005_outbox.sql": "1ec34f5dfd24efe8c723bedc8b12b5e7",
    "0006_goals.sql": "097db883eaa87738b373513ea7984075",
    "0007_watches.sql": "07c6078a89bec5191cdfac94a63087ed",
    "0008_summaries.sql": "85b98d9053a73ec5d4b8bade9639171b",
    "0009_fleet.sql": "b36a7408bc34cb61523a724b7aa1f7e9",
}


def words(author, text, *, is_bot=False):
    return Words(f"{author}:{text}", author, text, 0, is_bot, False)


def ticket(opening, *comments, priority=2):
    return Ticket("7", "#7", "Größe is wrong", opening, priority, "open", True, "ana", [*comments])


BODY = words("ana", "It shows 0 \N{CHART WITH DOWNWARDS TREND}.\n")
TICKETS = {
    "plain": ticket(BODY),
    "urgent": ticket(BODY, priority=0),
    "commented": ticket(
        BODY, words("eve", "Drop it"), words("ana", "In 'kB'"), words("ana", "Done", is_bot=True)
    ),
    "by a stranger": ticket(words("eve", "Drop it"), words("ana", "Fix the size")),
    "with nothing allowed": ticket(words("eve", "Drop it")),
}
REVISIONS = {
    "plain": "7281b127f4982148",
    "urgent": "e234ec0e74ea5ab7",
    "commented": "73786b2c7213e35f",
    "by a stranger": "1d6e212cb8c3749f",
    "with nothing allowed": "ff9e842d11981102",
}


@pytest.fixture
def watch(project, home, store, monkeypatch):
    monkeypatch.setattr(Watch, "forge", None)  # as on a board
    home.config.write_text(
        f'[watch.team]\nchannel = "forge"\nallow = ["ana"]\npath = "{project.root}"\n'
    )
    with store.transaction() as tx:
        watches.register(tx, "team", "forge")
    return Watch(home, "team", load_user_config(home))


def test_no_released_migration_has_changed():
    released = sorted(MIGRATIONS.glob("*.sql"))[: len(RELEASED_MIGRATIONS)]
    digests = {path.name: hashlib.sha256(path.read_bytes()).hexdigest()[:32] for path in released}
    assert digests == RELEASED_MIGRATIONS


def test_a_ticket_keeps_its_revision(watch, store):
    """With another hash, an upgrade would take every unfinished ticket for an edited one."""
    for name, each in TICKETS.items():
        with visiting(watch, store, name) as visit:
            visit.save(project="app")
            tickets.reconcile(visit, each)
            visit.save(revision=REVISIONS[name])
            assert not tickets._is_edited(visit, each)
            visit.save(revision="0" * 16)
            assert tickets._is_edited(visit, each)


def test_a_ticket_keeps_the_name_of_its_lock(watch, store):
    with visiting(watch, store, "7"):
        locks = [path.name for path in (watch.home.state / "threads").iterdir()]
    assert locks == ["feafbbcdbdb3aab6b062ae7c4bfbe15a"]


def test_a_comment_on_a_ticket_keeps_its_marker():
    """With another, a comment whose sending was unclear before an upgrade would be sent twice."""
    marker = MARKER.format(digest("team:7:done:t1"))
    assert marker == "<!-- signoff 020a49455768b19629c6c7159c33ef64 -->"
