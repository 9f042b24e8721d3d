"""What a job needs from this machine and from the user's config."""

import glob
import shutil
from pathlib import Path

from signoff.admission.roles import require_model
from signoff.agents.drivers import is_priced as is_priced
from signoff.agents.drivers import require_ready, upstream_of
from signoff.agents.login import require_login
from signoff.agents.sharing import require_shareable
from signoff.agents.variables import passed_variables
from signoff.config.home import Home
from signoff.config.project import Check
from signoff.config.user import AgentConfig, UserConfig
from signoff.errors import SignoffError
from signoff.git.repo import Repo
from signoff.jobs.spec import Spec
from signoff.sandbox.choose import choose_sandbox
from signoff.sandbox.toolchain import configured_mounts
from signoff.workspace.consent import consent_for, require_consent, require_loopback

GIVE_PRICES = (
    "Give it a `model` and `prices` in your config.toml, or for a new model upgrade the package "
    "genai-prices."
)
Agents = list[tuple[str, AgentConfig]]  # by name, the author first


def require_outside(home: Home, repo: Repo) -> None:
    if repo.sees(home.repo(repo.id)):
        raise SignoffError(
            "home-in-repository",
            f"Signoff's own folder, {home.state}, would be part of every change here. "
            "Set SIGNOFF_HOME to a folder outside the repository, or have git ignore that one.",
        )


def require_startable(home: Home, config: UserConfig, spec: Spec) -> None:
    """Raise if this machine cannot run the job. Each round asks, as the machine may change."""
    configured_mounts(config.mounts)
    in_image = choose_sandbox(spec.sandbox, config.container).image_env
    root = spec.repo.root
    require_allowed_checks(config, spec, list(spec.checks.values()))
    agents = spec.configs_in(config)
    for name, agent in agents:
        _require_allowed(spec, name, agent)
        _require_usable(home, name, agent, root, in_image=bool(in_image))
        passed_variables(config, name)
        require_shareable(home, agent.share)
    require_prices(spec, agents)
    if spec.agent:
        _require_held(spec.limit_in(config), agents)
        spec.repo.require_room(spec.head)


def require_allowed_checks(config: UserConfig, spec: Spec, checks: list[Check]) -> None:
    root = spec.repo.root
    consent = consent_for(config, root)
    require_consent(consent, root, checks)
    if spec.sandbox == "srt":
        require_loopback(choose_sandbox(spec.sandbox), consent, root, checks)


def _require_usable(
    home: Home, name: str, agent: AgentConfig, root: Path, *, in_image: bool
) -> None:
    require_login(home, name, agent)
    require_model(name, agent)
    try:
        require_ready(agent)
    except SignoffError as error:
        if not (in_image and error.code == "no-agent"):  # the image has the program
            raise
    configured_mounts(agent.mounts)
    if agent.kind == "command" and not in_image:
        _require_program(agent.command[0], root)


def _require_allowed(spec: Spec, name: str, agent: AgentConfig) -> None:
    if agent.owner and (spec.on_behalf_of or "").casefold() != agent.owner.casefold():
        raise SignoffError(
            "not-owner",
            f"The agent `{name}` works only for {agent.owner}. If this job is theirs, say so "
            "with `--on-behalf-of`; otherwise choose another agent.",
        )
    is_set = name == spec.agent and (spec.model or spec.reasoning or agent.max_usd is not None)
    if agent.kind == "command" and is_set:
        raise SignoffError(
            "usage",
            f"`{name}` is a command, so Signoff cannot set its model, reasoning or spending "
            "limit. Leave those out, or choose another agent.",
        )


def _require_held(limit: float | None, agents: Agents) -> None:
    """The author's spending limit is the whole job's, so it must hold all of its agents."""
    for name in _unpriced(agents) if limit is not None else []:
        message = f"The job's spending limit cannot hold `{name}`, whose cost is not known."
        raise SignoffError("no-prices", f"{message} {GIVE_PRICES}")


def _require_program(name: str, root: Path) -> None:
    in_checkout = "/" in name and (root / name).is_relative_to(root)
    if not (in_checkout or shutil.which(name) or any(root.glob(f"*/bin/{glob.escape(name)}"))):
        message = f"The agent's program `{name}` was not found. Fix `command` in your config.toml."
        raise SignoffError("no-agent", message)


def require_prices(spec: Spec, agents: Agents) -> str | None:
    """Return a warning if a goal's dollar limit cannot hold an agent whose prices are unknown.

    Raise instead if the user chose that limit, and did not just get the default.
    """
    unpriced = _unpriced(agents) if spec.goal else []
    if not unpriced:
        return None
    message = (
        f"The dollar limit of the goal `{spec.goal}` cannot hold `{unpriced[0]}`, whose cost is "
        f"not known. {GIVE_PRICES}"
    )
    if spec.needs_prices:
        raise SignoffError("no-prices", message)
    return message


def _unpriced(agents: Agents) -> list[str]:
    return [name for name, agent in agents if not is_priced(agent) and _has_a_bill(agent)]


def _has_a_bill(agent: AgentConfig) -> bool:
    try:
        return agent.kind != "command" and upstream_of(agent).price_list.takes_key
    except SignoffError:  # its program is not here, so it must be in a container's image
        return bool(agent.api_key_env)
