"""A goal's report in the terminal."""

from signoff.cli.cards import print_attention, print_heading
from signoff.cli.output import one_line, say
from signoff.cli.render import COLORS
from signoff.jobs.goal_report import GoalReport, Ruling, Step
from signoff.words import cut, few, flat, headline

TONES = COLORS | {"in review": "yellow", "failed": "red", "running": "cyan"}
COLUMN = 11


def print_report(report: GoalReport) -> None:
    print_heading(report.goal)
    say(f"  {report.progress}\n  {report.cost}\n")
    print_attention(report.attention)
    for title, steps in ("Steps", report.steps), ("Dropped", report.dropped):
        if steps:
            say(f"\n{title}")
        for step in steps:
            _print_step(step)
    if report.decisions:
        say("\nDecisions")
    for ruling in report.decisions:
        _print_ruling(ruling)
    if report.goal.branch:
        say(f"\nThe work is on {report.goal.branch}: signoff diff {report.goal.name}")


def _print_step(step: Step) -> None:
    facts = ", ".join([f"job {step.job.id}", *step.facts] if step.job else step.facts)
    say(f"  {step.outcome:<{COLUMN}}", color=TONES.get(step.outcome), nl=False)
    say(f"{step.id} {headline(step.text, 80)}" + (f"  ({facts})" if facts else ""))
    for reason in few(step.grounds, 3):
        _print_below("- ", reason)
    _print_below("Agent says: ", step.summary)


def _print_ruling(ruling: Ruling) -> None:
    when = f", at {ruling.at}" if ruling.at else ""
    say(one_line(f"  {ruling.action:<{COLUMN}}{ruling.subject}, by {ruling.by or 'someone'}{when}"))
    _print_below("Asked: ", ruling.question)
    _print_below("Note: ", ruling.note)


def _print_below(label: str, text: str | None) -> None:
    if text:
        say(f"  {'':<{COLUMN}}{label}{flat(cut(text, 300))}")
