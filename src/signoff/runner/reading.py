"""Judging the jobs that only read: a scout's findings, and a split's subtasks."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from graphlib import TopologicalSorter
from itertools import combinations, product
from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from signoff.agents import intents
from signoff.agents.base import Reply
from signoff.agents.budget import CHARACTERS_PER_TOKEN
from signoff.code.citations import CITATION, Finding, Read, check_finding, findings_in
from signoff.config.batch import BatchJob, check_jobs, dependencies, jobs_in
from signoff.config.project import Expect
from signoff.errors import SignoffError
from signoff.jobs.record import Result
from signoff.proof.verdict import Reason, Verdict
from signoff.runner.round import Round

JSON_START = re.compile(r'\{\s*"jobs"|\[\s*\{\s*"')
WITHOUT_TESTS = ("docs", "deps", "version")  # on these routes, no test could show a criterion


def has_answer(mode: str, text: str) -> bool:
    if mode == "sort" and intents.intent_in(intents.fields_in(text)):
        return True
    return bool((JSON_START if mode == "split" else CITATION).search(text))


def judge_reading(round_: Round, reply: Reply) -> Result:
    round_.recorder.announce("prove", "Checking the citations")
    root = f"{round_.spec.root}/"
    files = round_.environment.start

    @cache
    def read(path: str) -> str | None:
        path = path.removeprefix(root)
        return files.text(path) if path in files.entries else None

    said = round_.recorder.redactor.redact(reply.text)
    judge = {"scout": _scouted, "sort": _sorted, "split": _split}[round_.spec.brief.mode]
    result = judge(round_.recorder.known, said, read)
    if reply.failure:
        result = _doubted(result, Reason(reply.failure.code, reply.failure.message))
    elif reply.bad_exit:
        result = replace(result, notes=[*result.notes, Reason("bad-exit", reply.bad_exit)])
    return round_.recorder.redactor.redact_record(result)


def _doubted(result: Result, ending: Reason) -> Result:
    """What an agent had found before it ended badly is kept, for a person to weigh."""
    verdict: Verdict = "incomplete" if result.verdict == "incomplete" else "review"
    return replace(result, verdict=verdict, reasons=[ending, *result.reasons])


def _scouted(known: Result, said: str, read: Read) -> Result:
    result = _with_findings(known, findings_in(said, read), [])
    if not result.findings:
        nothing = Reason("no-findings", "The scout gave no finding that its citations support.")
        return replace(result, verdict="incomplete", reasons=[nothing])
    # Without a scout, the caller would have read at least the cited files.
    paths = {citation.path for finding in result.findings for citation in finding.citations}
    given = len(msgspec.json.encode([result.findings, result.unsupported]))
    saved = (sum(len(read(path) or "") for path in paths) - given) // CHARACTERS_PER_TOKEN
    loss = Reason("context-lost", "This answer is longer than the files that it cites.")
    return replace(result, context_saved=saved, notes=[loss] if saved < 0 else [])


def _sorted(known: Result, said: str, read: Read) -> Result:
    """A message's intent, kept as the summary, and the findings that answer it."""
    fields = intents.fields_in(said)
    rest = intents.without_fields(said)
    intent = intents.intent_in(fields)
    if not intent:
        return _scouted(known, rest, read)
    summary = "\n".join(f"{name.upper()}: {value}" for name, value in fields.items())
    findings = findings_in(rest, read) if intent == "answer" else []
    return _with_findings(replace(known, summary=summary), findings, [])


def _split(known: Result, said: str, read: Read) -> Result:
    try:
        proposed = _proposed(said)
        needs = dependencies(proposed)
    except SignoffError as error:
        return replace(known, reasons=[Reason("no-split", error.message)])
    subtasks = []
    findings = []
    doubts = list(_overlaps(proposed, needs))
    for number, job in enumerate(_named(proposed, needs), 1):
        checked = [check_finding(fact, read) for fact in job.evidence]
        supported = tuple(finding.claim for finding in checked if not finding.problem)
        subtasks.append(replace(job, evidence=supported))
        findings += checked
        parts = {"file": job.files}
        if job.expect not in WITHOUT_TESTS:
            parts["acceptance line"] = job.accept
        if not job.after:  # a later step may be about code that is yet to be written
            parts["checked citation"] = supported
        for lacking in (name for name, part in parts.items() if not part):
            doubts.append(Reason("thin-subtask", f"Subtask {number} has no {lacking}."))
    return replace(_with_findings(known, findings, doubts), subtasks=subtasks)


def _proposed(said: str) -> list[BatchJob]:
    """The subtasks in the last piece of valid JSON that the agent wrote."""
    for start in reversed(list(JSON_START.finditer(said))[-20:]):
        try:
            value = json.JSONDecoder().raw_decode(said, start.start())[0]
        except (ValueError, RecursionError):
            continue
        jobs = check_jobs([_its_to_choose(job) for job in jobs_in(value, "The agent's answer")])
        if len(jobs) < 2:
            raise SignoffError("no-split", "The agent proposed one subtask. Run it as one job.")
        return jobs
    raise SignoffError(
        "no-split", "The agent's answer holds no JSON list of subtasks. See its log."
    )


def _its_to_choose(job: dict[str, Any]) -> dict[str, Any]:
    """An agent proposes work. What runs it, and what checks it, stays the user's choice."""
    kept = {key: job.get(key) for key in BatchJob.__struct_fields__}
    if kept["expect"] not in get_args(Expect):  # such as "feature": it then needs a witness
        del kept["expect"]
    return kept


def _named(jobs: list[BatchJob], needs: list[tuple[int, ...]]) -> list[BatchJob]:
    """Give each step of a plan an id, so that a person can move or remove steps in its file."""
    if not any(needs):
        return [replace(job, id=None) for job in jobs]
    if all(job.id is not None for job in jobs):
        ids = [str(job.id) for job in jobs]
    else:
        ids = [f"step-{number}" for number in range(1, len(jobs) + 1)]
    return [
        replace(job, id=name, after=tuple(ids[index] for index in own))
        for job, name, own in zip(jobs, ids, needs, strict=True)
    ]


def _overlaps(jobs: list[BatchJob], needs: list[tuple[int, ...]]) -> Iterator[Reason]:
    """The files that two subtasks share, unless one of them waits for the other."""
    before: dict[int, set[int]] = {}
    for index in TopologicalSorter(dict(enumerate(needs))).static_order():
        before[index] = set(needs[index]).union(*(before[other] for other in needs[index]))
    for (one, first), (other, second) in combinations(enumerate(jobs), 2):
        if one in before[other] or other in before[one]:
            continue
        pairs = product(_as_prefixes(first.files), _as_prefixes(second.files))
        shared = {max(a, b)[:-1] for a, b in pairs if a.startswith(b) or b.startswith(a)}
        for path in shared:
            yield Reason("overlap", f"Subtasks {one + 1} and {other + 1} both change this.", path)


def _as_prefixes(paths: Iterable[str]) -> list[str]:
    """Each path with a slash at its end, so that a folder's is a prefix of its files'."""
    return [path.removeprefix("./").strip("/") + "/" for path in paths]


def _with_findings(known: Result, findings: list[Finding], doubts: list[Reason]) -> Result:
    """The result, with the findings that a citation supports set apart from the others."""
    unsupported = [finding for finding in findings if finding.problem]
    if unsupported:
        message = f"{len(unsupported)} of {len(findings)} findings are not supported by a citation."
        doubts = [*doubts, Reason("unsupported-findings", message)]
    return replace(
        known,
        verdict="review" if doubts else "proven",
        reasons=doubts,
        findings=[finding for finding in findings if not finding.problem],
        unsupported=unsupported,
    )
