"""Keeping the verdict on a pull request true: its status, and its comment or its part of the body.

A look reads the pull request, starts the check that it lacks, and tells the forge what has changed.
Each step is safe to repeat. What it remembers is kept in a thread of its own.
"""

import re
from typing import Any

from msgspec.structs import replace

from signoff.admission import start
from signoff.admission.cancel import cancel_job
from signoff.channels.base import digest
from signoff.channels.directives import Directives
from signoff.channels.sources import Pull, Review, Words
from signoff.code.redaction import outgoing
from signoff.errors import SignoffError, Unavailable
from signoff.goals import watches
from signoff.goals.judgements import Judgement
from signoff.jobs.doubts import beyond_steps, new_doubts
from signoff.jobs.folder import new_job_id
from signoff.jobs.record import Job, record_of, result_of, spec_of
from signoff.jobs.spec import Spec
from signoff.proof.verdict import ACCEPTED, Reason, rule_for
from signoff.service.publish import post_status, write_part
from signoff.service.pull_requests.text import evidence
from signoff.service.pull_requests.verdict import PullVerdict, approver, by_job
from signoff.service.watch.cases import Case, case_of, is_trusted
from signoff.service.watch.visit import Visit, visiting
from signoff.service.watch.watch import Watch
from signoff.store import jobs
from signoff.store.db import Store, Transaction

TRIES = 3  # at a check that keeps being interrupted
ASKS = re.compile(r"(?i)\b(?:judge|check|verify|prove|review|run|test|look)\b|^\s*@\S+\s*$")
FORBIDS = re.compile(r"(?i)\b(?:not|never|stop|dont)\b|n['\u2019]t\b")
AGAIN = re.compile(r"(?i)\s*@\S+\s+(?:please\s+)?judge(?: this| it)?(?: again)?(?:,? please)?\W*")
UNASKED = "Not run. An allowed person must ask for this commit: mention Signoff, and say judge."


def judgement_of(tx: Transaction, watch: Watch, number: int) -> Judgement:
    return watches.thread(tx, watch.name, f"{watches.VERDICT}{number}").judgement


def is_running(tx: Transaction, judgement: Judgement) -> bool:
    row = jobs.find(tx, judgement.job) if judgement.job else None
    return bool(row and row.state != "finished")


def in_turn(watch: Watch, store: Store, every: list[Pull]) -> list[Pull]:
    """New heads first, and then the one whose last check is oldest.

    In a fixed order, a target that moves often would have the same few take every free check.
    """
    with store.reading() as tx:
        turns = {pull.number: _as_it_is_now(tx, watch, pull).started_at for pull in every}
    return sorted(every, key=lambda pull: (turns[pull.number], pull.number))


def _as_it_is_now(tx: Transaction, watch: Watch, pull: Pull) -> Judgement:
    """What is known of the pull request with its present head and target branch."""
    known = judgement_of(tx, watch, pull.number)
    return known if (known.head, known.base) == (pull.head, pull.base) else Judgement()


def look(
    watch: Watch, store: Store, number: int, every: list[Pull], *, is_delivery: bool = False
) -> PullVerdict | None:
    """Bring one pull request's verdict up to date. `every` has all that are open.

    It returns None if the pull request has ended, or is not this watch's to judge.
    """
    with visiting(watch, store, f"{watches.VERDICT}{number}") as visit:
        pull = watch.pulls.pull(number)
        case = case_of(watch, store, pull) if pull.state == "open" else None
        if not case:
            _call_off(visit)
            return None
        return Look(visit, case, every, is_delivery).carry_out()


def _call_off(visit: Visit) -> None:
    judgement = visit.row.judgement
    with visit.store.reading() as tx:
        is_under_way = is_running(tx, judgement)
    if is_under_way:
        cancel_job(visit.watch.home, visit.store, str(judgement.job))
    if is_under_way or judgement.is_running:
        visit.save(judgement=replace(judgement, is_running=False, job=None), problem=None)


class Look:
    """One look at an open pull request."""

    def __init__(self, visit: Visit, case: Case, every: list[Pull], is_delivery: bool) -> None:
        self.visit, self.watch, self.store = visit, visit.watch, visit.store
        self.case, self.pull = case, case.pull
        self.forge = visit.watch.pulls
        self.is_delivery = is_delivery
        # A commit has one status, which other pull requests with the same head share.
        self.twins = [
            each for each in every if each.head == self.pull.head and each.number != case.number
        ]
        self.judged_twins = list(filter(self._may_run, self.twins))
        self.said: list[Words] = self.forge.feedback(self.pull)
        self.reviews: list[Review] = self.forge.reviews(self.pull)

    @property
    def known(self) -> Judgement:
        return self.visit.row.judgement

    def carry_out(self) -> PullVerdict:
        self._note_head()
        self._hear_requests()
        if not self._may_run(self.pull):
            return self._leave_unrun()
        verdict = self._with_approval(self._judge())
        rivals = self.judged_twins or [each for each in self.twins if each.base != self.pull.base]
        if rivals:
            number = rivals[0].number
            why = f"Pull request {number} has this commit too, and it can have one status."
            verdict = replace(verdict, waits=why)
        self._show(verdict)
        return verdict

    def _save(self, **fields: Any) -> None:
        self.visit.save(judgement=replace(self.known, **fields))

    def _may_run(self, pull: Pull) -> bool:
        with self.store.reading() as tx:
            return is_trusted(self.watch, pull) or _as_it_is_now(tx, self.watch, pull).is_asked_for

    def _note_head(self) -> None:
        """Start afresh for a new head or target branch. Only what is said from now on counts."""
        pull, old = self.pull, self.known
        reviews = tuple(each.words.id for each in self.reviews)
        if (old.head, old.base) == (pull.head, pull.base):
            self._save(reviews=reviews)
            return
        _call_off(self.visit)
        said = [*self.said, *(review.words for review in self.reviews)]
        later = self.forge.since_push(pull, said) if said else []
        stale = {each.id for each in said if each not in later}.union(old.reviews)
        new = Judgement(pull.head, pull.base, tuple(sorted(stale)), reviews, draft=old.draft)
        self.visit.save(judgement=new, slug=f"#{pull.number}", pull=pull.number, problem=None)

    def _requests(self) -> list[Words]:
        said = [each for each in self.said if each.is_addressed and self.watch.heeds(each)]
        if self.case.proposal:  # its other comments are for the agent
            return [each for each in said if AGAIN.fullmatch(each.text)]
        return [each for each in said if ASKS.search(each.text) and not FORBIDS.search(each.text)]

    def _hear_requests(self) -> None:
        """A request lets a stranger's head run, and has a check that has ended run again."""
        fresh = [each for each in self._requests() if each.id not in self.known.stale]
        new = [each for each in fresh if not self.visit.has_heard(f"judge:{each.id}")]
        if not new or self.forge.pull(self.pull.number).head != self.pull.head:
            return  # it may be meant for a head that we have yet to see
        if not (self._may_run(self.pull) or self.forge.since_push(self.pull, new)):
            # It may be meant for a head that came and went between two looks.
            self._save(stale=(*self.known.stale, *(each.id for each in new)))
            return
        known = replace(self.known, is_asked_for=True)
        if known.target and not known.is_running:
            known = replace(known, job=new_job_id(), tries=1)
        with self.visit.change(judgement=known) as tx:
            self.visit.mark(tx, [f"judge:{each.id}" for each in new])

    def _leave_unrun(self) -> PullVerdict:
        """Say nothing, unless someone has asked before, or the commit has another's success."""
        _call_off(self.visit)  # its author may have left `allow` while a check ran
        verdict = PullVerdict(self.pull.head, self.pull.base, "", waits=UNASKED)
        was_asked = bool(self._requests())
        if not self.judged_twins:  # or the status is theirs to keep
            status = self.forge.status(self.pull.head)
            if was_asked or (status and status.state == "success"):
                post_status(self.forge, verdict)
        if was_asked and self.known.shown != UNASKED:
            self._comment(verdict)
            self._save(shown=UNASKED)
        return verdict

    def _judge(self) -> PullVerdict:
        """The verdict on the head, merged with the target as that is now."""
        pull, target = self.pull, self._fetch()
        pending = PullVerdict(pull.head, pull.base, target)
        with self.store.reading() as tx:
            is_under_way = is_running(tx, self.known)
        self._save(is_running=is_under_way)
        if is_under_way:  # it ends even if its target has moved, or a busy one would starve it
            return pending
        if self.known.target not in ("", target) and self.forge.pull(pull.number).state != "open":
            raise Unavailable("stale-lease", "It was its own merge that moved the target.")
        directives = self.case.directives(self.watch, self.said)
        if (self.known.target, self.known.directives) != (target, directives):
            self._save(target=target, directives=directives, job=None, tries=0, misfits=False)
        verdict = self._checked(pending) if self.known.job else self._known_already(pending)
        if verdict:
            self._take(verdict)
        return verdict or self._start(pending)

    def _fetch(self) -> str:
        """Fetch the head and the target, and return the target's commit."""
        try:
            origin = self.watch.origin_of(self.case.repo)
            origin.bring(self.pull.head)
            return origin.target(self.pull.base)
        except SignoffError:
            if not self.known.shown:  # the commit may have a success for another target branch
                self._show(PullVerdict(self.pull.head, self.pull.base, ""))
            raise

    def _known_already(self, pending: PullVerdict) -> PullVerdict | None:
        """Our own work needs no check if its job has judged these very files on the same terms."""
        proposal = self.case.proposal
        verdict = proposal and proposal.verdict_on(pending.commit, pending.base, pending.target)
        if not verdict:
            return None
        terms = Directives()
        if verdict.job:
            with self.store.reading() as tx:
                spec = spec_of(jobs.get(tx, verdict.job.id))
            terms = Directives(spec.expect, spec.may_change)
            is_compared = spec.goal or verdict.job.id == self.known.accepted
            if not (is_compared or self._had_the_targets_checks(spec, pending.target)):
                return None
        return verdict if terms | self.known.directives == terms else None

    def _had_the_targets_checks(self, spec: Spec, target: str) -> bool:
        """A job that was started by hand may have had a `--test`, or an edited signoff.toml."""
        try:
            wanted = self.case.plan(self.watch, self.store, target, self.known.directives)
        except SignoffError:
            return False  # starting its check will say why
        return (wanted.checks, wanted.policy) == (spec.checks, spec.policy)

    def _checked(self, pending: PullVerdict) -> PullVerdict | None:
        """The verdict of our check. None if that is yet to start, or was interrupted."""
        proposal = self.case.proposal
        with self.store.reading() as tx:
            row = jobs.find(tx, self.known.job)
            if not row:
                return None
            job = record_of(tx, row)
            # A person has accepted each doubt that the steps of their own goal landed with.
            is_goals = proposal and proposal.report and proposal.goal
            is_accepted = is_goals and not beyond_steps(tx, spec_of(row), job.reasons)
        if _was_interrupted(job) and self.known.tries < TRIES:
            self._save(job=None)
            return None
        doubts = proposal.lasting_doubts if proposal else []
        verdict = by_job(job, pending.commit, pending.base, pending.target, doubts)
        if proposal and proposal.goal and is_accepted and proposal.goal.checked == pending.commit:
            return replace(verdict, approved_by=verdict.approved_by or proposal.approved_by)
        return verdict

    def _take(self, verdict: PullVerdict) -> None:
        """Note a verdict. If it has new doubts, the approvals so far were not for those."""
        known, job = self.known, verdict.job
        if verdict.verdict not in ACCEPTED:
            rounds = self.case.proposal.rounds if self.case.proposal else []
            was_sound = known.accepted or any(each.commit == known.head for each in rounds)
            broke = verdict.verdict == "rejected" and was_sound
            is_behind = not self.case.repo.is_ancestor(known.target, known.head)
            self._save(misfits=bool(is_behind and (broke or verdict.has_conflict)))
        elif job and job.id != known.accepted:
            with self.store.reading() as tx:
                before = jobs.find(tx, known.accepted)
            is_news = known.accepted and new_doubts(
                job.reasons, [result_of(before)] if before else []
            )
            void = [each.words.id for each in self.reviews] if is_news else []
            self._save(accepted=job.id, stale=(*known.stale, *void), misfits=False)

    def _start(self, pending: PullVerdict) -> PullVerdict:
        """Start the check, if it may. Its id is stored first, so that a kill starts no second."""
        if not self.is_delivery and (self.case.is_being_worked or self._is_full()):
            return pending
        if not self.known.job:
            with self.store.reading() as tx:
                now = tx.now
            self._save(job=new_job_id(), tries=self.known.tries + 1, started_at=now)
        try:
            spec = self.case.plan(self.watch, self.store, pending.target, self.known.directives)
            start.start(self.watch.home, self.store, spec, self.known.job)
        except SignoffError as error:
            if isinstance(error, Unavailable) or error.code == "still-running":
                self._show(pending)
                raise
            self.visit.save(problem=f"It cannot be judged. {error.message}")
            why = Reason(error.code, error.message.replace(f"{self.case.repo.root}/", ""))
            return replace(pending, verdict="incomplete", reasons=[why])
        self._save(is_running=True)
        return pending

    def _is_full(self) -> bool:
        """A check takes no slot, and one push to a target can call for dozens."""
        with self.store.reading() as tx:
            rows = watches.active(tx, self.watch.name)
            running = sum(is_running(tx, row.judgement) for row in rows)
        return running >= max(1, self.watch.user.limits.max_jobs)

    def _with_approval(self, verdict: PullVerdict) -> PullVerdict:
        if verdict.verdict not in ACCEPTED:
            return replace(verdict, approved_by=None)
        by = approver(self.pull, self.reviews, self.known.stale, self.watch.heeds)
        return replace(verdict, approved_by=by or verdict.approved_by)

    def _show(self, verdict: PullVerdict) -> None:
        """The status goes first, since it is what lets a merge through.

        It is checked at every look, as it may have been set for another pull request since. While
        both are judged, each writes only its news, or the two would take turns for ever.
        """
        footer, closes = self.case.footer(verdict)
        facts = verdict.status, verdict.job and verdict.job.id, verdict.approved_by, footer
        is_news = self.known.shown != digest(ascii((facts, self.pull.body)))
        if is_news or not self.judged_twins:
            refusal = post_status(self.forge, verdict)
            if verdict.verdict != "incomplete":  # which may have a problem of its own
                self.visit.save(problem=refusal)
        if is_news:
            body = self._write(verdict, footer)
            self._save(shown=digest(ascii((facts, body))), closes=closes)

    def _write(self, verdict: PullVerdict, footer: str) -> str:
        """Put the verdict in our comment, or in our part of the body. Return the body."""
        pull, proposal = self.pull, self.case.proposal
        if not proposal:
            self._comment(verdict)
            return pull.body
        body = write_part(self.watch.home, self.forge, pull.number, verdict, proposal, footer)
        draft = not verdict.is_accepted
        if verdict.verdict not in (None, "incomplete") and draft != self.known.draft:
            self._save(draft=None)  # after a kill, the forge may have either
            self.forge.set_draft(pull, draft)
            self._save(draft=draft)
        return body

    def _comment(self, verdict: PullVerdict) -> None:
        self.forge.keep_comment(self.pull, "verdict", evidence(outgoing(self.watch.home), verdict))


def _was_interrupted(job: Job) -> bool:
    return job.verdict == "incomplete" and any(rule_for(r).fault == "chance" for r in job.reasons)
