"""Pull requests: push a `signoff/*` branch, and have one pull request show its evidence."""

import re
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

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
from signoff.goals.branch import repo_of
from signoff.jobs.patch import require_uncleaned
from signoff.jobs.record import Job, spec_of
from signoff.jobs.recovery import find_job
from signoff.jobs.sites.choose import choose_site
from signoff.service.pull_requests.proposal import Proposal, goal_proposal, job_proposal
from signoff.service.pull_requests.text import evidence, with_part
from signoff.service.pull_requests.verdict import PullVerdict
from signoff.store.db import Store
from signoff.words import headline

FORGES = ("github", "gitea")
MAX_TITLE = 200
WHOLE_PATCHES = ("-p", "-m", "--text", "--no-color", "--no-ext-diff", "--no-textconv", "--format=")


def open_pull_for(
    home: Home, forge: Forge, proposal: Proposal, verdict: PullVerdict, footer: str = ""
) -> Pull:
    """Open the pull request of a branch that is pushed. Its title is never written again."""
    redactor = outgoing(home)
    title = headline(redactor.redact(proposal.title), MAX_TITLE)
    body = with_part("", evidence(redactor, verdict, proposal), footer)
    return forge.open_pull(proposal.branch, verdict.base, title, body, not verdict.is_accepted)


def write_part(
    home: Home, forge: Forge, number: int, verdict: PullVerdict, proposal: Proposal, footer: str
) -> str:
    """Bring our part of the body up to date, and return the body.

    No forge can compare and swap a body, so it is read at the last moment.
    """
    text = evidence(outgoing(home), verdict, proposal)
    pull = forge.pull(number)
    body = with_part(pull.body, text, footer)
    if body.splitlines() == pull.body.splitlines():
        return pull.body
    forge.set_body(pull, body)
    return body


def post_status(forge: Forge, verdict: PullVerdict) -> str | None:
    """Set the commit's status, or return why the forge refuses. The token may lack that right."""
    try:
        forge.set_status(verdict.commit, verdict.status)
    except Refused as error:
        return f"Its commit status cannot be set. {error}"
    return None


def push(home: Home, origin: Origin, proposal: Proposal) -> None:
    """Push the branch. Work that was accepted while the scanner was down is scanned first."""
    for job in proposal.rounds:
        if any(reason.code == "not-scanned" for reason in job.reasons):
            _require_no_secret(home, origin.repo, job)
    origin.push(proposal.commit, proposal.branch)


def _require_no_secret(home: Home, repo: Repo, job: Job) -> None:
    patches = repo.git.run("log", *WHOLE_PATCHES, f"{job.base}..{job.commit}")
    added = (line[1:] for line in patches.split(b"\n") if line.startswith(b"+"))
    if outgoing(home).find(b"\n".join(added)):
        message = f"The work of job {job.id} holds a secret, so it is not pushed."
        raise Declined("secret", f"{message} Give the task again, or push a corrected branch.")


def publish_by_hand(
    home: Home, store: Store, what: str, channel: str | None, base: str | None
) -> Pull:
    """Open or update the pull request for the goal named `what`, or else for that job."""
    with store.reading() as tx:
        goal = goals.lookup(tx, what)
    if goal:
        repo, proposal = repo_of(goal), goal_proposal(store, goal)
    else:
        repo, proposal = _job_proposal(home, store, what)
    config = load_user_config(home)
    settings = choose_channel(config, channel or forge_for(config, repo))[1]
    try:
        with closing(open_channel(settings)) as forge:
            if not isinstance(forge, Forge):
                raise Refused(f"`{channel}` is no forge. Name a channel of kind github or gitea.")
            return _publish(home, forge, origin_on(forge, settings, repo), proposal, base)
    except ChannelError as error:
        kind = SignoffError if isinstance(error, Refused) else Unavailable
        raise kind("forge", str(error)) from None


def _publish(
    home: Home, forge: Forge, origin: Origin, proposal: Proposal, base: str | None
) -> Pull:
    """A pull request that has ended is left as it is. Only newer work gets another."""
    pull = forge.find_pull(proposal.branch)
    if pull and pull.state != "open":
        if pull.head == proposal.commit or origin.repo.is_ancestor(proposal.commit, pull.head):
            return pull
        pull = None
    base = pull.base if pull else base or _target_on(origin, proposal) or forge.default_branch()
    verdict = last_verdict(proposal, base, origin.target(base))
    push(home, origin, proposal)
    post_status(forge, verdict)
    if pull:
        write_part(home, forge, pull.number, verdict, proposal, "")
        forge.set_draft(pull, not verdict.is_accepted)
    number = (pull or open_pull_for(home, forge, proposal, verdict)).number
    return replace(forge.pull(number), head=proposal.commit)


def last_verdict(proposal: Proposal, base: str, target: str) -> PullVerdict:
    """What is known of the work. It passes only if it was judged on the target as origin has it."""
    goal = proposal.goal
    judged_on = proposal.rounds[-1].base if not goal else goal.checked_on or target
    verdict = proposal.verdict_on(proposal.commit, base, judged_on)
    if goal and goal.checked != proposal.commit:
        waits = "Its newest commits have not been through the check."
    elif not verdict or (goal and not goal.is_proven):
        waits = "Its target has moved on, and the two have not been judged together."
    elif judged_on != target:
        return replace(verdict, waits=f"It has not been judged on {target[:12]}, its target's tip.")
    else:
        return verdict
    return PullVerdict(proposal.commit, base, target, waits=waits)


def _target_on(origin: Origin, proposal: Proposal) -> str | None:
    """The goal's target, if origin has a branch of that name."""
    name = proposal.goal.target_name.removeprefix("origin/") if proposal.goal else None
    return name if name and origin.refs(f"refs/heads/{name}") else None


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
        proposal = job_proposal(tx, row)
    site = choose_site(spec_of(row))
    spec = site.with_repo_here(home, spec_of(row), Path.cwd())
    site.fetch_commit(spec, proposal.commit)
    return spec.repo, proposal


def _could_be(url: str, forge: ChannelConfig) -> bool:
    """Whether the URL could be the forge's repository. A local path could mirror any."""
    ending = rf"(?i)[:/]{re.escape(forge.repo or '')}(\.git)?/?$"
    return Path(url).is_absolute() or bool(re.search(ending, url))


def _host(url: str) -> str:
    parts = urlsplit(without_login(url))
    return f"{parts.scheme}://{parts.netloc}".lower()
