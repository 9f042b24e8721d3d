"""Leaving no copy of a cleaned job's files, or of a secret that it was rejected for."""

import os
import re
import time
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from signoff.code.redaction import Redactor
from signoff.code.secrets import HIDDEN
from signoff.errors import SignoffError
from signoff.files import remove
from signoff.git.bare import present
from signoff.git.garbage import remove_files
from signoff.git.vault import SUBMODULE, Difference, Vault
from signoff.jobs.asked import load_exam, save_exam
from signoff.jobs.folder import JobFolder
from signoff.jobs.needs import collect_garbage, needed_objects
from signoff.jobs.record import Result, spec_of
from signoff.jobs.search_terms import terms_of_search
from signoff.jobs.spec import Spec
from signoff.jobs.summary import summarize
from signoff.store import asked, jobs, scrub, summaries, transfers
from signoff.store.db import Store, Transaction

# A command may be about to start a job from objects that it wrote in these last seconds.
PLANNING_SECONDS = 300
SHORTEST_SECRET = 12
LOG_REMOVED = "[This log was removed with its job's work, which held a secret.]\n"


class Traces(Struct, frozen=True):
    """What to look for once a job's work is gone."""

    blobs: set[str]  # the files that it wrote, in every round
    leaks: set[str]  # those of them that hold a secret
    secrets: set[str]


def held_a_secret(results: list[Result]) -> bool:
    return any(
        each.code == "secret" for result in results for each in result.reasons + result.notes
    )


def find_traces(folder: JobFolder, row: jobs.JobRow, results: list[Result]) -> Traces:
    """Read the job's work while it is there. What can no longer be read is left out."""
    vault = folder.vault
    spec = spec_of(row)
    trees = {spec.snapshot, *(result.snapshot for result in results)}
    with suppress(SignoffError, OSError):
        trees.add(folder.snapshot() if folder.has_edits else None)
    traces = Traces(set(vault.job_contents().values()), set(), set())
    scanner = Redactor(folder.home) if held_a_secret(results) else None
    for tree in filter(None, trees):
        with suppress(SignoffError):
            for change in vault.differences(spec.base, tree):
                _add_traces(traces, vault, change, scanner)
    return traces


def _add_traces(traces: Traces, vault: Vault, change: Difference, scanner: Redactor | None) -> None:
    if not change.new or change.new.mode == SUBMODULE or change.new.id in traces.blobs:
        return
    blob = change.new.id
    own = {blob, vault.contents().get(blob, blob)}
    traces.blobs.update(own)
    if scanner:
        found = scanner.find(vault.read([blob])[blob]) + scanner.find(os.fsencode(change.path))
        if change.old and found:  # one that the base has too is the user's own affair
            old = vault.read([change.old.id])[change.old.id]
            found = [secret for secret in found if secret.value.encode() not in old]
        traces.secrets.update(secret.value for secret in found)
        traces.leaks.update(own if found else ())


def purge(
    store: Store, folder: JobFolder, row: jobs.JobRow, results: list[Result], traces: Traces
) -> bool:
    """Remove the traces of a job that has been cleaned. Return whether its secrets are all gone."""
    vault = folder.vault
    vault.drop_spares()
    if held_a_secret(results):
        _scrub_records(store, folder, row, traces.secrets)
        remove(vault.folder / "damaged")
    if not vault.git_dir.exists():
        return True
    before = time.time() - PLANNING_SECONDS
    if held_a_secret(results):  # a tree or a commit may hold it too, and must go now
        before = max(before, row.finished_at or 0)
    collect_garbage(folder.home, store, row.repo, before)
    remove_files(vault, traces.blobs, needed_objects(folder.home, store, row.repo))
    return not present(vault.git, sorted(traces.leaks))


def _scrub_records(store: Store, folder: JobFolder, row: jobs.JobRow, secrets: set[str]) -> None:
    """Logs and results hide what the scanner knows, but not a task or a secret in pieces."""
    folder.log.write_text(LOG_REMOVED)
    for path in (folder.crash_log, folder.conversation):
        remove(path)
    folder.forget_dropped()
    with store.transaction() as tx:
        transfers.delete_log(tx, row.id)
        for secret in (form for each in secrets for form in _forms_of(each)):
            scrub.replace_everywhere(tx, secret, HIDDEN)
            words = [word for word in terms_of_search(secret, {}) if len(word) >= SHORTEST_SECRET]
            summaries.forget_terms(tx, words)
            _scrub_exams(tx, spec_of(row), secret)
        if jobs.get(tx, row.id).spec != row.spec:  # its title may have cut the secret short
            summarize(tx, row.id)
    store.rewrite()


def _forms_of(secret: str) -> list[str]:
    """The secret, and its longest parts, such as a token without its prefix.

    One that could be a plain word is left out, since paths and commands may have it too.
    """
    parts = sorted(re.findall(r"[A-Za-z0-9]+", secret), key=len, reverse=True)[:3]
    long = (form for form in dict.fromkeys([secret, *parts]) if len(form) >= SHORTEST_SECRET)
    return [form for form in long if not re.fullmatch(r"[a-z_-]+", form)]


def _scrub_exams(tx: Transaction, spec: Spec, secret: str) -> None:
    """An examiner may have copied the secret from the task. Its files are not stored as text."""
    for stored_as in asked.exam_ids(tx, f"{spec.exam_key}-"):
        exam = load_exam(tx, stored_as)
        assert exam
        files = {
            path: replace(file, data=file.data.replace(secret.encode(), HIDDEN.encode()))
            for path, file in exam.files.items()
        }
        save_exam(tx, stored_as, replace(exam, files=files))
