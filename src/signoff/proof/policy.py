"""A team's own rules: protected paths, and objections that block or are switched off."""

import os
import re

from msgspec.structs import replace

from signoff.config.project import Policy
from signoff.config.toml import suggest
from signoff.errors import SignoffError
from signoff.proof.patterns import matches
from signoff.proof.reasons import codes_of_kind
from signoff.proof.verdict import Evidence, Reason, missing

OBJECTIONS = codes_of_kind("objection")
GAPS = codes_of_kind("missing")
MUTANTS_VARIABLE = "SIGNOFF_MAX_MUTANTS"


def validate(policy: Policy) -> None:
    """Refuse a code that policy cannot change. Missing evidence can block, and is never waived."""
    for key, codes, known in (
        ("block", policy.block, OBJECTIONS | GAPS),
        ("off", policy.off, OBJECTIONS),
    ):
        for code in set(codes) - known:
            problem = "is missing evidence" if code in GAPS else "is no objection"
            fix = "It cannot be switched off." if code in GAPS else suggest(code, known)
            message = f"signoff.toml: `policy.{key}` names `{code}`, which {problem}. {fix}"
            raise SignoffError("bad-config", message)


def policy_for_job(policy: Policy, *, strict: bool) -> Policy:
    """The repository's policy, with what the caller's flag and environment add to it."""
    count = os.environ.get(MUTANTS_VARIABLE) or str(policy.max_mutants)
    if not re.fullmatch(r"[0-9]{1,18}", count):
        message = f"{MUTANTS_VARIABLE} is {count!r}. Set it to a whole number, such as 0 or 20."
        raise SignoffError("bad-config", message)
    return replace(policy, strict=policy.strict or strict, max_mutants=int(count))


def enforce(policy: Policy, changed: list[str], evidence: Evidence) -> None:
    """Add what the policy blocks, and turn what it switches off into notes. It may be repeated."""
    evidence.blocks = []
    for path in changed:
        if matches(path, policy.protected):
            evidence.blocks.append(Reason("protected-path", "Policy protects this file.", path))
    doubts = evidence.objections + ([] if evidence.failures else list(missing(evidence)))
    evidence.blocks += [reason for reason in doubts if reason.code in policy.block]
    evidence.notes += [reason for reason in evidence.objections if reason.code in policy.off]
    evidence.objections = [each for each in evidence.objections if each.code not in policy.off]
