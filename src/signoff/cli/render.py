"""A job in the terminal: its verdict, its evidence and what to do next."""

from collections.abc import Iterator

import msgspec

from signoff.api import Job, Reason
from signoff.cli.output import one_line, print_fields, print_json, say
from signoff.code.citations import Finding
from signoff.config.durations import format_duration
from signoff.jobs.clean import Removal
from signoff.jobs.record import Member
from signoff.proof.verdict import ACCEPTED
from signoff.words import headline

COLORS = {"proven": "green", "review": "yellow", "rejected": "red", "incomplete": "red"}
REASONS_OF_A_KIND = 5


def print_job(job: Job, *, as_json: bool, next_steps: bool = True) -> None:
    if as_json:
        print_json(job)
        return
    if job.subtasks:
        say(batch_file(job), nl=False)
        return
    say((job.verdict or job.state).upper(), color=COLORS.get(job.verdict or "", "cyan"), nl=False)
    say(f"  {job.id}  {headline(job.task)}".rstrip())
    for code in dict.fromkeys(reason.code for reason in job.reasons):
        _print_reasons([reason for reason in job.reasons if reason.code == code])
    for finding in [*job.findings, *job.unsupported]:
        _print_finding(finding)
    steps = [f"signoff {step}" for step in _next_steps(job) if next_steps]
    print_fields([*_details(job), ("Next", steps)])


def _print_reasons(alike: list[Reason]) -> None:
    for reason in alike[:REASONS_OF_A_KIND]:
        first, *advice = reason.message.split("\n", -1 if reason.code == "setup-failed" else 0)
        say(f"  - {_reason(msgspec.structs.replace(reason, message=first))}")
        print_fields([("", advice)])
    rest = alike[REASONS_OF_A_KIND:]
    if rest:
        say(f"  - and {len(rest)} more, which `--json` lists [{rest[0].code}]")


def _details(job: Job) -> Iterator[tuple[str, list[str]]]:
    yield "Now", [job.activity] if job.activity else []
    yield "Time left", [] if job.seconds_left is None else [format_duration(job.seconds_left)]
    yield "Last tool", [job.last_tool] if job.last_tool and not job.verdict else []
    yield "Jobs", [_member(member) for member in job.members]
    saved = job.context_saved
    if saved is not None:
        yield "Context", [f"about {abs(saved):,} tokens {'lost' if saved < 0 else 'saved'}"]
    yield "Witnesses", job.witnesses
    yield "Notes", [_reason(note) for note in job.notes]
    report = job.report
    if report:
        claim = f"{report.status or 'no status'}, tests {report.tests or 'not mentioned'}"
        claim += " (a false claim)" if job.false_claim else ""
        yield "Agent says", [f"{claim}: {report.note}" if report.note else claim]
    yield "Changed", job.changed_files
    yield "Rounds", [_rounds(job)] if job.rounds[1:] else []
    yield "Model", [" ".join(filter(None, [job.model, job.reasoning]))] if job.model else []
    yield "Tokens", [] if job.usage.input_tokens is None else [_usage(job)]
    yield "Worker", [job.worker or ""]
    yield "Sandbox", ["none"] if job.sandbox == "none" else []
    if job.branch:
        yield "Branch", [f"{job.branch} (cleaned)" if job.cleaned else job.branch]
    yield "Landed on", [f"signoff/goal/{job.goal}"] if job.landed else []


def batch_file(job: Job) -> str:
    """A split's subtasks as a batch file, with its verdict and doubts as comments at the top."""
    import tomlkit  # late: few commands write TOML

    remarks = [f"{job.verdict} {job.id}: save this, and run `signoff batch FILE --union`."]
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
    return ", ".join(f"{each.kind} ({each.verdict or 'running'})" for each in job.rounds)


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
    if job.mode in ("check", "scout", "split") or (job.verdict in ACCEPTED and not job.branch):
        return [] if job.verdict == "proven" else [f"logs {job.id}"]
    if job.goal and job.branch:
        return [f"status {job.goal}"]
    if job.verdict == "proven":
        return [f"apply {job.id}"]
    if job.verdict == "review":
        return [f"diff {job.id}", f"apply {job.id}"]
    return [f"logs {job.id}", f'resume {job.id} --message "..."']


def _reason(reason: Reason) -> str:
    text = f"{reason.place}: {reason.message}" if reason.path else reason.message
    if reason.message.startswith(f"{reason.path}::"):  # a test's id has the path already
        text = f"{reason.message} (line {reason.line})" if reason.line else reason.message
    return one_line(f"{text} [{reason.code}]")


def print_removals(removals: list[Removal], verb: str, *, as_json: bool) -> None:
    if as_json:
        print_json({"removed": removals})
        return
    lines = [one_line(f"{verb} {removal.what}. {removal.why}") for removal in removals]
    say("\n".join(lines) or "There is nothing to remove.")
