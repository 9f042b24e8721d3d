"""Acting on what happens on a thread's pull request: comments, red CI and a target that moves."""

import json
import re
from functools import partial

from msgspec import Struct

from signoff.channels.directives import only_directs
from signoff.channels.sources import Pull, Words
from signoff.errors import SignoffError
from signoff.goals import goal as goals
from signoff.goals import todos, updates, watches
from signoff.goals.goal import Goal
from signoff.goals.understanding import Understanding
from signoff.jobs.asked import split_message
from signoff.service.watch import (
    branches,
    judging,
    plain,
    pulls,
    questions,
    red_checks,
    sorting,
    steering,
    work,
)
from signoff.service.watch.visit import Visit
from signoff.store.db import Transaction
from signoff.words import flat, headline

ON_A_FORGE = ("comment:", "line:", "review:")  # how the ids of words there start
OUR_OWN = "<!-- signoff "
PLACE = re.compile(r".+?:\d+: ")


class Request(Struct, frozen=True):
    """A message that asks for a change."""

    words: Words
    understood: Understanding = Understanding("change")
    others: tuple[Words, ...] = ()  # what it points at


def adopt(visit: Visit, goal: Goal, pull: Pull) -> None:
    """Give the pull request of a person's goal a thread, so that it is followed up like ours."""
    row = visit.row
    if row.state in ("idle", "review"):
        known = {"pushed": pull.head, "reported": pull.head} if pull.head == goal.tip else {}
        task, slug = goal.objective or goal.name, f"#{pull.number}"
        visit.save(goal=goal.name, pull=pull.number, slug=slug, task=task, **known)


def follow_up(visit: Visit, asked: list[Request]) -> None:
    """Deal with all that is new on the pull request. It may start one more round of work.

    `asked` has further requests for a change, from the ticket or the conversation.
    """
    is_working = visit.row.is_busy
    pull = (
        visit.watch.pulls.pull(int(visit.row.pull or 0)) if is_working else pulls.open_pull(visit)
    )
    if not pull:
        return
    feedback = visit.watch.pulls.feedback(pull)
    said = [each for each in visit.unheard(feedback) if not _is_for_the_judge(each)]
    if _took_answer(visit, said):
        return
    requests = sort_out(visit, said, feedback, pull)
    if requests is None or is_working:  # what asks for a change waits for the next round
        return
    _begin(visit, pull, [*asked, *requests], on_pull=not asked)


def sort_out(
    visit: Visit, said: list[Words], thread: list[Words], pull: Pull, *, on_pull: bool = True
) -> list[Request] | None:
    """Answer and obey what needs no change to the code, and return the rest.

    It returns None while the chat agent is still reading. `thread` has all that has been said.
    """
    requests, is_sorted = [], True
    for words in said:
        if visit.is_muted():
            return None
        others = _others(visit, words, thread)
        understood = sorting.sort(visit, words, partial(_context, visit, pull, words, thread))
        if not understood:
            is_sorted = False
        elif understood.intent == "stop":
            _stop(visit, words, on_pull=on_pull)
        elif understood.intent == "answer":
            _reply(visit, words, understood.text, on_pull=on_pull)
        else:
            request = Request(words, understood, others if understood.points else ())
            if not _steered(visit, request, on_pull=on_pull):
                requests.append(request)
    return requests if is_sorted else None


def is_sorted(tx: Transaction, row: watches.Thread) -> bool:
    """Whether the chat agent has just read a comment on the thread's ticket or pull request."""
    is_ours = row.is_ticket or (row.asking or "").startswith(ON_A_FORGE)
    return is_ours and sorting.has_ended(tx, row)


def _is_for_the_judge(words: Words) -> bool:
    return only_directs(words.text) or bool(judging.AGAIN.fullmatch(words.text))


def _took_answer(visit: Visit, said: list[Words]) -> bool:
    """What was sorted before the agent asked is no answer, and nor is an order to stop."""
    fresh = [each for each in said if each.id not in visit.row.understood]
    if any(plain.is_stop(each.text) for each in fresh):
        return False
    return questions.take_answer(visit, fresh)


def _before(words: Words, thread: list[Words]) -> list[Words]:
    """What was said before in the same place: on the same line, or in the conversation."""
    place = PLACE.match(words.text) if words.thread else None
    earlier = thread[: thread.index(words)]
    if place:
        return [each for each in earlier if each.thread and each.text.startswith(place[0])]
    return [each for each in earlier if not (each.thread or each.is_bot)]


def _others(visit: Visit, words: Words, thread: list[Words]) -> tuple[Words, ...]:
    theirs = (each for each in _before(words, thread) if not visit.watch.heeds(each))
    return tuple(each for each in theirs if not (each.is_bot and OUR_OWN in each.text))


def _context(visit: Visit, pull: Pull, words: Words, thread: list[Words]) -> sorting.Context:
    visit.watch.origin.bring(pull.head)
    allowed = [each for each in _before(words, thread) if visit.watch.heeds(each)][-3:]
    facts = [
        "The checkout is the head of that pull request. A request to rebase it, or to settle its "
        "conflicts, is a `change`.",
        *(f"Earlier, {each.author} said: {flat(each.text)[:500]}" for each in allowed),
    ]
    return sorting.Context(tuple(facts), _others(visit, words, thread), pull.head)


def _reply(visit: Visit, words: Words, text: str, *, on_pull: bool) -> None:
    with visit.change() as tx:
        visit.mark(tx, [words.id])
        _say_to(visit, tx, words, text, on_pull=on_pull)


def _say_to(visit: Visit, tx: Transaction, words: Words, text: str, *, on_pull: bool) -> None:
    if text and words.thread and on_pull:
        visit.say_on_line(tx, f"reply:{words.id}", text, words.thread)
    elif text:
        visit.say(tx, f"reply:{words.id}", text, on_pull=on_pull)


def _steered(visit: Visit, request: Request, *, on_pull: bool) -> bool:
    """Give a correction to the round that is under way. False if it is none, or there is none."""
    is_steer = request.understood.intent == "steer" and not visit.row.is_adopted
    done = steering.steer(visit, request.words, request.others) if is_steer else None
    if done:
        text = f"{sorting.heard_as(request.understood)}\n{done}".strip()
        _reply(visit, request.words, text, on_pull=on_pull)
    return bool(done)


def _stop(visit: Visit, words: Words, *, on_pull: bool) -> None:
    is_working = visit.row.is_busy
    if is_working:
        work.stop(visit)
    _reply(visit, words, "Stopped." if is_working else "Nothing is running.", on_pull=on_pull)


def _begin(visit: Visit, pull: Pull, requests: list[Request], *, on_pull: bool) -> None:
    """Start one round for all that calls for one."""
    watch, head = visit.watch, pull.head
    red = {f"red:{head}:{each.name}": each for each in watch.pulls.failed_checks(head)}
    red = {key: each for key, each in red.items() if not visit.has_heard(key)}
    if visit.has_heard(f"red:{head}"):  # release 0.1 stored one key for all of a commit's checks
        red = {}
    misfit = _misfit(visit, pull)
    if not (requests or red or misfit) or visit.is_muted():
        return
    failed = list(red.values())
    failed[: red_checks.DETAILED] = [
        watch.pulls.with_output(head, each) for each in failed[: red_checks.DETAILED]
    ]
    parts = [part for each in requests for part in _worded(each)]
    if failed:
        parts.append(red_checks.message_about(failed, watch.redact))
    if requests:
        subject = _subject(watch.redact(requests[0].words.text))
    else:
        subject = headline(f"Make CI pass: {red_checks.names_of(failed, watch.redact)}", 72)
    if visit.row.is_adopted:  # for any other, this is done as its job is prepared
        branches.take_their_commits(visit)
    else:
        branches.move_target(visit, pull.base)
    heard = [*(each.words.id for each in requests), *red, *filter(None, [misfit])]
    with visit.change(answer_on_pull=on_pull) as tx:
        visit.mark(tx, heard)
        if _add_round(visit, tx, "\n\n".join(parts), subject, requests):
            for each in requests:
                _say_to(visit, tx, each.words, sorting.heard_as(each.understood), on_pull=on_pull)


def _misfit(visit: Visit, pull: Pull) -> str | None:
    """A key for the head and the target, if the two do not fit and that is news."""
    with visit.store.reading() as tx:
        judged = judging.judgement_of(tx, visit.watch, pull.number)
        goal = goals.find(tx, str(visit.row.goal))
    if visit.row.is_adopted and not (goal.is_proven and goal.tip != pull.head):
        return None  # a person's goal follows their own branch, and has nothing newer yet
    key = f"misfit:{pull.head}:{judged.target}"
    return key if judged.misfits and judged.head == pull.head and not visit.has_heard(key) else None


def _worded(request: Request) -> list[str]:
    said = f"{request.words.author} says: {request.words.text}"
    return [said, sorting.quotations(request.others)] if request.others else [said]


def _subject(text: str) -> str:
    """A commit's subject, from the words that asked for it."""
    lead = plain.LEAD.match(text)
    own = plain.without_order(text[lead.end() if lead else 0 :])
    own = headline(re.sub(rf"(?i)^{plain.POLITE}", "", own), 72).rstrip(".?!")
    return own[:1].upper() + own[1:] or "Follow up on a comment"


def _add_round(
    visit: Visit, tx: Transaction, message: str, subject: str, requests: list[Request]
) -> bool:
    """Set the thread to work, or say why not. With no message, it only takes its target in."""
    row, most = visit.row, visit.watch.config.max_follow_ups
    said, _ = split_message(message)
    text = f"{row.task}\n\nThat is in a pull request."
    if said:
        text += f" Now deal with this:\n\n{said}"
    try:
        if row.follow_ups >= most:
            raise SignoffError("limit", f"It has reached my limit of follow-ups ({most}).")
        goals.require_unfinished(goals.find(tx, str(row.goal)))
        goals.checked_text(text, "")
    except SignoffError as error:
        visit.set(problem=error.message)
        words = f"I leave this to you. {error.message}"
        visit.say(tx, f"{error.code}:{row.todo}", words, on_pull=row.answer_on_pull)
        return False
    lines = (each.words.thread for each in requests if each.words.id.startswith("line:"))
    visit.set(state="working", follow_ups=row.follow_ups + 1, problem=None)
    visit.set(only_merges=not message, line_threads=tuple(dict.fromkeys(lines)))
    goal = goals.find(tx, str(row.goal))
    if requests and not (updates.is_running(tx, goal) or updates.unsettled(tx, goal)):
        goals.update(tx, goal.name, last_update=None)  # one that was given up gets another try
    if not message:
        return True
    last = todos.find(tx, row.todo) if row.todo and not row.is_adopted else None
    details: dict[str, object] = {"message": message, "subject": subject}
    details["evidence"] = [work.NO_CODE] if row.is_adopted else [work.NO_CODE, work.MERGED]
    details["accept"] = json.loads(last.details).get("accept", []) if last else []
    if row.is_adopted and requests:
        details["on_behalf_of"] = requests[-1].words.author
    todo = work.add_todo(visit, tx, text, 1, details)
    if last:
        todos.update(tx, todo, job=last.job, resume=int(bool(last.job)))
    return True
