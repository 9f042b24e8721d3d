"""A thread's pull request: opening it, saying so once, and following up on what reviewers say."""

import json

from msgspec.structs import replace

from signoff.channels.markdown import escaped
from signoff.channels.sources import Pull, Words
from signoff.errors import SignoffError
from signoff.goals import gates, todos
from signoff.goals import goal as goals
from signoff.goals.watches import Thread
from signoff.jobs.account import account_of
from signoff.jobs.asked import RED_CHECKS, split_message
from signoff.service.goal_loop import finish_goal
from signoff.service.publish import Proposal, goal_proposal, publish, push
from signoff.service.watch import questions, work
from signoff.service.watch.visit import Visit
from signoff.service.watch.watch import Watch
from signoff.store import gates as stored_gates
from signoff.store.db import Transaction
from signoff.words import cut, few, flat, headline


def may_publish(tx: Transaction, watch: Watch, row: Thread) -> bool:
    """A person's answer at the thread's publish gate if there is one, or else the setting."""
    gate = stored_gates.publish_gate(tx, row.goal)
    return gate.state == "approved" if gate and gate.state != "open" else watch.config.publish


def deliver(visit: Visit) -> None:
    """Publish work that has landed, or ask whether we may, and say so on the thread.

    Each step before that message is safe to repeat.
    """
    watch, row = visit.watch, visit.row
    with visit.store.reading() as tx:
        proposal = goal_proposal(tx, goals.find(tx, str(row.goal)))
        is_allowed = may_publish(tx, watch, row)
    forge = watch.forge
    if not forge:
        if is_allowed:
            push(watch.home, watch.origin, proposal)
        _report(visit, proposal, None)
    elif not is_allowed:
        _ask_to_publish(visit)
    else:
        caught_up = _with_their_commits(visit, proposal)
        if not caught_up:
            return
        is_there = watch.forge_name == watch.config.channel
        footer = f"Closes {row.slug}" if is_there else f"For {escaped(flat(row.slug))}"
        caught_up = replace(caught_up, footer=footer if row.is_ticket else "")
        _report(visit, caught_up, publish(watch.home, forge, watch.origin, caught_up))


def open_pull(visit: Visit) -> Pull | None:
    """The thread's pull request, if it is still open.

    If it has been merged or closed, the thread's goal is finished and the thread goes idle.
    """
    row, forge = visit.row, visit.watch.forge
    if not row.pull:
        return None
    with visit.store.reading() as tx:
        goal = goals.find(tx, str(row.goal))
    pull = forge.find_pull(goal.branch) if forge and goal.state != "finished" else None
    if pull and pull.state == "open":
        return pull
    finish_goal(visit.watch.home, visit.store, goal.name, None)
    visit.save(state="idle", pull=None, problem=None)
    return None


def follow_up(visit: Visit, asked: list[Words]) -> None:
    """Start more work if the pull request has new comments or failing checks.

    `asked` has further requests, from the ticket or the conversation.
    """
    pull = open_pull(visit)
    if not pull:
        return
    forge = visit.watch.forge
    assert forge  # it has just found the pull request
    said = [*asked, *visit.unheard(forge.feedback(pull))]
    red = f"red:{pull.head}"
    failed = [] if visit.has_heard(red) else forge.failed_checks(pull.head)
    if (said or failed) and not visit.is_muted():
        lines = [f"{each.author} says: {each.text}" for each in said]
        heard = [each.id for each in said]
        if failed:
            names = ", ".join(few([repr(flat(name)[:80]) for name in failed], 10))
            lines.append(RED_CHECKS + names)
            heard.append(red)
        _begin_follow_up(visit, "\n\n".join(lines), heard, on_pull=not asked)


def take_answer(visit: Visit) -> None:
    """Give new comments on the pull request to an agent that has asked a question."""
    forge = visit.watch.forge
    with visit.store.reading() as tx:
        branch = goals.find(tx, str(visit.row.goal)).branch
    pull = forge.find_pull(branch) if forge else None
    if forge and pull:
        questions.take_answer(visit, visit.unheard(forge.feedback(pull)))


def _begin_follow_up(visit: Visit, message: str, heard: list[str], *, on_pull: bool) -> None:
    row = visit.row
    most = visit.watch.config.max_follow_ups
    with visit.change(answer_on_pull=on_pull) as tx:
        visit.mark(tx, heard)
        said, _ = split_message(message)
        text = f"{row.task}\n\nThat is in a pull request."
        if said:
            text += f" Now deal with this:\n\n{said}"
        try:
            if row.follow_ups >= most:
                raise SignoffError("limit", f"It has reached my limit of follow-ups ({most}).")
            goals.checked_text(text, "")
        except SignoffError as error:
            visit.set(problem=error.message)
            words = f"I leave this to you. {error.message}"
            return visit.say(tx, f"{error.code}:{row.todo}", words, on_pull=on_pull)
        last = todos.find(tx, str(row.todo))
        criteria = json.loads(last.details).get("accept", [])
        todo = work.add_todo(visit, tx, text, 1, {"message": message, "accept": criteria})
        todos.update(tx, todo, job=last.job, resume=int(bool(last.job)))
        visit.set(state="working", follow_ups=row.follow_ups + 1, problem=None)
    return None


def _ask_to_publish(visit: Visit) -> None:
    row = visit.row
    if row.state == "publishing":
        return
    task = headline(visit.watch.redact(row.task))
    with visit.change(state="publishing") as tx:
        question = f"May I push the work on {row.slug} ({task}) and open a pull request?"
        gate = stored_gates.publish_gate(tx, row.goal) or gates.open_gate(
            tx, str(row.goal), question, [], kind="publish"
        )
        if not row.is_ticket:
            visit.say(
                tx, f"gate:{gate.id}", f"The work is ready. To publish it, say: approve {gate.id}"
            )


def _with_their_commits(visit: Visit, proposal: Proposal) -> Proposal | None:
    """The proposal, allowing for commits that a person has pushed to its branch.

    If the two have diverged it returns None, and the work is set to land again on top of theirs,
    where it is judged again.
    """
    theirs = visit.watch.origin.tip(proposal.branch)
    repo = visit.watch.repo
    if not theirs or repo.is_ancestor(theirs, proposal.commit):
        return proposal
    if repo.is_ancestor(proposal.commit, theirs):
        return replace(proposal, commit=theirs)
    with visit.change(state="working") as tx:
        goals.update(tx, str(visit.row.goal), tip=theirs)
        todos.move(tx, todos.find(tx, str(visit.row.todo)), "review")
    return None


def _report(visit: Visit, proposal: Proposal, pull: Pull | None) -> None:
    row = visit.row
    text = _news(row, proposal, pull)
    with visit.change(state="review" if pull else "idle", problem=None) as tx:
        visit.say(tx, f"done:{row.todo}", text, on_pull=row.answer_on_pull)
        visit.set(pull=pull and pull.number, reported=proposal.jobs[-1].commit)
        visit.set(stage="review" if row.is_ticket else None, moved=None)
        work.withdraw_gates(tx, row)


def _news(row: Thread, proposal: Proposal, pull: Pull | None) -> str:
    last = proposal.jobs[-1]
    if row.pull and last.commit == row.reported:
        return work.unchanged(last)
    if pull and pull.state != "open" and pull.head != proposal.commit:
        rest = f"The rest of my work is not pushed. It is on {proposal.branch} in my clone."
        return f"{pull.url} was {pull.state} before I had finished. {rest}"
    place = pull.url if pull else f"the branch {proposal.branch}"
    done = f"I have updated {place}" if row.pull else f"The work is in {place}"
    if proposal.is_draft:
        reasons = [
            cut(flat(reason.message), 300) for job in proposal.jobs for reason in job.reasons
        ]
        return " ".join([f"{done}\nIt needs review.", *few(list(dict.fromkeys(reasons)), 3)])
    account = account_of(last)
    return "\n".join([done, f"It is proven. {account.shown_by}".strip(), *account.in_brief])
