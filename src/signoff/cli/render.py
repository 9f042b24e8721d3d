"""A job in the terminal: its verdict, its evidence and what to do next."""

from collections.abc import Iterator

import msgspec

from signoff.api import Job, Reason
from signoff.cli.output import decision_lines, one_line, print_fields, print_json, say
from signoff.code.citations import Finding
from signoff.config.durations import format_duration
from signoff.jobs.account import (
    Account,
    account_of,
    cost_by_agent,
    cost_by_model,
    withdrawals_first,
)
from signoff.jobs.clean import Removal
from signoff.jobs.record import Member
from signoff.proof.verdict import ACCEPTED
from signoff.words import cut, few, flat, headline

COLORS = {"proven": "green", "review": "yellow", "rejected": "red", "incomplete": "red"}
REASONS_OF_A_KIND = 5
CRITERIA = 10


def print_job(job: Job, *, as_json: bool, next_steps: bool = True) -> None:
    if as_json:
        print_json(job)
        return
    if job.subtasks:
        say(batch_file(job), nl=False)
        return
    account = account_of(job)
    print_verdict(job, job.verdict or job.state, job.reasons, account.lines)
    for finding in [*job.findings, *job.unsupported]:
        _print_finding(finding)
    if account.checked_by:
        say(f"  {account.checked_by}")
    _print_criteria(account)
    print_fields(_details(job, account))
    _print_people(job)
    if next_steps:
        exam = [f"signoff diff --exam {job.id}"] if account.has_exam else []
        print_fields([("Exam", exam), ("Next", [f"signoff {step}" for step in _next_steps(job)])])


def _print_people(job: Job) -> None:
    """What the agent asks of a person and what people have decided, none of it cut."""
    asked = job.question.split("\n") if job.question else []
    decided = []
    for each in job.decisions:
        heading, *note = decision_lines(each.action, each.by, each.at, each.note)
        decided += [f"round {each.round}: {heading}" if job.rounds[1:] else heading, *note]
    print_fields([("Asks", asked), ("Decisions", decided)], len(asked) + len(decided))


def print_verdict(job: Job, verdict: str, reasons: list[Reason], opening: str = "") -> None:
    """The heading of a job or of one of its rounds, with `opening` and the reasons under it."""
    say(verdict.upper(), color=COLORS.get(verdict, "cyan"), nl=False)
    say(f"  {job.id}  {headline(job.task)}".rstrip())
    if opening:
        say(f"  {one_line(opening)}")
    for code in dict.fromkeys(reason.code for reason in reasons):
        _print_reasons([reason for reason in reasons if reason.code == code])


def _print_criteria(account: Account) -> None:
    """Each criterion beside its status, with its first test below it."""
    lines = []
    for criterion in account.criteria[:CRITERIA]:
        lines.append(f"{criterion.status:<12}{cut(flat(criterion.text), 200)}")
        tests = " ".join(few(list(map(str, criterion.tests)), 1))
        if tests or criterion.status == "untestable":
            lines.append(f"{'':<12}{tests or f'({criterion.meaning})'}")
    if account.criteria[CRITERIA:]:
        lines.append(f"and {len(account.criteria) - CRITERIA} more, which `--json` lists")
    print_fields([("Criteria", lines)], most=len(lines))


def _print_reasons(alike: list[Reason]) -> None:
    for reason in alike[:REASONS_OF_A_KIND]:
        first, *advice = reason.message.split("\n", -1 if reason.code == "setup-failed" else 0)
        say(f"  - {_reason(msgspec.structs.replace(reason, message=first))}")
        print_fields([("", advice)])
    rest = alike[REASONS_OF_A_KIND:]
    if rest:
        say(f"  - and {len(rest)} more, which `--json` lists [{rest[0].code}]")


def _details(job: Job, account: Account) -> Iterator[tuple[str, list[str]]]:
    yield "Now", [job.activity] if job.activity else []
    yield "Time left", [] if job.seconds_left is None else [format_duration(job.seconds_left)]
    yield "Last tool", [job.last_tool] if job.last_tool and not job.verdict else []
    yield "Jobs", [_member(member) for member in job.members]
    saved = job.context_saved
    if saved is not None:
        yield "Context", [f"about {abs(saved):,} tokens {'lost' if saved < 0 else 'saved'}"]
    yield "Must pass", list(account.must)
    yield "Witnesses", _witnesses(account)
    yield "Notes", [_reason(note) for note in withdrawals_first(job.notes)]
    report = job.report
    if report:
        claim = f"{report.status or 'no status'}, tests {report.tests or 'not mentioned'}"
        claim += " (a false claim)" if job.false_claim else ""
        yield "Agent says", [f"{claim}: {report.note}" if report.note else claim]
    yield "Changed", job.changed_files
    yield "Rounds", [_rounds(job)] if job.rounds[1:] else []
    yield "Model", [" ".join(filter(None, [job.model, job.reasoning]))] if job.model else []
    yield "Tokens", [] if job.usage.input_tokens is None else [_usage(job)]
    yield "By agent", [", ".join(cost_by_agent(job))]
    yield "By model", [", ".join(cost_by_model(job))]
    yield "Fallback", list(map(str, job.handovers))
    yield "Worker", [job.worker or ""]
    yield "Sandbox", ["none"] if job.sandbox == "none" else []
    if job.branch:
        yield "Branch", [f"{job.branch} (cleaned)" if job.cleaned else job.branch]
    yield "Merged", [f"into {job.merged.into}"] if job.merged else []
    yield "Landed on", [f"signoff/goal/{job.goal}"] if job.landed else []


def _witnesses(account: Account) -> list[str]:
    """An exam can have many, so those that are not committed share one line."""
    committed = [test.id for test in account.witnesses if not test.remark]
    others = [test for test in account.witnesses if test.remark]
    if not others:
        return committed
    names = " ".join(few([test.id for test in others], 1))
    return [*few(committed, 8), f"{names} ({others[0].remark})"]


def batch_file(job: Job) -> str:
    """A split's subtasks as a batch file, with its verdict and doubts as comments at the top."""
    import tomlkit  # late: few commands write TOML

    is_a_plan = any(subtask.after for subtask in job.subtasks)
    step = "todo add GOAL --from FILE" if is_a_plan else "batch FILE --union"
    remarks = [f"{job.verdict} {job.id}: save this, and run `signoff {step}`."]
    remarks += [*map(_reason, job.reasons), *(f"{f.problem} {f.claim}" for f in job.unsupported)]
    tables = tomlkit.dumps({"jobs": msgspec.to_builtins(job.subtasks)})
    return "".join(f"# {one_line(remark)}\n" for remark in remarks) + f"\n{tables}"


def _print_finding(finding: Finding) -> None:
    doubt = f"Unsupported ({finding.problem}) " if finding.problem else ""
    say(f"\n  {one_line(doubt + finding.claim)}")
    for citation in finding.citations:
        for number, line in enumerate(citation.lines.split("\n"), citation.start):
            say(f"    {number:>5} | {line}")


def _member(member: Member) -> str:
    left_out = f" (left out: {member.left_out})" if member.left_out else ""
    return f"{member.id}  {member.verdict or 'waiting':<10}  {member.task[:50]}{left_out}"


def _rounds(job: Job) -> str:
    return ", ".join(
        f"{each.kind} ({each.verdict or 'running'}{', a false claim' if each.false_claim else ''})"
        for each in job.rounds
    )


def _usage(job: Job) -> str:
    usage = job.usage
    cost = "cost unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
    return f"{usage.input_tokens:,} in, {usage.output_tokens or 0:,} out, {cost}"


def _next_steps(job: Job) -> list[str]:
    if not job.verdict:
        return [f"wait {job.id}", f"logs -f {job.id}"]
    if job.cleaned or (job.members and not job.branch):
        return [f"show {member.id}" for member in job.members if member.verdict != "proven"][:1]
    if job.mode == "check" and not job.changed_files:
        return ["check --base REF   # to judge the commits since REF"]
    if job.mode in ("check", "scout", "split") or (job.verdict in ACCEPTED and not job.commit):
        return [] if job.verdict == "proven" else [f"logs {job.id}"]
    if job.question:
        return [f'resume {job.id} --message "YOUR ANSWER"']
    if job.needs_review:
        steps = ["diff", "approve", "reject"]
        return [*(f"{step} {job.id}" for step in steps), f'resume {job.id} --message "..."']
    if job.goal and (job.branch or job.landed):
        return [f"status {job.goal}"]
    if job.verdict == "proven":
        return [f"merge {job.id}", f"apply {job.id}   # or this, to commit it yourself"]
    if job.verdict == "review":
        return [f"merge {job.id}"] if job.decision and job.decision.action == "approved" else []
    return [f"logs {job.id}", f'resume {job.id} --message "..."']


def _reason(reason: Reason) -> str:
    text = f"{reason.place}: {reason.message}" if reason.path else reason.message
    if reason.message.startswith(f"{reason.path}::"):  # a test's id has the path already
        line = reason.place.removeprefix(f"{reason.path}:")
        text = f"{reason.message} (line {line})" if reason.line else reason.message
    return one_line(f"{text} [{reason.code}]")


def print_removals(removals: list[Removal], verb: str, *, as_json: bool) -> None:
    if as_json:
        print_json({"removed": removals})
        return
    lines = [one_line(f"{verb} {removal.what}. {removal.why}") for removal in removals]
    say("\n".join(lines) or "There is nothing to remove.")
