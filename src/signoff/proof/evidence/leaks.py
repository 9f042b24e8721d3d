"""Secrets that a change or a report brings in."""

import os
from collections.abc import Iterator

from signoff.code.secrets import SecretScanner
from signoff.proof.change.files import Change
from signoff.proof.verdict import Reason

ADVICE = "Take it out and, if it is real, revoke it."


def leaks_in_change(change: Change, scanner: SecretScanner) -> Iterator[Reason]:
    found = [(file, secret) for file in change.files for secret in scanner.find(file.new_bytes)]
    # One that the base already holds, such as a test fixture, is no leak when it moves.
    old_files = [file.old_bytes for file in change.files] if found else []
    known = {secret.value for old in old_files for secret in scanner.find(old)}
    for file, secret in found:
        if secret.value not in known:
            message = f"This line holds a secret ({secret.kind}). {ADVICE}"
            yield Reason("secret", message, file.path, secret.line)
    for file in change.files:
        if file.old:
            continue
        for secret in scanner.find(os.fsencode(file.path)):
            yield Reason("secret", f"This name holds a secret ({secret.kind}). {ADVICE}", file.path)


def leaks_in_report(report: str, scanner: SecretScanner) -> Iterator[Reason]:
    for kind in {secret.kind for secret in scanner.find(report.encode(errors="replace"))}:
        yield Reason("secret", f"The agent's report holds a secret ({kind}). {ADVICE}")
