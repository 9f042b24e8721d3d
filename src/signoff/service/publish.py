"""Pull requests: push a `signoff/*` branch, and have one pull request show its evidence."""

import re
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from signoff.channels.base import ChannelError, Refused
from signoff.channels.choose import choose_channel, open_channel
from signoff.channels.sources import Forge, Pull
from signoff.code.redaction import outgoing
from signoff.config.channels import ChannelConfig
from signoff.config.home import Home
from signoff.config.user import UserConfig, load_user_config
from signoff.errors import Declined, SignoffError, Unavailable
from signoff.git.origin import Origin, without_login
from signoff.git.repo import Repo
from signoff.goals import goal as goals
from signoff.goals import todos
from signoff.goals.branch import repo_of, starting_point
from signoff.jobs.goal_markdown import goal_markdown
from signoff.jobs.goal_report import GoalReport, report_of
from signoff.jobs.markdown import markdown_of
from signoff.jobs.patch import require_uncleaned
from signoff.jobs.record import Job, accepted_record, spec_of
from signoff.jobs.recovery import find_job
from signoff.jobs.sites.choose import choose_site
from signoff.store import merges
from signoff.store.db import Store, Transaction
from signoff.words import headline

FORGES = ("github", "gitea")
MAX_TITLE = 200
MAX_BODY = 60_000
WHOLE_PATCHES = ("-p", "-m", "--text", "--no-color", "--no-ext-diff", "--no-textconv", "--format=")


class Proposal(Struct, frozen=True):
    """What a pull request is made from: a branch, and the jobs whose evidence it shows."""

    branch: str
    commit: str
    title: str  # uncut, since its secrets are yet to be hidden
    jobs: list[Job]
    doubt: str = ""  # Markdown: why it is a draft, whatever its jobs' verdicts
    footer: str = ""
    report: GoalReport | None = None  # shown in place of the jobs, since it holds their evidence

    @property
    def is_draft(self) -> bool:
        return bool(self.doubt) or any(job.verdict != "proven" for job in self.jobs)


def publish(
    home: Home, forge: Forge, origin: Origin, proposal: Proposal, base: str | None = None
) -> Pull:
    """Push the branch, and open or update its pull request. One that has ended is left as it is."""
    pull = forge.find_pull(proposal.branch)
    if pull and pull.state != "open":
        return pull
    shown = outgoing(home).redact_record(
        replace(proposal, jobs=[]) if proposal.report else proposal
    )
    content = headline(shown.title, MAX_TITLE), _body(shown), proposal.is_draft
    push(home, origin, proposal)
    if not pull:
        return forge.open_pull(proposal.branch, base or forge.default_branch(), *content)
    forge.edit_pull(pull, *content)
    return replace(pull, head=proposal.commit, is_draft=proposal.is_draft)


def push(home: Home, origin: Origin, proposal: Proposal) -> None:
    """Push the branch. Work that was accepted while the scanner was down is scanned first."""
    for job in proposal.jobs:
        if any(reason.code == "not-scanned" for reason in job.reasons):
            _require_no_secret(home, origin.repo, job)
    origin.push(proposal.commit, proposal.branch)


def _require_no_secret(home: Home, repo: Repo, job: Job) -> None:
    patches = repo.git.run("log", *WHOLE_PATCHES, f"{job.base}..{job.commit}")
    added = (line[1:] for line in patches.split(b"\n") if line.startswith(b"+"))
    if outgoing(home).find(b"\n".join(added)):
        message = f"The work of job {job.id} holds a secret, so it is not pushed."
        raise Declined("secret", f"{message} Give the task again, or push a corrected branch.")


def _body(proposal: Proposal) -> str:
    """The goal's report, or else the evidence of as many jobs as fit."""
    if proposal.report:
        return "\n\n".join(filter(None, [proposal.doubt, goal_markdown(proposal.report)]))
    parts = [proposal.doubt, *map(markdown_of, proposal.jobs)]
    while len(parts) > 1 and sum(map(len, parts)) > MAX_BODY:
        parts.pop()
    left_out = len(proposal.jobs) + 1 - len(parts)
    rest = f"And {left_out} more jobs." if left_out else ""
    return "\n\n".join(filter(None, [*parts, rest, proposal.footer]))


def publish_by_hand(
    home: Home, store: Store, what: str, channel: str | None, base: str | None
) -> Pull:
    """Open or update the pull request for the goal named `what`, or else for that job."""
    with store.reading() as tx:
        goal = goals.lookup(tx, what)
        proposal = goal_proposal(tx, goal) if goal else None
    if goal and proposal:
        repo = repo_of(goal)
    else:
        repo, proposal = _job_proposal(home, store, what)
    config = load_user_config(home)
    settings = choose_channel(config, channel or forge_for(config, repo))[1]
    try:
        with closing(open_channel(settings)) as forge:
            if not isinstance(forge, Forge):
                raise Refused(f"`{channel}` is no forge. Name a channel of kind github or gitea.")
            origin = origin_on(forge, settings, repo)
            base = base or (_target_on(origin, goal) if goal else None)
            return publish(home, forge, origin, proposal, base)
    except ChannelError as error:
        kind = SignoffError if isinstance(error, Refused) else Unavailable
        raise kind("forge", str(error)) from None


def _target_on(origin: Origin, goal: goals.Goal) -> str | None:
    """The goal's target, if origin has a branch of that name."""
    name = goal.target_name.removeprefix("origin/")
    return name if origin.refs(f"refs/heads/{name}") else None


def goal_proposal(tx: Transaction, goal: goals.Goal) -> Proposal:
    if goal.standing.is_merged and not goal.tip:
        raise Declined(
            "already-merged", f"All of the goal's work is in {goal.target_name} already."
        )
    if not goal.tip:
        raise Declined("not-accepted", f"Nothing has landed on the goal `{goal.name}` yet.")
    done = dict.fromkeys(todo.job for todo in todos.done(tx, goal.name))
    landed = [accepted_record(tx, job) for job in done if job and not merges.is_merged(tx, job)]
    tip = starting_point(goal)
    doubt = "" if tip == goal.checked else "Its newest commits have not been through the check."
    if not (doubt or goal.terms.watch or goal.is_proven):
        doubt = "Its target has moved on, and the two have not been judged together."
    title = goal.objective or goal.name
    # A ticket's goal is only a means to its one task, and what it needs is said on the ticket.
    report = None if goal.terms.watch else report_of(tx, goal.name)
    return Proposal(goal.branch, tip, title, list(filter(None, landed)), doubt, report=report)


def forge_for(config: UserConfig, repo: Repo) -> str:
    url = Origin(repo).url
    forges = {name: each for name, each in config.channels.items() if each.kind in FORGES}
    fitting = [name for name, each in forges.items() if _could_be(url, each)]
    if len(fitting) != 1:
        fix = "Name it with `--channel`." if fitting else "Add one to your config.toml."
        raise SignoffError(
            "no-forge", f"No single forge has the origin {without_login(url)}. {fix}"
        )
    return fitting[0]


def origin_on(forge: Forge, settings: ChannelConfig, repo: Repo) -> Origin:
    """The repository's origin, set to use the forge's token only if it is on the forge's host."""
    url = Origin(repo).url
    own, header = forge.git_auth()
    if not _could_be(url, settings):
        message = f"The origin of {repo.root} is {without_login(url)}, and not {settings.repo}."
        raise SignoffError("other-origin", f"{message} Use a clone of that repository.")
    hosts = {_host(own), _host(settings.api_url or own)}
    return Origin(
        repo, (f"http.{_host(url)}/.extraHeader", header) if _host(url) in hosts else None
    )


def _job_proposal(home: Home, store: Store, job_id: str) -> tuple[Repo, Proposal]:
    row = find_job(home, store, job_id)
    require_uncleaned(row)
    with store.reading() as tx:
        job = accepted_record(tx, row.id)
    if not (job and job.branch and job.commit):
        raise Declined(
            "not-accepted", f"Job {row.id} is {row.verdict or row.state}, and has no branch."
        )
    spec = spec_of(row)
    title = spec.subject or job.task
    site = choose_site(spec)
    spec = site.with_repo_here(home, spec, Path.cwd())
    site.fetch_commit(spec, job.commit)
    return spec.repo, Proposal(job.branch, job.commit, title, [job])


def _could_be(url: str, forge: ChannelConfig) -> bool:
    """Whether the URL could be the forge's repository. A local path could mirror any."""
    ending = rf"(?i)[:/]{re.escape(forge.repo or '')}(\.git)?/?$"
    return Path(url).is_absolute() or bool(re.search(ending, url))


def _host(url: str) -> str:
    parts = urlsplit(without_login(url))
    return f"{parts.scheme}://{parts.netloc}".lower()
