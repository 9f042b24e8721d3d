"""The check that judges a finished job's work again, among other files."""

from signoff.config.home import Home
from signoff.config.user import load_user_config
from signoff.errors import Declined
from signoff.git.repo import Repo
from signoff.jobs.clones import ids_of
from signoff.jobs.patch import still_running
from signoff.jobs.record import spec_of
from signoff.jobs.sites.choose import choose_site
from signoff.jobs.spec import Spec
from signoff.sandbox.choose import choose_sandbox
from signoff.store.jobs import JobRow


def require_finished_here(row: JobRow, repo: Repo) -> None:
    if row.state != "finished":
        raise still_running(row.id)
    if row.repo not in ids_of(repo):
        spec = spec_of(row)
        raise Declined(
            "other-repository",
            f"Job {row.id} belongs to {choose_site(spec).repo_name(spec)}. Go there, or run "
            f"`signoff diff {row.id} | git apply`.",
        )


def recheck(home: Home, job: str, spec: Spec, repo: Repo, base: str, head: str, tree: str) -> Spec:
    """The spec of a check of `tree`, which is the job's work on top of `base`.

    It has the job's own checks, exam and criteria. `head` is the user's commit under `base`.
    """
    config = load_user_config(home)
    sandbox = choose_sandbox(choose_site(spec).sandbox_for_recheck(config, spec), config.container)
    return Spec(
        mode="check",
        repo_id=spec.repo_id,
        root=str(repo.root),
        git_dir=str(repo.shared),
        base=base,
        head=head,
        snapshot=tree,
        task=spec.task,
        rechecks=job,
        expect=spec.expect,
        may_change=spec.may_change,
        checks=spec.checks,
        policy=spec.policy,
        setup=spec.setup,
        programs=spec.programs,
        sandbox=sandbox.name,
        machine=home.machine,
    )
