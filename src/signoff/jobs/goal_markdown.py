"""A goal's report as Markdown, which is also the body of its pull request.

Text from users and agents is escaped, so that it cannot become markup or a mention.
"""

from signoff.channels.markdown import code, escaped
from signoff.goals.status import Attention
from signoff.jobs.goal_report import GoalReport, Ruling, Step
from signoff.jobs.markdown import markdown_of
from signoff.words import cut, few, flat, headline

MAX_BYTES = 60_000  # forges take about 65,000
LENGTHS = (1000, 400, 150, 60, 20)  # of each piece of text: the longest that lets the report fit
LISTED = 20


def goal_markdown(report: GoalReport) -> str:
    """The report, and as much of each job's evidence as fits. Hide its secrets first."""
    for length in LENGTHS:
        overview = _overview(report, length)
        if _size(overview) <= MAX_BYTES:
            break
    return "\n\n".join([overview, *_evidence(report, MAX_BYTES - _size(overview))]) + "\n"


def _overview(report: GoalReport, length: int) -> str:
    needs = few([_need(item, length) for item in report.attention], LISTED)
    has_claims = any(step.summary for step in [*report.steps, *report.dropped])
    sections = [
        f"## Goal {escaped(report.goal.name)}",
        _text(report.goal.objective, 3 * length),
        escaped(f"{report.progress} {report.cost}"),
        _section("Needs a person", needs) or "Nothing needs a person.",
        _section("Steps", [_step(step, length) for step in report.steps]),
        _section("Dropped", [_step(step, length) for step in report.dropped]),
        has_claims and "What is quoted under a step is its agent's claim, not evidence.",
        _section("Decisions", [_ruling(each, length) for each in report.decisions]),
    ]
    return "\n\n".join(each for each in sections if isinstance(each, str) and each)


def _need(item: Attention, length: int) -> str:
    words = [code(item.id or ""), _text(item.text, length), code(item.next or "")]
    return " ".join(filter(None, words))


def _step(step: Step, length: int) -> str:
    title = escaped(headline(step.text, min(length, 120)))
    facts = ", ".join(
        [*([f"job {code(step.job.id)}"] if step.job else []), *map(escaped, step.facts)]
    )
    lines = [f"**{step.outcome}**: {code(step.id)} {title}" + (f" ({facts})" if facts else "")]
    lines += [f"  - {_text(each, length)}" for each in few(step.grounds, 3 if length > 60 else 1)]
    if step.summary:
        lines.append(f"  > {_text(step.summary, length)}")
    return "\n".join(lines)


def _ruling(ruling: Ruling, length: int) -> str:
    who = _text(ruling.by or "someone", 100)
    when = f", at {ruling.at}" if ruling.at else ""
    lines = [
        f"**{ruling.action}** by {who}{when}: {escaped(ruling.subject)}",
        ruling.question and f"  - Asked: {_text(ruling.question, length)}",
        ruling.note and f"  - Note: {_text(ruling.note, length)}",
    ]
    return "\n".join(filter(None, lines))


def _evidence(report: GoalReport, room: int) -> list[str]:
    """A folded section for each job whose work has landed. Those in doubt get room first."""
    landed = {step.job.id: step for step in report.steps if step.job and step.state == "done"}
    folded: list[str] = []
    for step in sorted(landed.values(), key=lambda step: step.outcome == "proven"):
        assert step.job
        title = f"<summary>Evidence for {step.id}: {step.outcome}</summary>"
        section = f"<details>{title}\n\n{markdown_of(step.job)}\n</details>"
        room -= _size(section) + 2
        if room < 0:
            rest = len(landed) - len(folded)
            return [*folded, f"For the evidence of {rest} more, run `signoff show JOB`."]
        folded.append(section)
    return folded


def _section(title: str, items: list[str]) -> str:
    return "\n".join([f"### {title}\n", *(f"- {item}" for item in items)]) if items else ""


def _text(text: str, most: int) -> str:
    return escaped(flat(cut(text, most)))


def _size(text: str) -> int:
    return len(text.encode())
