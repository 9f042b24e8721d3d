"""Planning the jobs that judge a goal's work as a whole, merged with another branch."""

import json
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from signoff.admission.join import joined
from signoff.admission.onto import send_commit
from signoff.admission.options import Place, offered
from signoff.admission.request import over
from signoff.admission.start import goal_planner
from signoff.config.home import Home
from signoff.git.shared import jobs_in, shared_commit
from signoff.goals import todos
from signoff.goals.branch import repo_of, starting_point
from signoff.goals.goal import Goal
from signoff.jobs.spec import Spec
from signoff.jobs.steps import specs_of_steps, with_steps
from signoff.store.db import Store
from signoff.words import few, first_line

LISTED_STEPS = 20
TITLE_LENGTH = 200
TASK = """\
Bring the work up to date with {target}

Your checkout holds a goal's work, merged with the newest commit of {target}. Make the two work \
together. Keep what each of them meant, with its tests, and add nothing else.

The goal's work:
{steps}"""


class GoalWork(Struct, frozen=True):
    """What a goal has that another commit lacks."""

    tip: str
    since: str  # the newest of its commits that the other has
    steps: dict[str, Spec]  # the jobs that have landed after that, oldest first
    may_change: tuple[str, ...]  # what was allowed for the todos that someone's own loop has done

    @property
    def tasks(self) -> list[Spec]:
        return [step for step in self.steps.values() if not step.is_update]


def work_beyond(store: Store, goal: Goal, commit: str, tip: str | None = None) -> GoalWork:
    """`tip` stands in for the goal's own, as the head of its pull request does."""
    repo = repo_of(goal)
    tip = repo.commit(tip or starting_point(goal))
    since = shared_commit(repo, tip, commit)
    ids = jobs_in(repo, tip, f"^{since}", f"^{commit}")
    with store.reading() as tx:
        own_loop = (json.loads(todo.details) for todo in todos.done(tx, goal.name) if not todo.job)
        patterns = tuple(each for options in own_loop for each in options.get("may_change", ()))
        return GoalWork(tip, since, specs_of_steps(tx, goal.name, ids), patterns)


def plan_check(home: Home, goal: Goal, work: GoalWork, commit: str) -> Spec:
    """A check of the goal's work merged with `commit`, by the checks that the commit has."""
    wanted = offered(Place.CHECK).keys() - {"examiner", "reviewer"}  # those are for one task
    given = {key: value for key, value in goal.terms.options.items() if key in wanted}
    planner = goal_planner(home, goal, {**given, "base": commit, "head": work.tip}, commit)
    spec = _with_a_check(planner.check(work.since), work)
    spec = replace(spec, goal=goal.name, checks_tip=work.tip, may_change=work.may_change)
    return with_steps(spec, work.steps)


def plan_update(home: Home, goal: Goal, work: GoalWork, target: str) -> Spec:
    """A job whose work is the goal's, and whose first round moves that onto the target.

    Its agent is the goal's, or else the last step's, and runs only if the merge needs mending.
    """
    inherited: dict[str, Any] = {}
    if work.tasks and not goal.terms.options.keys() & {"agent", "role"}:
        inherited = {"agent": work.tasks[-1].agent, "model": work.tasks[-1].model}
    titles = few(list(map(_title, work.tasks)), LISTED_STEPS)
    steps = "\n".join(f"- {title}" for title in titles or ["commits by a person"])
    what = f"as of {target[:12]}" if goal.terms.watch else f"with the goal {goal.name}"
    own = {
        "task": TASK.format(target=goal.target_name, steps=steps),
        "subject": f"Merge {goal.target_name} {what}",
        "base": target,
        "examiner": "none",  # the steps' own exams speak for it
    }
    planner = goal_planner(home, goal, over(inherited, goal.terms.options) | own, target)
    spec = _with_a_check(joined(home, planner.for_agent("implement"), goal, planner.config), work)
    send_commit(home, spec, work.tip)
    spec = replace(spec, base=work.since, head=work.since, onto=target, checks_tip=work.tip)
    spec = replace(spec, since=work.since, may_change=work.may_change, quiet=True)
    return with_steps(spec, work.steps)


def _title(step: Spec) -> str:
    """A long line is left out and not cut, since part of a secret would not be recognised."""
    line = first_line(step.task)
    return line if len(line) <= TITLE_LENGTH else "a step with a long task; see `git log`"


def _with_a_check(spec: Spec, work: GoalWork) -> Spec:
    """A goal may leave it to each todo to give a check. The last step's then judges the whole."""
    if spec.checks or not work.tasks:
        return spec
    last = work.tasks[-1]
    return replace(spec, checks=last.checks, programs=last.programs, warnings=())
