"""Giving a part of a job to the `fallback` of an agent that is at its vendor's usage limit."""

from collections.abc import Collection, Iterator
from typing import get_args

from msgspec.structs import replace

from signoff.admission.intake import intake_for
from signoff.admission.pauses import is_limited, require_unlimited, require_unpaused
from signoff.admission.preflight import require_startable
from signoff.agents.budget import budget_for
from signoff.agents.drivers import choose_agent, context_window
from signoff.config.home import Home
from signoff.config.user import UserConfig
from signoff.errors import SignoffError, Unavailable
from signoff.jobs.spec import Handover, Part, Spec
from signoff.store.db import Store


class NoFallback(Exception):
    """No fallback can take over. Its text has a sentence on each that was tried, if any was."""


def with_fallbacks(
    home: Home, store: Store, config: UserConfig, spec: Spec, round_number: int
) -> Spec:
    """The spec of a job that is being admitted, with a fallback for each paused agent."""
    for part in get_args(Part):
        name = spec.agent_for(part)
        if not (name and _next_after(config, name)):
            continue
        with store.reading() as tx:
            if not is_limited(tx, name):
                continue
        try:
            spec = handed_over(home, store, config, spec, part, round_number, is_admitted=False)
        except NoFallback as why:
            _refuse(store, name, str(why))
    return spec


def handed_over(
    home: Home,
    store: Store,
    config: UserConfig,
    spec: Spec,
    part: Part,
    round_number: int,
    *,
    is_admitted: bool,
    passed_over: Collection[str] = (),
) -> Spec:
    """The spec with the part given to the first agent in the chain of fallbacks that can take it.

    Each must pass all that it would have had to pass as the job's first choice.
    """
    name = str(spec.agent_for(part))
    problems = []
    for fallback in _candidates(config, spec, part):
        if fallback in passed_over:
            continue
        try:
            new = _with_agent(config, spec, Handover(part, name, fallback, round_number))
            if round_number == 1 and not is_admitted:
                new = intake_for(new).settle_examiner(config, new)
            _require_able(home, store, config, new, part, is_admitted=is_admitted)
        except SignoffError as error:
            problems.append(f"The fallback `{fallback}` cannot take over: {error.message}")
        else:
            return new
    raise NoFallback(" ".join(problems))


def _candidates(config: UserConfig, spec: Spec, part: Part) -> list[str]:
    """An examiner that nobody named follows the author, if that has moved down the same chain."""
    chain = _chain(config, str(spec.agent_for(part)))
    follows = part == "examiner" and spec.examiner and spec.examiner.by_default
    return sorted(chain, key=lambda name: not (follows and name == spec.agent))


def _chain(config: UserConfig, name: str) -> Iterator[str]:
    """The agent's fallback, then that one's, and so on, until one would come a second time."""
    seen = {name}
    fallback = _next_after(config, name)
    while fallback and fallback not in seen:
        yield fallback
        seen.add(fallback)
        fallback = _next_after(config, fallback)


def _next_after(config: UserConfig, name: str) -> str | None:
    return config.agents[name].fallback if name in config.agents else None


def _with_agent(config: UserConfig, spec: Spec, handover: Handover) -> Spec:
    """The job's model and reasoning were chosen for another agent, so the fallback has its own."""
    spec = replace(spec, handovers=(*spec.handovers, handover))
    own = {"agent": handover.fallback, "model": None, "reasoning": None}
    if handover.part != "author":
        assessor = replace(getattr(spec, handover.part), **own)
        if assessor.by_default and assessor.config_in(config).kind == "command":
            raise SignoffError("usage", "A command is an examiner only if it is named as one.")
        return replace(spec, **{handover.part: assessor})
    spec = replace(spec, **own)
    spec = replace(spec, budget=budget_for(context_window(spec.agent_in(config)), spec.report))
    room = spec.budget.brief_characters
    if room is not None and len(str(spec.brief)) > room:
        raise SignoffError("brief-too-large", "The brief is too large for its context window.")
    return spec


def _require_able(
    home: Home, store: Store, config: UserConfig, spec: Spec, part: Part, *, is_admitted: bool
) -> None:
    name, agent = choose_agent(config, spec.agent_for(part))
    with store.reading() as tx:
        require_unpaused(tx, name, agent)
    if is_admitted:  # this is the machine that runs it, even in a fleet
        require_startable(home, config, spec)
    else:
        intake_for(spec).require_startable(home, config, spec)


def _refuse(store: Store, name: str, why: str) -> None:
    try:
        with store.reading() as tx:
            require_unlimited(tx, name)
    except Unavailable as error:
        raise Unavailable(error.code, f"{error.message} {why}") from None
