"""Giving a part of a job to the `fallback` of an agent that is at its vendor's usage limit."""

from collections.abc import Collection, Iterator
from typing import get_args

from msgspec.structs import replace

from signoff.admission.intake import intake_for, intake_while_running
from signoff.admission.pauses import is_limited, require_unlimited, require_unpaused
from signoff.agents.budget import budget_for
from signoff.agents.drivers import choose_agent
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
            if part == "author" and round_number == 1 and not is_admitted:
                new = _as_if_first_choice(config, new)
            intake = intake_while_running() if is_admitted else intake_for(new)
            if part == "author":
                new = _fitted(new, intake.context_window(config, new))
            _require_unpaused(store, config, new, part)
            intake.require_startable(home, config, new)
            return _warned(new, intake.price_warning(config, new))
        except SignoffError as error:
            problems.append(f"The fallback `{fallback}` cannot take over: {error.message}")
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
    return replace(spec, **own)


def _as_if_first_choice(config: UserConfig, spec: Spec) -> Spec:
    """A command has no examiner by default. But all attempts at a task must sit the same exam."""
    is_default = spec.examiner and spec.examiner.by_default
    is_attempt = not spec.publish
    if is_default and not is_attempt and spec.agent_in(config).kind == "command":
        return replace(spec, examiner=None)
    return spec


def _fitted(spec: Spec, window: int | None) -> Spec:
    spec = replace(spec, budget=budget_for(window, spec.report))
    room = spec.budget.brief_characters
    if room is not None and len(str(spec.brief)) > room:
        raise SignoffError("brief-too-large", "The brief is too large for its context window.")
    return spec


def _require_unpaused(store: Store, config: UserConfig, spec: Spec, part: Part) -> None:
    name, agent = choose_agent(config, spec.agent_for(part))
    with store.reading() as tx:
        require_unpaused(tx, name, agent)


def _warned(spec: Spec, warning: str | None) -> Spec:
    if not warning or warning in spec.warnings:
        return spec
    return replace(spec, warnings=(*spec.warnings, warning))


def _refuse(store: Store, name: str, why: str) -> None:
    try:
        with store.reading() as tx:
            require_unlimited(tx, name)
    except Unavailable as error:
        raise Unavailable(error.code, f"{error.message} {why}") from None
