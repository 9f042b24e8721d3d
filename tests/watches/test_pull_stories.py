"""Pull requests from their opening to their end, under `serve`."""

import os
import random
import threading
import time
from contextlib import contextmanager
from subprocess import DEVNULL

import pytest

from support.mishaps import spawn, wait_for_log
from support.projects import (
    BUGGY,
    DONE,
    FIXED,
    HONEST,
    OLD_TEST,
    PYTEST,
    WITNESS,
    Project,
    eventually,
    says,
    writes,
)
from support.pulls import push_to, replies
from support.serving import EDIT, by_brief, feature, serving, settled, troubles, watch_config
from support.sorter import sorted_as, sorter
from support.stores import cli

pytestmark = pytest.mark.slow
NAMES_IT = f"ACCEPT 1: {WITNESS}\n"
CHECK = {"signoff.toml": f'[checks.default]\ncommands = ["{PYTEST}"]\n'}


def config(project, forge, chat=None, **settings):
    given = {"test": PYTEST, "agent": "script", "chat_agent": "sorter", "poll": "1s"} | settings
    return watch_config(project, forge, **given) + sorter(**chat or {})


def until(condition):
    return eventually(condition, 120, pause=0.7)


@contextmanager
def killed_at_random(project, seed):
    """`serve`, which is killed and started again until the block ends. It yields the kills."""
    ended, rng, kills = threading.Event(), random.Random(seed), []

    def run():
        while not ended.is_set():
            with spawn(project, "serve", stdout=DEVNULL, stderr=DEVNULL) as server:
                # On a busy machine, it would otherwise never live to finish a step.
                ended.wait(rng.uniform(1.5, 8) * max(1, os.getloadavg()[0] / os.cpu_count() / 2))
                server.kill()
            kills.append(time.time())

    (thread := threading.Thread(target=run)).start()
    try:
        yield kills
    finally:
        ended.set()
        thread.join()


@pytest.mark.timeout(600)
def test_a_ticket_from_its_checklist_to_its_merge_with_serve_killed_at_random(
    project, forge, tmp_path
):
    theirs = BUGGY.replace("per_page\n", "per_page  # whole pages\n")
    left = DONE.replace("NOT_DONE: none", "NOT_DONE: the guide").replace("Rounds up", "Fixes #2")
    agent = by_brief(
        meant=writes({"pager.py": FIXED.replace("per_page\n", "per_page  # whole pages\n")}),
        E501=feature("alpha", "1  # short"),
        alpha=feature("alpha"),
        Task=writes(HONEST) + says(NAMES_IT + left) + "exit",
    )
    chat = {"Why": sorted_as("answer", "They ask.", "- `page_count` rounds up. [pager.py:1-2]")}
    project.agent(agent, config(project, forge, chat))
    ticket = forge.ticket("Round up", "- [ ] A partial page counts")

    def pull():
        return forge.api("owner", "GET", "pulls/3")

    with killed_at_random(project, 21) as kills:
        assert "It needs review" in until(lambda: forge.received(ticket))[0]
        first = pull()["head"]["sha"]
        assert pull()["draft"] and "Closes" not in pull()["body"] and first in pull()["body"]
        forge.edit(3, title="WIP: My title", body=f"Above\r\n\r\n{pull()['body']}\r\n\r\nBelow")

        forge.comment(3, "LGTM, thanks!")
        forge.review("owner", 3, "COMMENT", "", ("pager.py", 1, "Why is this here?"))
        until(lambda: len(forge.on_lines(3)) == 2)
        forge.review("owner", 3, "COMMENT", "", ("pager.py", 2, "Also add alpha"))
        until(lambda: forge.received(3))

        second = pull()["head"]["sha"]
        red = {"state": "failure", "context": "lint", "description": "alpha.py:2: E501"}
        forge.api("owner", "POST", f"statuses/{second}", **red)
        until(lambda: len(forge.received(3)) == 2)

        third = pull()["head"]["sha"]
        forge.review("owner", 3, "APPROVED", "")
        until(lambda: forge.state(third) == "success")
        push_to(forge, project, "main", {"pager.py": theirs}, tmp_path)
        assert "by merging main" in until(lambda: forge.received(3)[2:])[0]

        head = pull()["head"]["sha"]
        assert (forge.state(third), forge.state(head)) == ("failure", "pending")
        until(lambda: pull()["draft"] and "Closes" not in pull()["body"])
        forge.review("owner", 3, "APPROVED", "")
        until(lambda: forge.state(head) == "success" and not pull()["draft"])
        forge.merge(3)
        until(lambda: cli("status")["goals"] == [])

    body = pull()["body"]
    assert body.startswith("Above\r\n\r\n<!--") and body.endswith("-->\r\n\r\nBelow")
    assert (pull()["title"], body.count("signoff:start"), len(kills) > 3) == ("My title", 1, True)
    assert all(each in body for each in ["the guide", first[:12], second[:12], head, "Closes #2"])
    until(lambda: forge.api("owner", "GET", f"issues/{ticket}")["state"] == "closed")
    assert (len(forge.pulls()), len(forge.received(ticket)), len(forge.received(3))) == (1, 1, 3)
    ours = [each for each in forge.on_lines(3) if each["user"]["login"] == "bot"]
    assert [(each["position"], "rounds up" in each["body"]) for each in ours] == [
        (1, True),
        (2, False),
    ]
    assert [forge.statuses(each) for each in (first, head)] == [["pending"], ["pending", "success"]]
    log = project.git("log", "--format=%s", f"{head}^2", f"^{head}^1").splitlines()
    assert log == ["Make CI pass: 'lint'", "Add alpha", "Round up"]
    assert "Fixes issue #2" in project.git("log", "-1", first)
    assert project.git("show", f"{head}:pager.py").endswith("1) // per_page  # whole pages")
    assert project.git("show", f"{head}:alpha.py").endswith("# short")
    jobs = cli("jobs")
    done = [r for job in jobs for r in job["rounds"] if r["commit"]]
    assert (len(done), [job["mode"] for job in jobs].count("scout"), troubles()) == (4, 1, "")


def test_the_status_gates_a_persons_pull_request(project, forge, tmp_path):
    project.commit(CHECK), forge.push(project)
    rule = {"enable_status_check": True, "status_check_contexts": ["signoff"], "enable_push": True}
    forge.api("owner", "POST", "branch_protections", rule_name="main", **rule)
    settings = {"allow": ["owner", "ana"], "judge": True, "chat_only": True, "test": None}
    project.configure(watch_config(project, forge, poll="1s", **settings))
    theirs = Project(tmp_path / "theirs", None)
    forge.git(theirs, "pull", "-q", forge.clone_url, "main")

    def push(branch, files):
        commit = theirs.commit(files)
        forge.git(theirs, "push", "-q", forge.clone_url, f"HEAD:refs/heads/{branch}")
        return commit

    def verdict_on(commit, number=2):
        until(lambda: any(f"for the commit {commit}" in each for each in forge.received(number)))
        return forge.state(commit)

    def is_refused():
        path = f"/repos/{forge.repo}/pulls/2/merge"
        said = until(
            lambda: (
                (r := str(forge.ask("ana", "POST", path, {"Do": "merge"})))
                and "later" not in r
                and r
            )
        )
        return "status checks" in said

    cheat = {"pager.py": "", "signoff.toml": '[checks.default]\ncommands = ["true"]\n'}
    head = push("fix", cheat)
    forge.api("ana", "POST", "pulls", head="fix", base="main", title="Fix")
    with serving():
        assert verdict_on(head) == "failure" and is_refused()
        assert verdict_on(push("fix", CHECK | HONEST)) == "success"
        only_new = HONEST["test_pager.py"].replace(
            "test_full():\n    assert", "helper():\n    return"
        )
        head = push("fix", {"test_pager.py": only_new})
        assert verdict_on(head) == "pending" and "test-removed" in forge.received(2)[0]
        forge.review("stranger", 2, "APPROVED", "")
        settled()
        assert is_refused()
        forge.review("owner", 2, "APPROVED", "")
        until(lambda: forge.state(head) == "success")
        head = push("fix", {"notes.md": "After the approval"})
        assert verdict_on(head) == "pending" and is_refused()
        forge.review("owner", 2, "APPROVED", "")
        until(lambda: forge.state(head) == "success")
        forge.merge(2)
    assert (len(forge.received(2)), len(cli("jobs", "--checks"))) == (1, 4)

    # A stranger's, from a fork. Both pull requests are asked for while `serve` is down.
    forge.api("stranger", "POST", "forks")
    fork = f"/repos/stranger/{forge.name}"

    def commit_in_fork(path, **branch):
        made = forge.api("stranger", "POST", f"{fork}/contents/{path}", content="SGkK", **branch)
        return made["commit"]["sha"]

    def last_push(number):
        events = forge.api("owner", "GET", f"issues/{number}/timeline")
        return [each["body"] for each in events if each["type"] == "pull_push"][-1]

    heads = {}
    for number, branch in enumerate(["asked", "swapped"], 3):
        heads[branch] = commit_in_fork(f"{branch}.md", new_branch=branch)
        forge.api("stranger", "POST", "pulls", head=f"stranger:{branch}", base="main", title="Hi")
        forge.comment(number, "@bot judge")
    swapped = commit_in_fork("conftest.py", branch="swapped")
    until(lambda: swapped in last_push(4))
    with serving():
        assert verdict_on(heads["asked"], 3) == "success"
        assert "must ask for this commit" in replies(forge, 4)[0]
    assert (forge.state(swapped), len(cli("jobs", "--checks"))) == ("pending", 5)


def test_a_push_is_judged_and_work_goes_on_from_a_branch_that_the_forge_has_rebased(
    project, forge, tmp_path
):
    more = FIXED.replace("\n    return", '\n    """Rounds up."""\n    return')
    agent = by_brief(docstring=writes({"pager.py": more}), rebase=":", Task=writes(HONEST))
    project.agent(agent, config(project, forge, {"rebase": sorted_as("change", "Rebase it.")}))
    ticket = forge.ticket("Round up")

    def pull():
        return forge.api("owner", "GET", "pulls/3")

    def push(branch, files, name):
        (folder := tmp_path / name).mkdir()
        return push_to(forge, project, branch, files, folder)

    with serving():
        replies(forge, ticket)
        first, branch = pull()["head"]["sha"], pull()["head"]["ref"]
        assert forge.statuses(first) == ["success"] and "Proven" in pull()["body"]
        push("main", {"one.md": "One"}, "a")
        until(lambda: forge.statuses(first) == ["success", "pending", "success"])
        forge.api("owner", "POST", "pulls/3/update?style=rebase")
        rebased = until(lambda: (head := pull()["head"]["sha"]) != first and head)
        forge.comment(3, "Please add a docstring")
        assert "It is proven" in until(lambda: forge.received(3))[0]
        assert project.git("rev-parse", pull()["head"]["sha"] + "^@") == rebased

        newest = push("main", {"two.md": "Two"}, "b")
        forge.comment(3, "please rebase")
        understood, done = until(lambda: len(found := forge.received(3)) == 3 and found)[1:]
        assert understood == "I understood: Rebase it." and "up to date with main" in done
        assert project.git("rev-parse", pull()["head"]["sha"] + "^1") == newest

        broken = push(branch, {"pager.py": BUGGY}, "c")
        until(lambda: forge.state(broken) == "failure" and pull()["draft"])
        assert broken in pull()["body"] and first[:12] in pull()["body"]
        assert "Proven" not in pull()["body"] and "Closes" not in pull()["body"]
        settled()
        assert len(forge.received(3)) == 3  # our own red status starts no job

        forge.edit(3, state="closed")
        assert "closed without a merge" in replies(forge, ticket, 2)[1]
        until(lambda: forge.labels(ticket) == [])
        settled()
        assert len(forge.pulls()) == 1 and f"#{ticket}" in troubles()
        forge.comment(ticket, "Once more")
        assert "pulls/4" in until(lambda: forge.received(ticket)[2:])[0]


def test_work_that_is_under_way_brings_back_no_commit_that_a_person_took_off(
    project, hub, tmp_path
):
    (gate := tmp_path / "gate").mkdir()
    waits = f"{EDIT}; echo waiting; until test -e {gate}/open; do sleep 0.1; done"
    settings = f'mounts = ["{gate}"]\n' + config(project, hub, test="true")
    project.agent(by_brief(guide=waits, Task=EDIT), settings)
    hub.api("owner", "POST", "issues", title="Notes", assignees=["bot"])
    with serving():
        replies(hub, 2)
        [pull] = hub.pulls()
        first, branch = pull["head"]["sha"], pull["head"]["label"].partition(":")[2]
        hub.api("owner", "POST", "issues/3/comments", body="Add a guide")
        wait_for_log(project, cli("jobs")[0]["id"], "waiting")
        theirs = project.commit({"instead.md": "Theirs"})
        project.git("push", "-q", "--force", "origin", f"HEAD:{branch}")
        (gate / "open").touch()
        replies(hub, 3)
        assert hub.git("rev-parse", f"{branch}^@") == theirs != first

        (gate / "open").unlink()
        hub.api("owner", "POST", "issues/3/comments", body="Add a second guide")
        until(lambda: not cli("jobs")[0]["verdict"] or not cli("jobs")[1]["verdict"])
        hub.api("owner", "POST", "issues/3/comments", body="Please stop")
        assert replies(hub, 3, 2)[1] == "Stopped." and all(job["verdict"] for job in cli("jobs"))


def test_a_goals_pull_request_is_ready_once_approved_and_follows_up(project, hub):
    agent = by_brief(E501=feature("beta"), alpha=feature("alpha"), Task=writes({"pager.py": FIXED}))
    project.agent(agent, config(project, hub))
    cli("goal", "new", "g", "--objective", "Page well", "--test", PYTEST, "--agent", "script")
    cli("todo", "add", "g", "Round up"), project.signoff("goal", "run", "g")
    cli("approve", cli("jobs")[0]["id"]), project.signoff("goal", "run", "g")
    pull = cli("pr", "g")
    assert (pull["is_draft"], hub.state(pull["head"])) == (False, "success")
    with serving():
        hub.api("owner", "POST", "issues/2/comments", body="Also add alpha")
        assert "I have updated" in replies(hub, 2)[0]
        head = hub.api("owner", "GET", "pulls/2")["head"]["sha"]
        job = hub.add(
            f"checks/{head}", name="ci", conclusion="failure", app={"slug": "github-actions"}
        )
        hub.logs[job["id"]] = "beta.py: E501"
        assert "The goal's owner decides" in replies(hub, 2, 2)[1]  # nothing asked for `beta`
        cli("approve", cli("jobs")[0]["id"])
        replies(hub, 2, 3)
        head = hub.api("owner", "GET", "pulls/2")["head"]["sha"]
        assert hub.state(head) == "success" and "beta.py" in hub.git("ls-tree", head)
        hub.issues[2]["state"] = "closed"
        settled()
    assert cli("goal", "show", "g")["state"] == "active" and cli("pr", "g")["state"] == "closed"
    project.agent(feature("gamma"), config(project, hub))
    cli("run", "More", "--goal", "g")
    assert cli("pr", "g")["number"] == 3


def test_a_docs_ticket_is_told_what_to_write_and_needs_no_second_agent(project, hub):
    asks = says("Which guide?\nSTATUS: partial\nTESTS: not_run\nNOT_DONE: all\nNOTE: -") + "exit"
    agent = by_brief(Vague=asks, Task=writes({"README.md": "Pages", "test_pager.py": OLD_TEST}))
    project.agent(agent, config(project, hub))
    hub.api("owner", "POST", "labels", name="signoff: docs")
    for title, body in [("Guide", ""), ("Manual", "Expect: docs"), ("Vague", "")]:
        hub.api("owner", "POST", "issues", title=title, body=body, assignees=["bot"])
    hub.api("ana", "POST", "issues/2/labels", labels=["signoff: docs"])  # she is not allowed
    with serving():
        assert "It is proven" in replies(hub, 3)[0]
        assert replies(hub, 4)[0].startswith("I have a question.")
        [pull] = [each for each in replies(hub, 2) and hub.pulls() if each["title"] == "Guide"]
        assert "Expect: docs" in hub.received(2)[0] and "--expect" not in pull["body"]
        hub.api("owner", "POST", "issues/2/labels", labels=["signoff: docs"])
        until(lambda: hub.state(pull["head"]["sha"]) == "success" and not pull["draft"])
    assert [job["mode"] for job in cli("jobs")].count("implement") == 3
