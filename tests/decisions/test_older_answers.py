"""Gates that were answered before decisions had a history."""

import shutil

from signoff.goals import todos
from signoff.goals.answers import answers_for
from signoff.goals.status import read_details
from signoff.store import db
from signoff.store.owner import open_store

BEFORE = [
    """INSERT INTO goals (name, objective, root, terms, state, period, stall_after, created_at)
    VALUES ('g', '', '/', '{}', 'active', 1, 8, 0), ('over', '', '/', '{}', 'finished', 1, 8, 0)""",
    """INSERT INTO jobs (id, repo, mode, spec, state, round, verdict, created_at)
    VALUES ('j', 'r', 'implement', '{}', 'finished', 2, 'review', 0)""",
    """INSERT INTO rounds (job, number, kind, started_at)
    VALUES ('j', 1, 'first', 1), ('j', 2, 'repair', 2)""",
    """INSERT INTO todos (number, goal, text, details, scopes, priority, state, job, changed_at)
    VALUES (1, 'g', 'Count', '{}', '', 2, 'review', 'j', 3)""",
    """INSERT INTO gates VALUES (1, 'g', 'review', 'May it land?', 0, 'j', 'rejected', 'Rename', 3),
    (2, 'over', 'question', 'May it?', 1, NULL, 'open', NULL, 3)""",
    "INSERT INTO blocks VALUES (1, 1)",
]


def test_rejected_work_does_not_land_after_the_upgrade_and_keeps_its_note(
    home, tmp_path, monkeypatch
):
    released = shutil.copytree(db.MIGRATIONS, tmp_path / "released")
    for script in sorted(released.glob("*.sql"))[9:]:
        script.unlink()
    with monkeypatch.context() as patch:
        patch.setattr(db, "MIGRATIONS", released)
        with open_store(home) as store, store.transaction() as tx:
            for statement in BEFORE:
                tx.change(statement)
    with open_store(home) as store, store.reading() as tx:
        todo = todos.find(tx, "t1")
        assert (todo.state, todos.ready_to_land(tx)) == ("failed", [])
        assert answers_for(tx, todo) == ["The work was sent back at g1, with this comment:\nRename"]
        assert tx.rows("SELECT job, round, person FROM decisions") == [
            {"job": "j", "round": 2, "person": None}
        ]
        assert read_details(tx, "over")["gates"][0]["state"] == "withdrawn"
