"""Which agents this machine has, and whether each could start and reach its model."""

import os
import shutil
from collections.abc import Iterator

from msgspec.structs import replace

from signoff.admission.pauses import model_scope
from signoff.agents import drivers
from signoff.agents.login import VENDORS, require_login
from signoff.agents.presets.codex import CODEX
from signoff.agents.server import list_models
from signoff.agents.sharing import shared_files
from signoff.agents.variables import passed_variables
from signoff.config.home import Home
from signoff.config.toml import suggest
from signoff.config.user import AgentConfig, UserConfig
from signoff.doctor.findings import Diagnosis, caught
from signoff.errors import SignoffError
from signoff.relay.choice import is_alias
from signoff.sandbox.choose import choose_sandbox
from signoff.sandbox.toolchain import configured_mounts
from signoff.store import pauses
from signoff.store.db import Store


def look_at_agents(home: Home, config: UserConfig) -> Iterator[Diagnosis]:
    """Check that each agent could start.

    A problem with an agent that is installed but not configured is only a warning. Having no usable
    agent at all is a fault.
    """
    chosen = dict.fromkeys(filter(None, [config.default_agent, *config.agents]))
    installed = drivers.installed()
    found = []
    for name in dict.fromkeys([*chosen, *installed]):
        for each in caught(f"agent {name}", look_at_agent(home, config, name)):
            optional = each.status == "fault" and name not in chosen
            found.append(replace(each, status="warning") if optional else each)
    yield from found
    for kind, preset in drivers.PRESETS.items():
        if kind not in (*chosen, *installed) and shutil.which(kind):
            message = f"`{kind}` is installed without its adapter. Run `{preset.install}`."
            yield Diagnosis(f"agent {kind}", "warning", message)
    if not chosen and not any(each.status == "ok" for each in found):
        fix = f"Install one (`{CODEX.install}`), or describe yours in {home.config}."
        yield Diagnosis("agents", "fault", f"No agent is ready. {'See above.' if found else fix}")


def look_at_agent(home: Home, config: UserConfig, name: str) -> Iterator[Diagnosis]:
    agent = drivers.choose_agent(config, name)[1]
    configured_mounts(agent.mounts)
    require_login(home, name, agent)
    passed_variables(config, name)
    left_out = shared_files(home, agent.share).left_out
    try:
        _require_program(agent)
    except SignoffError as error:
        if error.code == "no-key" and name in VENDORS and name not in config.agents:
            message = f"{error.message} For a subscription, run `signoff login {name}`."
            raise SignoffError(error.code, message) from None
        if error.code != "no-agent" or not (config.container.image and _in_image(config)):
            raise
        yield Diagnosis(f"agent {name}", "ok", "Its program is left to the container's image.")
    else:
        yield Diagnosis(f"agent {name}", "ok", f"It can start, as kind `{agent.kind}`.")
    unset = [variable for variable in agent.env if variable not in os.environ]
    if unset:
        message = f"It will not get {', '.join(unset)}. Export that, or take it out of its `env`."
        yield Diagnosis(f"env of {name}", "warning", message)
    for remark in left_out:
        yield Diagnosis(f"share of {name}", "warning", remark)


def _in_image(config: UserConfig) -> bool:
    return bool(choose_sandbox(config.sandbox, config.container).image_env)


def _require_program(agent: AgentConfig) -> None:
    drivers.require_ready(agent)
    program = agent.command[0] if agent.kind == "command" else ""
    in_checkout = "/" in program and not program.startswith("/")
    if program and not in_checkout and not shutil.which(program):
        raise SignoffError("no-agent", f"`{program}` was not found. Fix the agent's `command`.")


def look_at_model(store: Store, name: str, agent: AgentConfig) -> Iterator[Diagnosis]:
    """Check that the agent's server lists its model.

    Only a server that the user named is asked, and asking costs nothing. Unless the model is
    missing, this also clears an earlier refusal of it, so that jobs can try it again.
    """
    subject = f"model of {name}"
    model = agent.model and agent.model.removesuffix("[1m]")
    served = list_models(drivers.upstream_of(agent)) if agent.base_url else None
    with store.transaction() as tx:
        limit = pauses.find(tx, f"agent:{name}")
        refused = pauses.find(tx, model_scope(agent))
        missing = model and served is not None and not (is_alias(model) or served.has(model))
        if not missing:
            pauses.lift(tx, model_scope(agent))
    if served is None:
        lifted = "Its refusal is lifted, and the" if refused else "The"
        yield Diagnosis(
            subject, "ok", f"It cannot be probed for free. {lifted} next job will try it."
        )
    elif missing:
        fix = suggest(str(model), served.names[:50]) or "Load it there, or correct `model`."
        # A gateway may also know a model by a name that it does not list.
        sure = refused or agent.kind == "builtin"
        message = f"{agent.base_url} does not list `{model}`. {fix}"
        yield Diagnosis(subject, "fault" if sure else "warning", message)
    else:
        yield Diagnosis(subject, "ok", f"{agent.base_url} serves {model or 'its own model'}.")
    if served and served.runs_models and drivers.is_priced(agent) and not agent.prices:
        message = (
            f"{agent.base_url} runs its own models, but takes a key, so a model that is named like "
            "a vendor's is counted at the vendor's price. Give it `prices` of 0, or rename it."
        )
        yield Diagnosis(f"price of {name}", "warning", message)
    if limit:
        yield Diagnosis(f"limit of {name}", "warning", f"It is paused for now: {limit.cause}")
