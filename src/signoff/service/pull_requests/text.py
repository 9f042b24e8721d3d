"""What Signoff writes on a pull request. Of the body it owns one marked part, and no more.

Text from users and agents is escaped, so that it cannot become markup or a mention.
"""

import re
from itertools import pairwise

from msgspec.structs import replace

from signoff.channels.markdown import code, escaped, within
from signoff.channels.sources import LONGEST_BODY
from signoff.code.redaction import Redactor
from signoff.jobs.goal_markdown import goal_markdown
from signoff.jobs.markdown import markdown_of
from signoff.jobs.record import Job
from signoff.proof.verdict import Reason
from signoff.service.pull_requests.proposal import Proposal
from signoff.service.pull_requests.verdict import PullVerdict
from signoff.words import cut, few, flat

START, END = "<!-- signoff:start -->", "<!-- signoff:end -->"
# People may type straight before the first mark, or after the last. Quoted text is in a code span,
# so a mark within it neither ends nor starts a line.
MARK = re.compile(rf"(?m){START}[ \t]*(?=\r?$)|^[ \t]*{END}")
SLACK = 200  # bytes, for the marks and for the note that the rest is cut
# Advice for an agent or for the command line, and what people on a forge or in chat get instead.
ADVICE = {
    r"pass `--expect (\w+)`": r"write `Expect: \1` in a comment",
    r"`--may-change`": "`May change:`",
    r"Pass `--test COMMAND`": "Add one to signoff.toml",
    r" With no agent to name its tests, pass `--examiner NAME`\.": "",
    r", in a line `ACCEPT \d+: TEST`": "",
    r" Read its last words, or resume the job\.": "",
    r" Keep what both meant, and leave no conflict marks\.": "",
    r" Git cannot mark that in this file\. .*? Join them\.": "",
}


def for_people(text: str) -> str:
    for advice, instead in ADVICE.items():
        text = re.sub(advice, instead, text)
    return text


def evidence(redactor: Redactor, verdict: PullVerdict, proposal: Proposal | None = None) -> str:
    """The verdict and what it rests on, with secrets hidden. What matters most comes first."""
    verdict = redactor.redact_record(verdict)
    parts = [_opening(verdict)]
    judged = verdict.job
    if judged:
        task = redactor.redact(proposal.title) if proposal else judged.task
        shown = replace(judged, task=task, verdict=verdict.verdict, reasons=verdict.reasons)
        parts.append(_markdown(shown))
    elif verdict.reasons:
        parts += [escaped(flat(reason.text)[:500]) for reason in verdict.reasons]
    if proposal and proposal.report:
        parts.append(goal_markdown(redactor.redact_record(proposal.report)))
    elif proposal:
        earlier = {
            number: redactor.redact_record(each)
            for number, each in enumerate(proposal.rounds, 1)
            if not (judged and each.commit == judged.commit)
        }
        parts += _history(earlier)
    return "\n\n".join(part.strip() for part in parts)


def with_part(body: str, text: str, footer: str = "") -> str:
    """The body with our part replaced, or added at its end. All else stays as it is."""
    before, after = _around_part(body)
    room = LONGEST_BODY - SLACK - len(f"{before}{after}{footer}".encode(errors="replace"))
    part = "\n\n".join(filter(None, [START, within(text, room).strip(), footer, END]))
    return f"{before}{part}{after}"


def _around_part(body: str) -> tuple[str, str]:
    """A mark that has lost its partner is dropped, or it would later claim a person's words."""
    for first, second in pairwise(MARK.finditer(body)):
        if (first[0].strip(), second[0].strip()) == (START, END):
            return body[: first.start()], body[second.end() :]
    rest = MARK.sub("", body)
    return (f"{rest}\n\n" if rest.strip() else ""), ""


def _opening(verdict: PullVerdict) -> str:
    place = f"{code(verdict.commit)}, merged with {code(verdict.base)}"
    if not verdict.verdict:
        return f"**No verdict yet** on the commit {place}. {escaped(verdict.waits)}"
    if verdict.target:
        place += f" at {code(verdict.target[:12])}"
    sentences = [f"The verdict is **{verdict.verdict}**, for the commit {place}."]
    if verdict.approved_by:
        sentences.append(f"It is approved by {escaped(flat(verdict.approved_by))}.")
    elif verdict.verdict == "review":
        sentences.append("It waits for an allowed person to approve that commit.")
    return " ".join([*sentences, escaped(verdict.waits)])


def _history(rounds: dict[int, Job]) -> list[str]:
    """Each round's caveats, and then its evidence, which is the first to be cut."""
    if not rounds:
        return []
    lines = [line for number, job in rounds.items() for line in _caveats(number, job)]
    folded = [
        f"<details><summary>Evidence of round {number}, for its own commit</summary>\n\n"
        f"{_markdown(job).partition(chr(10))[2].strip()}\n\n</details>"
        for number, job in reversed(rounds.items())
    ]
    return ["### Earlier rounds", "\n".join(lines), *folded]


def _caveats(number: int, job: Job) -> list[str]:
    doubts = few([for_people(reason.text) for reason in job.reasons], 5)
    claims = filter(None, [job.summary, job.report.note if job.report else None])
    return [
        f"- Round {number}, {code(str(job.commit)[:12])}, was {job.verdict}.",
        *(f"  - {escaped(cut(flat(doubt), 600))}" for doubt in doubts),
        *(f"  - The agent said: {escaped(cut(flat(claim), 3000))}" for claim in claims),
    ]


def _markdown(job: Job) -> str:
    def reworded(reasons: list[Reason]) -> list[Reason]:
        return [replace(reason, message=for_people(reason.message)) for reason in reasons]

    return markdown_of(replace(job, reasons=reworded(job.reasons), notes=reworded(job.notes)))
