"""The options of a job, each declared once.

The command line, batch files, todos, goals, the MCP tools and `signoff.api` are all built from
`Options`. To add an option, declare it there and read it from the request. If it is needed after
admission, give `Spec` a field of the same name, and the planner fills that in.
"""

from collections.abc import Sequence
from enum import Flag, auto
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypedDict, Union, get_args, get_origin, get_type_hints

from msgspec import Meta, Struct
from msgspec.structs import replace

from signoff.agents.budget import ReportLength
from signoff.config.durations import LONGEST
from signoff.config.project import Expect
from signoff.config.user import Dollars, SandboxKind

MAX_TASK_BYTES = 1_000_000  # for a task and the text of its options together

Name = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\ud800-\udfff]{1,200}\Z")]
Pattern = Annotated[str, Meta(pattern=r"\S", max_length=1000)]  # a blank one would match all
Duration = Annotated[float, Meta(gt=0, le=LONGEST)]  # in seconds
Rounds = Annotated[int, Meta(ge=0, le=10)]


class Place(Flag):
    """Where an option is offered."""

    RUN = auto()  # `run`, and `batch` for all of its jobs
    SCOUT = auto()  # `scout` and `split`
    CHECK = auto()  # `check`
    MEMBER = auto()  # one job in a batch file
    TODO = auto()  # one todo, over its goal's options
    GOAL = auto()  # a goal, for all of its jobs
    MCP = auto()  # a coordinating agent may give it too, in the places above


AUTHOR = Place.RUN | Place.MEMBER | Place.TODO  # any one job in which an agent changes code
AGENT = AUTHOR | Place.SCOUT  # any one job that has an agent
START = Place.RUN | Place.SCOUT  # not for a member or a todo, whose batch or goal decides


class Option(Struct, frozen=True):
    """All that the faces need to know to offer an option."""

    help: str
    places: Place
    metavar: str | None = None  # what `--help` calls the value; TEXT is prose, as the task is
    default: Any = None
    # A coordinator may tighten the user's terms and never loosen them. Where an option could do
    # either, the coordinator's value goes to this other key of the request, with its own help.
    mcp_key: str | None = None
    mcp_help: str | None = None
    type: Any = None  # filled in from the declaration, without its `| None`

    @property
    def plain_type(self) -> Any:
        """The type without its constraints: `float` for `Dollars`."""
        return get_args(self.type)[0] if get_origin(self.type) is Annotated else self.type

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.type) if get_origin(self.type) is Literal else ()

    @property
    def is_list(self) -> bool:
        return get_origin(self.type) is Sequence

    @property
    def is_duration(self) -> bool:
        """Whether people write it like `10m`. Programs give seconds."""
        return bool(self.type == Duration)


class Options(TypedDict, total=False):
    """Each means what the command line's option of that name does. Times are in seconds."""

    agent: Annotated[
        str | None,
        Option("One from your config.toml.", AGENT | Place.GOAL | Place.MCP, "NAME"),
    ]
    role: Annotated[
        str | None,
        Option("Names an agent and a model.", AGENT | Place.GOAL | Place.MCP, "NAME"),
    ]
    model: Annotated[
        Name | None,
        Option("Replaces the agent's model.", AGENT | Place.GOAL | Place.MCP, "NAME"),
    ]
    reasoning: Annotated[
        Name | None,
        Option("Its effort, such as low or high.", AGENT | Place.GOAL | Place.MCP, "LEVEL"),
    ]
    on_behalf_of: Annotated[
        Name | None,
        Option("For an agent that has an owner.", AGENT | Place.GOAL | Place.MCP, "NAME"),
    ]
    max_usd: Annotated[
        Dollars | None,
        Option(
            "The most that the job may spend.",
            AGENT | Place.MCP,
            "X",
            mcp_key="usd_ceiling",
            mcp_help="Can only lower the spending limit.",
        ),
    ]
    evidence: Annotated[
        Sequence[str],
        Option("A known fact.", AGENT | Place.MCP, "TEXT", default=()),
    ]
    report: Annotated[ReportLength | None, Option("How much to say.", AGENT | Place.MCP)]
    base: Annotated[
        str,
        Option("The commit to start from.", START | Place.CHECK | Place.MCP, "REF", default="HEAD"),
    ]
    # Not for a member of a batch, because a union runs the work of all members in one sandbox.
    sandbox: Annotated[
        SandboxKind | None, Option("How to isolate it.", START | Place.CHECK | Place.TODO)
    ]
    include_dirty: Annotated[
        bool, Option("Start from uncommitted edits.", START | Place.MCP, default=False)
    ]
    goal: Annotated[
        Name | None, Option("Work on this goal's branch, within its budget.", START, "NAME")
    ]
    timeout: Annotated[
        Duration,
        Option(
            "An agent's time for one job.",
            AGENT | Place.GOAL | Place.MCP,
            default=30 * 60,
        ),
    ]
    test: Annotated[
        str | None,
        Option(
            "A shell command that runs the tests.",
            AUTHOR | Place.CHECK | Place.GOAL | Place.MCP,
            "COMMAND",
            mcp_key="extra_test",
            mcp_help="A command to run beside the checks.",
        ),
    ]
    check: Annotated[
        str | None,
        Option(
            "A check from signoff.toml.",
            AUTHOR | Place.CHECK | Place.GOAL | Place.MCP,
            "NAME",
            mcp_key="extra_check",
            mcp_help="A check to run as well.",
        ),
    ]
    expect: Annotated[
        Expect | None,
        Option("A change that no test can witness.", AUTHOR | Place.CHECK | Place.MCP),
    ]
    # Not for a coordinator: it lifts objections, and the earlier tests are the user's own word.
    may_change: Annotated[
        Sequence[Pattern],
        Option(
            "Tests that the task may change or remove, by id or file.",
            AUTHOR | Place.CHECK,
            "PATTERN",
            default=(),
        ),
    ]
    strict: Annotated[
        bool,
        Option(
            "Object to each changed line that no test notices when it is broken.",
            AUTHOR | Place.CHECK | Place.GOAL | Place.MCP,
            default=False,
            mcp_key="wanted_strict",
            mcp_help="Every line must be held.",
        ),
    ]
    accept: Annotated[
        Sequence[str],
        Option("What must hold at the end.", AUTHOR | Place.CHECK | Place.MCP, "TEXT", default=()),
    ]
    must: Annotated[
        Sequence[str],
        Option(
            "A shell command that must pass.",
            AUTHOR | Place.CHECK | Place.MCP,
            "COMMAND",
            default=(),
            mcp_key="extra_must",
        ),
    ]
    hidden: Annotated[
        str | None,
        Option(
            "Tests that the author never sees, laid over the repository's root.",
            AUTHOR | Place.CHECK,
            "DIR",
        ),
    ]
    examiner: Annotated[
        Name | None,
        Option(
            "An agent or role that writes tests from the task alone, or `none`.",
            AUTHOR | Place.CHECK | Place.GOAL | Place.MCP,
            "NAME",
            mcp_key="wanted_examiner",
            mcp_help="Who writes tests from the task alone.",
        ),
    ]
    reviewer: Annotated[
        Name | None,
        Option(
            "An agent or role that reads the work, or `none`.",
            AUTHOR | Place.CHECK | Place.GOAL | Place.MCP,
            "NAME",
            mcp_key="wanted_reviewer",
            mcp_help="Who reads the work.",
        ),
    ]
    subject: Annotated[str | None, Option("The commit's subject.", AUTHOR | Place.MCP, "TEXT")]
    repair_rounds: Annotated[
        Rounds | None, Option("More goes after a failure.", AUTHOR | Place.MCP, "N")
    ]


def _declared(annotation: Any) -> Option:
    """The `Option` in one annotation of `Options`, with its type filled in."""
    kind, *constraints, option = get_args(annotation)
    if constraints:  # Python flattens an `Annotated` that is directly inside another
        kind = Annotated[kind, *constraints]
    elif get_origin(kind) in (Union, UnionType):
        [kind] = [each for each in get_args(kind) if each is not NoneType]
    declared: Option = replace(option, type=kind)
    return declared


OPTIONS = {
    name: _declared(annotation)
    for name, annotation in get_type_hints(Options, include_extras=True).items()
}


def offered(place: Place) -> dict[str, Option]:
    """The options of a place, by name. `Place.TODO | Place.MCP` asks for those that are in both."""
    return {name: option for name, option in OPTIONS.items() if place in option.places}
