"""A thread's pull request: opening it, pushing to it, saying so once, and noticing its end."""

from signoff.channels.sources import Pull
from signoff.goals import gates, watches
from signoff.goals import goal as goals
from signoff.goals.branch import repo_of, starting_point
from signoff.goals.goal import Goal
from signoff.goals.watches import Thread
from signoff.jobs.account import account_of
from signoff.service.goal_loop import finish_goal
from signoff.service.publish import open_pull_for, push
from signoff.service.pull_requests.proposal import Proposal, goal_proposal
from signoff.service.pull_requests.text import for_people
from signoff.service.pull_requests.verdict import PullVerdict, by_job
from signoff.service.watch import branches, cases, judging, work
from signoff.service.watch.visit import Visit
from signoff.service.watch.watch import Watch
from signoff.store import gates as stored_gates
from signoff.store.db import Transaction
from signoff.words import cut, few, flat, headline

AGAIN = "Edit the ticket or comment on it, and I will take it up again."


def may_publish(tx: Transaction, watch: Watch, row: Thread) -> bool:
    """A person's answer at the thread's publish gate if there is one, or else the setting."""
    gate = stored_gates.publish_gate(tx, row.goal)
    return gate.state == "approved" if gate and gate.state != "open" else watch.config.publish


def conclude(visit: Visit) -> None:
    """The thread's work has ended: publish what has landed, and say what came of it.

    Each step before that message is safe to repeat.
    """
    watch = visit.watch
    with visit.store.reading() as tx:
        goal = goals.find(tx, str(visit.row.goal))
    pull = _find(visit, goal) if watch.forge else None
    if pull and pull.state != "open":
        return _ended_early(visit, goal, pull)
    if pull:
        branches.take_their_commits(visit)
    goal = branches.goal_now(visit)
    with visit.store.reading() as tx:
        progress = work.todo_progress(tx, visit.row)
        is_allowed = may_publish(tx, watch, visit.row)
    if progress == "failed":
        has_more = pull and is_allowed and goal.tip and starting_point(goal) != visit.row.reported
        work.end_without_change(visit, _push_merge(visit, goal) if has_more else "")
    elif progress != "landed":  # it must first land again, or take its target in
        visit.save(state="working")
    elif not goal.tip:
        work.stop(visit, f"All of its work is in {goal.target_name} already.")
    elif not watch.forge:
        _deliver_branch(visit, goal_proposal(visit.store, goal), is_allowed=is_allowed)
    elif is_allowed:
        _deliver(visit, goal_proposal(visit.store, goal), pull)
    else:
        _ask_to_publish(visit)
    return None


def open_pull(visit: Visit) -> Pull | None:
    """The thread's pull request, if it is open. If it has ended, so does the thread's goal."""
    row, forge = visit.row, visit.watch.forge
    if not row.pull:
        return None
    with visit.store.reading() as tx:
        goal = goals.find(tx, str(row.goal))
    pull = forge.pull(row.pull) if forge else None
    if pull and pull.state == "open" and (goal.state != "finished" or row.is_adopted):
        return pull
    _end(visit, pull)
    return None


def post_gate(visit: Visit) -> None:
    """Tell a goal's pull request, once, that its follow-up waits for the goal's owner."""
    with visit.store.reading() as tx:
        gate = unposted_gate(tx, visit.row)
    if gate:
        with visit.change() as tx:
            visit.mark(tx, [f"gate:{gate.id}"])
            text = f"{for_people(gate.question)}\nThe goal's owner decides: {gates.next_step(gate)}"
            visit.say(tx, f"gate:{gate.id}", text, on_pull=True)


def unposted_gate(tx: Transaction, row: Thread) -> stored_gates.Gate | None:
    todo = watches.current_todo(tx, row) if row.is_adopted and row.state == "working" else None
    held_by = stored_gates.blocking(tx, todo.number) if todo else []
    new = (gate for gate in held_by if not watches.has_heard(tx, row.watch, f"gate:{gate.id}"))
    return next((gate for gate in new if gate.kind == "review"), None)


def _find(visit: Visit, goal: Goal) -> Pull | None:
    """After a kill, the branch may have a pull request that the thread does not know of."""
    forge, number = visit.watch.pulls, visit.row.pull
    return forge.pull(number) if number else forge.find_pull(goal.branch)


def _end(visit: Visit, pull: Pull | None, news: str = "") -> None:
    """A ticket that its pull request has not finished leaves review, and waits for a person."""
    row = visit.row
    if row.is_adopted:
        work.drop_request(visit)
    else:
        finish_goal(visit.watch.home, visit.store, str(row.goal), None)
    with visit.store.reading() as tx:
        judged = judging.judgement_of(tx, visit.watch, pull.number) if pull else None
    why = None
    if pull and pull.state == "closed":
        why = f"{pull.url} was closed without a merge."
    elif pull and pull.state == "merged" and judged and judged.target and not judged.closes:
        why = f"{pull.url} was merged, but not all of the ticket was shown or approved."
    is_ours = why and row.is_ticket and row.seen != "gone"
    ticket = visit.watch.tracker.ticket(row.thread) if is_ours else None
    is_left_over = bool(ticket and ticket.stage != "closed")
    if row.state == "publishing":
        visit.save(state="working")
    with visit.change(state="paused" if is_left_over else "idle", problem=None) as tx:
        if is_left_over:
            visit.set(stage="open", problem=why)
            news = f"{news or why} {AGAIN}"
        if news:
            visit.say(tx, f"ended:{row.goal}:{row.pull}", news)
        visit.set(pull=None)


def _ended_early(visit: Visit, goal: Goal, pull: Pull) -> None:
    news = ""
    if goal.tip not in (None, pull.head, visit.row.pushed) and not visit.row.only_merges:
        rest = f"The rest of my work is not pushed. It is on {goal.branch} in my clone."
        news = f"{pull.url} was {pull.state} before I had finished. {rest}"
    _end(visit, pull, news)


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
            how = f"run: {gates.next_step(gate)}" if row.is_adopted else f"say: approve {gate.id}"
            visit.say(tx, f"gate:{gate.id}", f"The work is ready. To publish it, {how}")


def _push_merge(visit: Visit, goal: Goal) -> str:
    """Push what landed before a request came to nothing, which is the merge with the target."""
    proposal = goal_proposal(visit.store, goal)
    push(visit.watch.home, visit.watch.origin_of(repo_of(goal)), proposal)
    visit.save(pushed=proposal.commit)
    return f"I have brought the branch up to date with {goal.target_name}."


def _deliver_branch(visit: Visit, proposal: Proposal, *, is_allowed: bool) -> None:
    if is_allowed:
        push(visit.watch.home, visit.watch.origin, proposal)
    last = proposal.rounds[-1]
    verdict = by_job(last, proposal.commit, "", last.base, proposal.lasting_doubts)
    _report(visit, proposal, verdict, None)


def _deliver(visit: Visit, proposal: Proposal, pull: Pull | None) -> None:
    """Push, and report once the pull request has its verdict. That may take a check."""
    watch, goal = visit.watch, proposal.goal
    assert goal
    origin = watch.origin_of(repo_of(goal))
    if proposal.commit != visit.row.pushed:
        push(watch.home, origin, proposal)
    if not pull:
        base = goal.terms.base_name or watch.pulls.default_branch()
        target = origin.target(base)
        verdict = proposal.verdict_on(proposal.commit, base, target)
        verdict = verdict or PullVerdict(proposal.commit, base, target)
        with visit.store.reading() as tx:
            criteria = cases.criteria_of(tx, visit.row)
        can_close = watch.has_tickets_on_its_forge
        footer, _ = cases.footer_for(visit.row, verdict, criteria, can_close=can_close)
        pull = open_pull_for(watch.home, watch.pulls, proposal, verdict, footer)
    visit.save(state="working", pull=pull.number, pushed=proposal.commit)
    every = watch.pulls.open_pulls()
    verdict = judging.look(watch, visit.store, pull.number, every, is_delivery=True)
    if verdict and verdict.verdict and verdict.commit == proposal.commit:
        _report(visit, proposal, verdict, pull)


def _report(visit: Visit, proposal: Proposal, verdict: PullVerdict, pull: Pull | None) -> None:
    row = visit.row
    with visit.change(state="review" if pull else "idle", problem=None) as tx:
        key = f"done:{row.todo}:{proposal.commit}"
        if pull and proposal.commit == row.reported and not row.only_merges:
            work.answer(visit, tx, key, work.unchanged(proposal.rounds[-1]))
        else:
            visit.say(tx, key, _news(row, proposal, verdict, pull), on_pull=row.answer_on_pull)
            for thread in row.line_threads:
                text = f"I have pushed {proposal.commit[:12]} for this."
                visit.say_on_line(tx, key, text, thread)
        visit.set(reported=proposal.commit, line_threads=())
        visit.set(stage="review" if row.is_ticket else None, moved=None)
        work.withdraw_gates(tx, row)


def _news(row: Thread, proposal: Proposal, verdict: PullVerdict, pull: Pull | None) -> str:
    place = pull.url if pull else f"the branch {proposal.branch}"
    done = f"I have updated {place}" if pull and row.reported else f"The work is in {place}"
    if row.only_merges:
        done += f", by merging {verdict.base} into it."
    if verdict.verdict == "proven":
        account = verdict.job and account_of(verdict.job)
        shown = [f"It is proven. {account.shown_by}".strip(), *account.in_brief] if account else []
        return "\n".join([done, *(shown or ["It is proven."])])
    if verdict.is_accepted:
        return f"{done}\nIts doubts are approved by {verdict.approved_by}."
    outcome = "It needs review."
    if verdict.verdict != "review":
        outcome = f"Together with {verdict.base}, it is {verdict.verdict}."
    reasons = [cut(flat(for_people(reason.message)), 300) for reason in verdict.reasons]
    return " ".join([f"{done}\n{outcome}", *few(list(dict.fromkeys(reasons)), 3)])
