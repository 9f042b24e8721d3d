"""Searching the jobs of every repository, whether they have finished or not."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from signoff.app.session import up_to_date_store
from signoff.config.home import Home
from signoff.jobs.record import Job, record_of
from signoff.jobs.search_terms import NO_MODEL, terms_of_search
from signoff.jobs.summary import catch_up, terms_of
from signoff.store import jobs, summaries
from signoff.store.db import Row, Transaction


class Found(Struct, frozen=True):
    """One page of a search."""

    summaries: list[Row]
    older: int | None  # the `before` of the next page, if there is one
    running: list[Job]  # only on the first page
    agents: list[str]  # the rest are the choices for the filters
    models: list[str]
    repos: dict[str, str]  # folders, by repository id


def search(home: Home, words: str, filters: dict[str, str], most: int, before: int = 0) -> Found:
    """The jobs that have all of these words and match the filters, newest first."""
    terms = terms_of_search(words, filters)
    with up_to_date_store(home, in_a_hurry=True) as store:
        catch_up(store)
        with store.reading() as tx:
            rows, older = summaries.search(tx, terms, most, before or summaries.NEWEST)
            running = {} if before else dict(islice(_running(tx, set(terms)), most))
            tallies = summaries.tallies(tx)
    agents = {row["agent"] for row in tallies} | {job.agent for job in running.values()}
    models = {row["model"] or NO_MODEL for row in tallies if row["agent"]}
    repos = {row.repo: job.repo for row, job in running.items()}
    repos |= {row["repo"]: row["root"] for row in tallies}
    return Found(
        rows, older, list(running.values()), sorted(filter(None, agents)), sorted(models), repos
    )


def _running(tx: Transaction, terms: set[str]) -> Iterator[tuple[jobs.JobRow, Job]]:
    """These have no summary yet, so their terms are worked out now."""
    for row in sorted(jobs.unfinished(tx), key=lambda row: -row.created_at):
        job = record_of(tx, row)
        if not terms or terms <= terms_of(tx, row, job):
            yield row, job
