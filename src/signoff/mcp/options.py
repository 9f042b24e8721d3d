"""A job's options as a coordinator gives them.

A coordinator is an agent too. It may add to the user's checks and lower a spending limit, but it
may not replace a check, raise a limit or choose the sandbox.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from signoff.admission.options import OPTIONS, Option, Place, offered
from signoff.admission.request import require_offered, without_blanks
from signoff.api import Signoff
from signoff.config.durations import format_duration, parse_duration
from signoff.jobs.spec import AgentMode, Spec
from signoff.mcp.tools import attached

F = TypeVar("F", bound=Callable[..., Any])


class Coordinator(Signoff):
    """Every job that it starts, a batch's members included, is held to a coordinator's rights."""

    def _plan(self, given: dict[str, Any], mode: AgentMode = "implement") -> Spec:
        options = dict(given)
        task = options.pop("task")
        return super()._plan({"task": task, **restricted(options), **attached}, mode)

    def _plan_check(self, task: str, head: str | None, options: Mapping[str, Any]) -> Spec:
        return super()._plan_check(task, head, restricted(options))


def restricted(options: Mapping[str, Any]) -> dict[str, Any]:
    """A coordinator's options, under the keys of the request that cannot loosen anything."""
    require_offered(options, Place.MCP, "a job that is started over MCP")
    given = without_blanks(options)
    return {OPTIONS[name].mcp_key or name: value for name, value in given.items()}


def parsed(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The options that a tool was really given, with durations in seconds."""
    return {
        name: parse_duration(value) if OPTIONS[name].is_duration else value
        for name, value in without_blanks(arguments).items()
    }


def takes_options(place: Place, *, described: bool = False) -> Callable[[F], F]:
    """Show a tool's `**options` to clients as one parameter for each option of `place`.

    Clients pay for the tool list in every conversation, so only one tool describes the options.
    """

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        added = [
            _parameter(name, option, described)
            for name, option in offered(place | Place.MCP).items()
        ]
        function.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        return function

    return decorate


def _parameter(name: str, option: Option, described: bool) -> inspect.Parameter:
    """A parameter whose default is blank, so that a goal's own value can apply."""
    kind: Any
    blank: object
    if option.is_list:
        kind, blank = list[str], []
    elif option.is_duration or option.plain_type is str:
        kind, blank = str, ""  # not `str | None`, or the SDK would parse text that looks like JSON
    else:
        kind, blank = option.plain_type | SkipJsonSchema[None], None  # type: ignore[misc]
    field = Field(description=_description(option) if described else None)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=blank, annotation=Annotated[kind, field]
    )


def _description(option: Option) -> str:
    text = option.mcp_help or option.help
    if option.is_duration and option.default:
        return f"{text} By default, {format_duration(option.default)}."
    return text
