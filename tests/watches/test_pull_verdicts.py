"""A watch that judges: what keeps the status `signoff` from success. Each look is made by hand."""

import re
import time
from unittest import mock

import pytest
from msgspec.structs import replace

from signoff.channels.directives import Directives
from signoff.channels.sources import Pull
from signoff.config.home import find_home
from signoff.config.user import load_user_config
from signoff.errors import SignoffError
from signoff.git.tree import Tree
from signoff.git.vault import Vault
from signoff.goals import watches
from signoff.goals.judgements import Judgement
from signoff.service.watch import cases, judging, tickets
from signoff.service.watch.visit import visiting
from signoff.service.watch.watch import Watch
from signoff.store.owner import open_store
from signoff.words import iso
from support.projects import HONEST, PYTEST, eventually, says, writes
from support.serving import troubles, watch_config
from support.stores import cli, words


def settings(command):
    return {"signoff.toml": f'[checks.default]\ncommands = ["{command}"]\n'}


class Scene:
    """Ana's pull request, number 2, whose check passes and names no tests. So it needs review."""

    def __init__(self, project, hub, store):
        self.project, self.hub, self.store = project, hub, store
        config = {"allow": ["owner", "ana"], "judge": True, "chat_only": True, "test": None}
        self.config = watch_config(project, hub, **config)
        project.configure(self.config)
        self.watch = Watch(find_home(), "w", load_user_config(find_home()))
        with store.transaction() as tx:
            watches.register(tx, "w", "it")
        self.push("main", settings("test ! -e broken"))

    def push(self, branch, files, message="Change"):
        """As from another clone: no branch of the watch's own moves."""
        git = self.project.git
        known = self.hub.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")
        git("checkout", "-q", "--detach", known or self.hub.git("rev-parse", "main"))
        commit = self.project.commit(files, message)
        git(
            "push",
            "-q",
            self.hub.git("rev-parse", "--absolute-git-dir"),
            f"HEAD:refs/heads/{branch}",
        )
        git("checkout", "-q", "main")
        return commit

    def open(self, files, by="ana", base="main"):
        head = self.push("fix", files) if files else None
        self.hub.api(by, "POST", "pulls", head="fix", base=base, title="Fix")
        return head

    def say(self, by, text):
        return self.hub.api(by, "POST", "issues/2/comments", body=text)

    def plan(self):
        case = cases.case_of(self.watch, self.store, self.watch.pulls.pull(2))
        return case.plan(self.watch, self.store, self.watch.origin.target("main"), Directives())

    def look(self, number=2):
        verdict = judging.look(self.watch, self.store, number, self.watch.pulls.open_pulls())
        return self.hub.state(verdict.commit)

    def judged(self, number=2):
        self.look(number)
        eventually(lambda: all(job["verdict"] for job in cli("jobs", "--checks")))
        return self.look(number)


@pytest.fixture
def scene(project, hub):
    with open_store(find_home()) as store:
        scene = Scene(project, hub, store)
        yield scene
        for job in cli("jobs", "--checks"):
            cli("cancel", job["id"])
        scene.watch.close()


def test_an_approval_is_for_one_commit_and_the_doubts_that_were_known(scene, hub):
    scene.open(HONEST)
    assert scene.judged() == "pending"
    hub.review("owner", 2, "APPROVED", "")
    assert scene.look() == "success"

    head = scene.push("fix", {"more.md": "More"})  # and GitHub moves the approval along
    hub.follow_git()
    hub.details["pushed_at"] = iso(time.time() - 60)  # which it may be slow to update
    assert scene.judged() == "pending"
    hub.review("owner", 2, "APPROVED", "")
    assert scene.look() == "success"
    scene.push("main", {"other.md": "Other"})
    assert (scene.look(), scene.judged()) == ("pending", "success")
    scene.push("main", {"signoff.toml": settings("true")["signoff.toml"] + 'paths = ["web/**"]'})
    assert scene.judged() == "pending"  # no check covers it now

    [comment] = hub.received(2)
    assert head in comment and "no-check" in comment and len(cli("jobs", "--checks")) == 4


def test_the_merge_is_judged_by_the_checks_of_the_target_as_origin_has_it(scene, hub):
    scene.push("main", {"merged.md": "By rebase"}, "Work\n\nSignoff-Job: abcdefgh")
    scene.open({"late": "", **settings("true")})
    scene.push("main", settings("test ! -e late"))
    hub.review("owner", 2, "APPROVED", "")
    assert scene.judged() == "failure"
    scene.push("main", {"late": "Ours"})
    assert scene.judged() == "failure" and "conflict" in hub.received(2)[0]
    scene.push("main", {"signoff.toml": "checks = 1"})
    assert scene.look() == "error" and "cannot be judged" in hub.received(2)[0] + _problems(scene)


def _problems(scene):
    with scene.store.reading() as tx:
        return " ".join(row.problem for row in watches.troubled(tx, "w"))


def test_a_strangers_code_runs_only_when_asked_and_only_that_head(scene, hub):
    first = scene.open(HONEST, by="stranger")
    scene.say("stranger", "@bot judge"), scene.say("owner", "@bot do not run this")
    hub.review("owner", 2, "APPROVED", "")
    assert (scene.look(), hub.received(2)) == ("none", [])
    scene.say("owner", "@bot judge")
    scene.push("fix", {"swapped.py": ""})  # before Signoff has seen the request
    assert (scene.look(), cli("jobs", "--checks"), hub.state(first)) == ("pending", [], "none")
    assert "must ask for this commit" in hub.received(2)[0]
    hub.details["pushed_at"] = iso(time.time() - 60)  # GitHub counts whole seconds
    scene.say("owner", "@bot please judge this")
    assert (scene.judged(), len(cli("jobs", "--checks"))) == ("pending", 1)
    scene.push("fix", {"again.py": ""})
    assert (scene.look(), len(cli("jobs", "--checks")), len(hub.received(2))) == ("pending", 1, 1)


def test_a_success_for_one_target_is_none_for_another(scene, hub):
    scene.push("lax", {})
    scene.open(HONEST, base="lax")
    hub.review("owner", 2, "APPROVED", "")
    assert scene.judged() == "success"
    hub.issues[2]["state"] = "closed"
    scene.open(None, by="stranger")
    assert scene.look(3) == "pending"
    hub.issues[2]["state"] = "open"
    assert scene.look() == "pending" and "3 has this commit too" in hub.received(2)[0]
    hub.issues[3]["state"] = "closed"
    assert scene.look() == "success"
    hub.api("ana", "PATCH", "pulls/2", base="main")
    assert scene.judged() == "pending"
    head = hub.issues[2]["head"]["sha"]  # as while it was closed, and another had its commit
    hub.api("bot", "POST", f"statuses/{head}", context="signoff", state="success")
    assert scene.look() == "pending"


def test_a_success_from_elsewhere_outlasts_no_doubt_about_whose_it_is(scene, hub):
    head = scene.open(HONEST, by="stranger")
    hub.git("branch", "again", "fix")
    hub.api("stranger", "POST", "pulls", head="again", base="main", title="The same")
    hub.api("bot", "POST", f"statuses/{head}", context="signoff", state="success")
    assert scene.look() == "pending"

    hub.git("branch", "anas", "fix")
    hub.api("ana", "POST", "pulls", head="anas", base="main", title="Hers")
    hub.api("bot", "POST", f"statuses/{head}", context="signoff", state="success")
    scene.project.git("remote", "set-url", "origin", str(scene.project.root / "missing"))
    with pytest.raises(SignoffError, match="origin is up"):
        scene.look(4)
    assert hub.state(head) == "pending"


def test_a_request_is_not_for_a_head_that_was_pushed_back_since(scene, hub):
    scene.open(HONEST, by="stranger")
    scene.look()
    with visiting(scene.watch, scene.store, "verdict:2") as visit:  # as if `allow` had shrunk
        visit.save(judgement=replace(visit.row.judgement, is_running=True))
    scene.say("owner", "@bot judge")  # about another head, which came and went between two polls
    hub.details["pushed_at"] = iso(time.time())
    assert (scene.look(), cli("jobs", "--checks")) == ("pending", [])
    with scene.store.reading() as tx:
        assert watches.active(tx, "w") == []


def test_work_that_the_target_took_and_reverted_is_judged_as_the_forge_would_merge_it(scene):
    scene.open({"broken": "Yes"})
    scene.push("main", {"broken": "Yes"}, "Squash"), scene.push("main", {"broken": None}, "Revert")
    scene.push("fix", {"more.md": "More"})
    spec = scene.plan()
    merged = Tree(Vault(find_home().repo(spec.repo_id)), spec.snapshot)
    assert ({"broken", "more.md"} <= set(merged.entries), spec.is_strangers) == (True, False)


def test_a_strangers_code_needs_a_sandbox(scene):
    scene.open(HONEST, by="stranger")
    assert scene.plan().is_strangers
    scene.project.configure(f'sandbox = "none"\n{scene.config}')
    with pytest.raises(SignoffError, match="only in a sandbox"):
        scene.plan()


@pytest.mark.slow
def test_a_new_head_is_judged_first_and_then_the_one_that_has_waited_longest(scene):
    for number, at in [(2, 20), (3, 10), (4, 30)]:
        with visiting(scene.watch, scene.store, f"verdict:{number}") as visit:
            visit.save(judgement=Judgement("old", started_at=at))
    heads = {5: "new", 4: "new", 3: "old", 2: "old"}
    every = [Pull(number, "", "open", head, False) for number, head in heads.items()]
    assert [each.number for each in judging.in_turn(scene.watch, scene.store, every)] == [
        4,
        5,
        3,
        2,
    ]


def test_a_criterion_that_is_added_to_a_ticket_later_must_be_shown_too(scene, hub):
    hub.api("owner", "PATCH", "issues/1", body="- [ ] A partial page counts")
    with visiting(scene.watch, scene.store, "1") as visit:
        tickets.reconcile(visit, scene.watch.tracker.ticket("1"))
    with scene.store.reading() as tx:
        assert cases.criteria_of(tx, visit.row) == ("A partial page counts",)


def test_an_author_sets_a_route_but_frees_no_test(scene, hub):
    scene.open({"README.md": "Words"})
    scene.say("ana", "Expect: refactor\nMay change: test_pager.py")
    scene.say("stranger", "Expect: docs"), scene.say("owner", "May change: test_old.py")
    pull = scene.watch.pulls.pull(2)
    case = judging.case_of(scene.watch, scene.store, pull)
    found = case.directives(scene.watch, scene.watch.pulls.feedback(pull))
    assert (found.expect, found.may_change) == ("refactor", ("test_old.py",))


@pytest.mark.slow
def test_what_was_said_after_the_last_push_counts_though_serve_was_down(scene, hub):
    scene.push("main", settings(PYTEST))
    scene.open(
        {"test_pager.py": None, "test_other.py": "def test_a():\n    assert 1\n"}, "stranger"
    )
    scene.say("owner", "@bot judge"), hub.review("owner", 2, "APPROVED", "")
    hub.details["pushed_at"] = iso(time.time() - 60)
    hub.sets_statuses = False
    assert scene.judged() == "none" and "status cannot be set" in _problems(scene)
    hub.sets_statuses = True
    assert (scene.look(), _problems(scene), troubles()) == ("success", "", "")
    assert "test-removed" in hub.received(2)[0]


@pytest.mark.slow
def test_a_jobs_verdict_is_reused_only_if_it_ran_the_targets_checks(scene, hub):
    project = scene.project
    project.git("merge", "-q", "--ff-only", scene.push("main", settings("test ! -e late")))
    project.agent(writes({"late": ""}) + says(), scene.config)
    project.signoff("run", "Be late", "--test", "true")
    cli("approve", job := cli("jobs")[0]["id"])
    assert hub.state(cli("pr", job)["head"]) == "success"
    assert scene.judged() == "failure"

    project.agent(writes({"early": ""}) + says(), scene.config)
    project.signoff("run", "Be early")
    cli("approve", job := cli("jobs")[0]["id"]), cli("pr", job)
    assert scene.look(3) == "success"
    assert [job["mode"] for job in cli("jobs", "--checks")].count("check") == 1


@pytest.mark.slow
def test_new_doubts_make_a_draft_again_after_a_look_that_was_cut_off(scene, hub):
    project, forge = scene.project, scene.watch.pulls
    project.git("fetch", "-q", hub.git("rev-parse", "--absolute-git-dir"), "main")
    project.git("merge", "-q", "--ff-only", "FETCH_HEAD")
    project.agent(writes({"early": ""}) + says(), scene.config)
    project.signoff("run", "Be early")
    cli("pr", job := cli("jobs")[0]["id"])
    assert (scene.judged(), hub.api("owner", "GET", "pulls/2")["draft"]) == ("pending", True)

    def then_die(pull, draft, set_draft=forge.set_draft):
        set_draft(pull, draft)
        raise KeyboardInterrupt

    hub.review("owner", 2, "APPROVED", "")
    dying = mock.patch.object(type(forge), "set_draft", staticmethod(then_die))
    with dying, pytest.raises(KeyboardInterrupt):
        scene.look()
    assert not hub.api("owner", "GET", "pulls/2")["draft"]
    scene.push(cli("show", job)["branch"], {"more": ""})
    assert (scene.judged(), hub.api("owner", "GET", "pulls/2")["draft"]) == ("pending", True)


@pytest.mark.slow
def test_a_strangers_manifest_is_installed_without_network(scene, hub):
    setup = '[setup]\ncommands = ["mkdir node_modules"]\n'
    scene.push("main", {"signoff.toml": settings("true")["signoff.toml"] + setup})
    scene.project.configure(f'{scene.config}[repos."{scene.project.root}"]\nnetwork = "any"\n')
    scene.open({"package.json": "{}"}, by="stranger")
    scene.say("owner", "@bot judge")
    scene.judged()
    log = words("logs", cli("jobs", "--checks")[0]["id"])
    assert re.findall(r"Setting up, (\w+) network", log) == ["with", "without"]


@pytest.mark.slow
def test_a_strangers_failed_setup_is_not_told_to_allow_any_network(scene, hub):
    setup = '[setup]\ncommands = ["mkdir node_modules && test ! -e package.json"]\n'
    scene.push("main", {"signoff.toml": settings("true")["signoff.toml"] + setup})
    scene.open({"package.json": "{}"}, by="stranger")
    scene.say("owner", "@bot judge")
    scene.judged()
    reasons = str(cli("show", cli("jobs", "--checks")[0]["id"])["reasons"])
    assert "signoff init" in reasons and 'network = "any"' not in reasons
