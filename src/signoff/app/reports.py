"""Reading all of a goal's work: its report, and its patch."""

from signoff.app.session import reading
from signoff.code.redaction import outgoing
from signoff.config.home import Home
from signoff.git.shared import shared_commit
from signoff.goals import goal as goals
from signoff.goals.branch import repo_of, starting_point, target_of
from signoff.jobs.goal_report import GoalReport, report_of
from signoff.store.owner import open_store
from signoff.text import printable


def goal_named(home: Home, what: str) -> str | None:
    """The goal that has this name or branch. With None, `what` can only be a job."""
    with open_store(home) as store, store.reading() as tx:
        goal = goals.lookup(tx, printable(what).removeprefix("signoff/goal/"))
    return goal.name if goal else None


def report(home: Home, name: str) -> GoalReport:
    with reading(home) as tx:
        return report_of(tx, name)


def report_to_share(home: Home, name: str) -> GoalReport:
    """The report with its secrets hidden."""
    return outgoing(home).redact_record(report(home, name))


def patch(home: Home, name: str) -> bytes:
    """What merging the goal would bring to its target, without what the target has done since."""
    with reading(home) as tx:
        goal = goals.find(tx, name)
    repo = repo_of(goal)
    tip, target = repo.commit(starting_point(goal)), target_of(goal)
    since = shared_commit(repo, tip, target)
    return repo.git.run("diff-tree", "-r", "-p", "--binary", since, tip)
