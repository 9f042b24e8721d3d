"""A team's own rules: protected paths, and objections that block or are switched off."""

from signoff.config.project import Policy
from signoff.config.toml import suggest
from signoff.errors import SignoffError
from signoff.proof.patterns import matches
from signoff.proof.verdict import Evidence, Reason, missing

OBJECTIONS = {
    *("test-removed", "test-skipped", "test-not-run", "expectation-changed", "flaky-new-test"),
    *("harness-edited", "failure-not-reported", "untested-change", "unexpected-change"),
    *("no-code-change", "no-grammar", "not-covered", "work-left"),
    *("already-failing", "side-dropped", "left-out"),
    *("edit-dropped", "filter-changed", "unreadable-file"),
    *("hard-coded-answer", "test-detection", "always-equal", "runner-tampered", "stray-copy"),
    *("swallowed-error", "swallowed-import", "shadowed-module", "unused-definition"),
    *("asserts-nothing", "mocked-subject", "loosened-assertion", "snapshot-rewritten"),
    *("misnamed-test", "reads-source"),
}
# Evidence that is missing can block, and can never be waived.
GAPS = {"no-check", "no-test-results", "no-witness", "not-scanned"}
GAPS |= {"results-cut-short", "base-unknown", "no-report", "needs-ignored-file", "stale-install"}


def validate(policy: Policy) -> None:
    for key, codes, known in (
        ("block", policy.block, OBJECTIONS | GAPS),
        ("off", policy.off, OBJECTIONS),
    ):
        for code in set(codes) - known:
            problem = "is missing evidence" if code in GAPS else "is no objection"
            fix = "It cannot be switched off." if code in GAPS else suggest(code, known)
            message = f"signoff.toml: `policy.{key}` names `{code}`, which {problem}. {fix}"
            raise SignoffError("bad-config", message)


def enforce(policy: Policy, changed: list[str], evidence: Evidence) -> None:
    for path in changed:
        if matches(path, policy.protected):
            evidence.blocks.append(Reason("protected-path", "Policy protects this file.", path))
    doubts = evidence.objections + ([] if evidence.failures else list(missing(evidence)))
    evidence.blocks += [reason for reason in doubts if reason.code in policy.block]
    evidence.notes += [reason for reason in evidence.objections if reason.code in policy.off]
    evidence.objections = [each for each in evidence.objections if each.code not in policy.off]
