"""The terms that find a job. A search finds the jobs that have all of its own terms."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping

from signoff.jobs.record import Job
from signoff.text import printable

FILTERS = ("verdict", "mode", "agent", "model", "goal", "repo")
NO_MODEL = "unknown"
# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean do not end each word with a space.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff"
)
WORD = re.compile(rf"([{UNSPACED}]+)|[^\W_{UNSPACED}]+")
OUR_BRANCH = re.compile(r"(?<!\S)(refs/heads/|origin/)?signoff/(goal/)?")
WORD_LENGTH, SHORTEST_ID, MOST_ASKED = 40, 3, 60


def terms_of_search(text: str, filters: Mapping[str, str]) -> list[str]:
    words = dict.fromkeys(_words(OUR_BRANCH.sub("", text)))
    return [*list(words)[:MOST_ASKED], *_chosen(filters)]


def terms_of_job(job: Job, repo_id: str, model: str | None, files: Iterable[str]) -> set[str]:
    """`files` are those that any of its rounds has changed."""
    starts = [job.id[:end] for end in range(SHORTEST_ID, len(job.id) + 1)]
    branches = [OUR_BRANCH.sub("", each.branch or "") for each in job.rounds]
    codes = [reason.code for each in job.rounds for reason in each.reasons]
    text = " ".join([*starts, *branches, job.goal or "", job.task, *codes, *files])
    filters = {
        "verdict": job.verdict or "running",
        "mode": job.mode,
        "agent": job.agent,
        "model": model or NO_MODEL,
        "goal": job.goal,
        "repo": repo_id,
    }
    return {*_words(text), *_chosen(filters)}


def _words(text: str) -> Iterator[str]:
    """Where no spaces show the words, each letter and each pair of neighbours stands for one."""
    for found in WORD.finditer(unicodedata.normalize("NFKC", text).casefold()):
        unspaced = found[1]
        if unspaced:
            yield from unspaced
            yield from (unspaced[at : at + 2] for at in range(len(unspaced) - 1))
        else:
            yield found[0][:WORD_LENGTH]


def _chosen(filters: Mapping[str, str | None]) -> list[str]:
    return [printable(f"{name}:{filters[name]}"[:200]) for name in FILTERS if filters.get(name)]
