"""A chat command reaches only its own watch's work, and its reply holds no secret."""

import pytest

from signoff.app.gates import read as read_gate
from signoff.channels.sources import Words
from signoff.config.user import load_user_config
from signoff.goals import gates, watches
from signoff.service.presence import serving
from signoff.service.watch import commands, work
from signoff.service.watch.visit import visiting
from signoff.service.watch.watch import Watch
from signoff.store import outbox
from support.projects import made_up_token


@pytest.fixture
def team(project, home, store):
    """Two watches on one store, each at work on a ticket that waits at a gate."""
    names = {"ours": "APP-1", "theirs": "PAY-1"}
    home.config.write_text(
        "".join(
            f'[watch.{name}]\nchannel = "{name}"\nallow = ["ana"]\npath = "{project.root}"\n'
            for name in names
        )
    )
    return Team(home, store, names)


class Team:
    def __init__(self, home, store, tickets):
        self.store, self.token, self.gates, self.count = store, made_up_token(), {}, 0
        self.watches = {name: Watch(home, name, load_user_config(home)) for name in tickets}
        for name, slug in tickets.items():
            task = f"Fix {name} {'.' * 20} {self.token}"
            with store.transaction() as tx:
                watches.register(tx, name, name)
            with visiting(self.watches[name], store, slug) as visit:
                visit.save(slug=slug, project="p")
                work.begin(visit, task, "ana", [], (2, 0), [])
                visit.save(hiccup="It is stuck.")
            with store.transaction() as tx:
                watches.update(tx, name, polled_at=tx.now, error=f"The token of {name} is bad.")
                self.gates[name] = gates.open_gate(tx, visit.row.goal, f"May {name} go on?").id
                outbox.add(tx, f"{name}:{slug}:done", name, f"Reply of {name}", slug)
                tx.change("UPDATE messages SET state = 'parked'")

    def say(self, text):
        """The reply of the watch `ours`."""
        self.count += 1
        words = Words(str(self.count), "ana", text, 0, False, True, "talk")
        with visiting(self.watches["ours"], self.store, "talk") as visit:
            commands.obey(visit, words, *commands.parse(text))
        with self.store.reading() as tx:
            return outbox.newest(tx, 1)[0].text

    def state(self, read, *args):
        with self.store.reading() as tx:
            return read(tx, *args).state


def test_lists_show_only_this_watch(team):
    status, pending = team.say("status"), team.say("pending")
    for shown in ("APP-1 is waiting", "May ours", "token of ours", "Reply of ours", "is stuck"):
        assert shown in status
    assert pending == f"APP-1 is waiting: Fix ours {'.' * 20} [secret]"
    assert not any(hidden in status for hidden in ("theirs", "PAY-1", team.token[:10]))


def test_only_this_watch_s_gates_and_tickets_obey(home, team):
    ours, theirs = team.gates["ours"], team.gates["theirs"]
    unknown = team.say("approve g99")
    for verb in ("approve", "reject"):
        assert team.say(f"{verb} {theirs}") == unknown.replace("g99", theirs)
    assert team.say("stop PAY-1") == "I am not working on exactly one ticket PAY-1."
    assert team.state(gates.find, theirs) == "open"
    assert team.state(watches.thread, "theirs", "PAY-1") == "working"
    note = "Yes,\n" + "if it is short. " * 200 + "Is it?"
    with serving(home):
        assert team.say(f"approve {ours}\n{note}") == f"{ours} is approved."
    gate = read_gate(home, ours)
    assert (gate["answered_by"], gate["answer"]) == ("ana", note)
    assert team.say("stop APP-1") == "I have stopped APP-1."
