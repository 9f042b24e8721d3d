"""A conversation: commands are obeyed at once, changes become todos, and questions get scouts."""

import re
from contextlib import suppress

from msgspec.structs import replace

from signoff.admission import start
from signoff.channels.base import ChannelError
from signoff.channels.sources import Chat, Words
from signoff.errors import SignoffError
from signoff.goals import watches
from signoff.jobs.folder import new_job_id
from signoff.jobs.record import Job, record_of, spec_of
from signoff.service.watch import commands, follow_ups, questions, work
from signoff.service.watch.visit import Visit
from signoff.service.watch.watch import Watch
from signoff.store import jobs
from signoff.store.db import Store, Transaction
from signoff.words import cut

# Anything else is taken as a question, which can change nothing.
CHANGE = re.compile(
    r"(?i)\W*(?:(?:please|now|also|and|then|(?:can|could|would|will) you)\W+)*"
    r"(?:do:|add|fix|implement|change|rename|remove|delete|update|refactor|make|create|write|replace"
    r"|move|support|bump|upgrade|handle|convert|migrate|revert|document)(?!\w)"
)
REMEMBERED = 6


def hear(watch: Watch, store: Store, words: Words) -> None:
    """Store a message for `converse` to deal with. One from a stranger or a bot is not stored."""
    if watch.heeds(words):
        with store.transaction() as tx:
            row = watches.thread(tx, watch.name, words.thread)
            if words.is_addressed or row.version:
                watches.hear(tx, watch.name, words.thread, words.id, words)
            if words.is_addressed and not row.version:
                watches.save(tx, row)


def converse(visit: Visit) -> None:
    """Deal with each message in the thread that has not been handled yet, in order."""
    with visit.store.reading() as tx:
        waiting = [
            pair
            for pair in watches.unhandled(tx, visit.watch.name)
            if pair[0].thread == visit.row.thread
        ]
    for words, heard_at in waiting:
        command = commands.parse(words.text)
        with visit.store.reading() as tx:
            is_answer = _is_answer(tx, visit.row, heard_at)
        if words.id != visit.row.asking and command != ("stop", "") and visit.is_muted():
            with visit.change() as tx:
                visit.mark(tx, [words.id])
        elif command:
            commands.obey(visit, words, *command)
        elif is_answer:
            questions.take_answer(visit, [words])
        elif CHANGE.match(words.text):
            _change(visit, words)
        elif visit.row.asking in (None, words.id):
            _answer(visit, words, heard_at)


def is_due(tx: Transaction, row: watches.Thread, words: Words, heard_at: float) -> bool:
    """Whether these words can be taken further now."""
    if commands.parse(words.text) or _is_answer(tx, row, heard_at):
        return True
    if CHANGE.match(words.text):
        return row.state not in ("working", "publishing")
    job = jobs.find(tx, row.job) if row.asking else None
    return row.asking in (None, words.id) and (not job or job.state == "finished")


def _is_answer(tx: Transaction, row: watches.Thread, heard_at: float) -> bool:
    """Whether the thread's agent waits for an answer, and had asked by the time `heard_at`."""
    gate = questions.open_question(tx, row)
    return gate is not None and heard_at > gate.opened_at


def _change(visit: Visit, words: Words) -> None:
    row, text = visit.row, re.sub(r"(?i)^\W*do:\s*", "", words.text)
    if not visit.watch.config.writes_code:
        return commands.reply(visit, words, "I only answer questions here, and change no code.")
    if row.state in ("working", "publishing"):
        return None
    _show_work(visit, words)
    if row.state == "review":
        return follow_ups.follow_up(visit, [follow_ups.Request(words)])
    if row.state == "paused" and row.task:
        text = f"{row.task}\n\n{words.author} adds: {text}"
    if row.history:
        text = "\n\n".join([text, "Said earlier in this thread:", *row.history])
    return work.begin(visit, text, words.author, [words.id], (2, words.at), [])


def _answer(visit: Visit, words: Words, heard_at: float) -> None:
    """Take a question one step further: start its scout, or reply with what that found.

    The job's id and round are stored before it starts, so after a crash it does not start twice.
    """
    if not visit.row.asking:
        job, number = _choose_job(visit)
        visit.save(asking=words.id, job=job, round=number)
    with visit.store.reading() as tx:
        found = jobs.find(tx, visit.row.job)
        record = record_of(tx, found) if found and found.round >= visit.row.round else None
    was_cut_off = record and record.reasons and record.reasons[0].code == "interrupted"
    try:
        if not record or (was_cut_off and len(record.rounds) < visit.row.round + 2):
            _start(visit, words, heard_at, found)
        elif record.verdict:
            _reply(visit, words, _answer_of(record))
    except SignoffError as error:
        if error.code in (*work.PASSING, "store-unavailable", "origin-unavailable"):
            raise
        visit.save(job=None)
        _reply(visit, words, f"I cannot answer that now. {error.message}")


def _choose_job(visit: Visit) -> tuple[str, int]:
    """The job and round that will answer.

    The thread's last scout carries on, unless the code or the model has changed since.
    """
    with visit.store.reading() as tx:
        row = jobs.find(tx, visit.row.job)
        model = visit.watch.options(tx, None, chat=True).get("model")
    if row and not row.cleaned:
        spec = spec_of(row)
        if (spec.model, spec.base) == (model, visit.watch.newest_commit()):
            return row.id, row.round + 1
    return new_job_id(), 1


def _start(visit: Visit, words: Words, heard_at: float, earlier: jobs.JobRow | None) -> None:
    watch, row = visit.watch, visit.row
    if earlier:
        message = f"Now answer this, and only this: {words.text}"
        start.resume(watch.home, visit.store, earlier, message, asked_at=heard_at)
    else:
        with visit.store.reading() as tx:
            given = watch.options(tx, words.author, chat=True)
        given |= {"task": words.text, "base": watch.newest_commit(), "evidence": row.history}
        spec = start.planner(watch.home, watch.repo.root, given, given["base"]).for_agent("scout")
        spec = replace(spec, budgets=(watch.scope,), quiet=True, lane="reply")
        start.start(watch.home, visit.store, spec, row.job, asked_at=heard_at)
    _show_work(visit, words)


def _reply(visit: Visit, words: Words, text: str) -> None:
    said = (f"{words.author} asked: {cut(words.text, 500)}", f"The answer was: {cut(text, 1000)}")
    commands.reply(
        visit, words, text, asking=None, history=(*visit.row.history, *said)[-REMEMBERED:]
    )


def _answer_of(job: Job) -> str:
    lines = [finding.claim for finding in job.findings]
    lines += [f"Not checked against the code: {finding.claim}" for finding in job.unsupported]
    return "\n".join(lines) or f"I found no answer. {' '.join(r.message for r in job.reasons[:1])}"


def _show_work(visit: Visit, words: Words) -> None:
    with suppress(ChannelError):
        source = visit.watch.source
        if isinstance(source, Chat):
            source.show_work(words)
