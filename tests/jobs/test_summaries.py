"""Search, the inbox's reviews and agents' records, on each kind of store."""

import pytest

from signoff.app.search import search
from signoff.git.repo import find_repo
from signoff.jobs.ending import end_job
from signoff.jobs.folder import job_folder
from signoff.jobs.record import Result
from signoff.jobs.search_terms import terms_of_search
from signoff.jobs.stats import scorecards
from signoff.proof.verdict import Reason
from signoff.store import jobs, summaries
from support.nights import add_round, spec_for, store_job
from support.stores import cli, words


def found(tx, text="", **filters):
    """Through every page."""
    ids, before = [], summaries.NEWEST
    while before:
        rows, before = summaries.search(tx, terms_of_search(text, filters), 3, before)
        ids += [row["job"] for row in rows]
    return ids


def test_pages_of_a_search_add_up_to_every_match(store, monkeypatch):
    monkeypatch.setattr(summaries, "SEARCHED", 4)
    with store.transaction() as tx:
        ids = {
            n: store_job(
                tx,
                spec_for(f"Fix {'Größe ' * (n % 2 == 0)}{'100% ' * (n % 5 == 0)}"),
                "review" if n % 3 == 0 else "proven",
                changed_files=[f"src/part{n}.py"],
            )
            for n in range(31)
        }

        def every(step):
            return [ids[n] for n in range(30, -1, -1) if n % step == 0]

        assert found(tx) == found(tx, "fix") == found(tx, "%_'") == every(1)
        assert found(tx, "GRÖSSE") == every(2)
        assert found(tx, "größe 100%") == every(10)
        assert found(tx, "größe", verdict="review") == every(6)
        assert found(tx, "src/part7.py") == found(tx, ids[7]) == [ids[7]]
        assert found(tx, "absent") == found(tx, agent="\0") == []


def test_a_job_is_found_by_all_that_names_it_whether_it_runs_or_not(home, store):
    files = [f"src/part{number}.py" for number in range(300)]
    task = "修复pager的分页错误。ページ数 \uff23afe\u0301 " + "and so on " * 300 + "lastly"
    with store.transaction() as tx:
        store_job(tx, spec_for("错分 页"))
        ended = store_job(tx, spec := spec_for(task, goal="night-run"), changed_files=files)
        add_round(tx, ended, spec, "review", branch=f"signoff/{ended}-2")
        running = store_job(tx, spec, changed_files=files, branch="signoff/other")
        jobs.reopen(tx, jobs.Lease(running, 1), "resume", None)

    def ids(text, **filters):
        page = search(home, text, filters, 9)
        return [job.id for job in page.running] + [row["job"] for row in page.summaries]

    with job_folder(home, "r", running).lock():  # or it would be taken for dead
        for text in ("分页", "误", "分页错误", "pager", "ページ", "café", "lastly", "part299.py"):
            assert ids(text) == [running, ended], text
        assert ids("signoff/goal/night-run", agent="codex") == [running, ended]
        assert ids(ended[:6]) == ids(f"signoff/{ended}-2") == ids(f"{ended[:5]} 分页") == [ended]
        assert ids(running[:6].upper()) == ids("", verdict="running") == [running]
        assert ids("页分") == ids("分页", model="large") == []


def test_a_resumed_job_counts_once_and_keeps_its_false_claim(store):
    with store.transaction() as tx:
        job = store_job(tx, spec := spec_for(), "rejected", says="pass", false_claim=True, usd=1.0)
        lease = jobs.reopen(tx, jobs.Lease(job, 1), "resume", None)
        assert found(tx) == []
        end_job(tx, spec, lease, Result("proven"))
        assert (found(tx, verdict="rejected"), found(tx, verdict="proven")) == ([], [job])
    [record] = scorecards(store)
    assert (record.jobs, record.proven, record.false_claims, record.usd_per_proven) == (1, 1, 1, 1)


def test_a_review_waits_until_someone_deals_with_it(store):
    with store.transaction() as tx:
        left, dismissed, cleaned, resumed = (store_job(tx, spec_for(), "review") for _ in range(4))
        for others in ({"goal": "g"}, {"mode": "check"}, {"publish": False}):
            store_job(tx, spec_for(**others), "review")
        summaries.dismiss(tx, dismissed)
        jobs.mark_cleaned(tx, cleaned)
        jobs.reopen(tx, jobs.Lease(resumed, 1), "resume", None)
        assert [row["job"] for row in summaries.waiting(tx, 9)] == [left]


def test_stats_invent_nothing_and_rank_by_the_sure_rate(project, store, monkeypatch):
    monkeypatch.chdir(project.root)
    assert "No agent" in words("stats")
    here = {"repo_id": find_repo(project.root).id}
    with store.transaction() as tx:
        store_job(tx, spec_for(agent="lucky", **here))
        store_job(tx, spec_for(agent="elsewhere"))
        steady = spec_for(model="large", **here)
        for usd in (1.0, 2.0, None, None, None, None, None, None):
            store_job(tx, steady, usd=usd, says="pass")
        store_job(tx, steady, "rejected", usd=3.0, says="pass", false_claim=True)
        store_job(tx, steady, "rejected", says="fail")
        store_job(tx, steady, "incomplete", reasons=[Reason("cancelled", "Stopped.")])
        store_job(tx, spec_for(mode="scout", **here))
    first, second = cli("stats")
    assert (first["model"], first["proven"], first["jobs"]) == ("large", 8, 10)
    assert first["proven_range"] == pytest.approx([0.490, 0.943], abs=0.001)
    assert (first["usd_per_proven"], first["priced_jobs"]) == (3, 3)
    assert first["seconds_per_proven"] == 75
    assert second["agent"] == "lucky"
    assert second["usd_per_proven"] is second["false_claim_rate"] is second["model"] is None
    assert "11% (1 of 9)" in words("stats")
