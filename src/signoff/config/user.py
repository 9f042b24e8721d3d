"""The user's config.toml: the only place that may choose what runs on the host."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from signoff.config import toml
from signoff.config.channels import ChannelConfig
from signoff.config.credentials import check_headers, check_variable_names
from signoff.config.durations import Seconds
from signoff.config.home import Home
from signoff.config.hosts import parse_hosts
from signoff.config.toml import FullPaths
from signoff.config.watch import WatchConfig
from signoff.words import DAY

AgentKind = Literal[
    "claude", "codex", "gemini", "opencode", "openclaw", "acp", "builtin", "command"
]
PRESET_KINDS = ("claude", "codex", "gemini", "opencode", "openclaw")  # these need no config
SandboxKind = Literal["auto", "bubblewrap", "container", "srt", "none"]
Count = Annotated[int, Meta(ge=1, le=10**9)]
Dollars = Annotated[float, Meta(ge=0, le=10**9)]


class Price(Struct, frozen=True):
    """Dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cached: Dollars | None = None  # for input that is read from a cache; by default, `input`


class AgentConfig(Struct, frozen=True):
    kind: AgentKind
    command: tuple[str, ...] = ()
    mounts: FullPaths = ()
    model: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    max_concurrent: Count | None = None
    owner: str | None = None
    context_window: Count | None = None
    models: tuple[str, ...] = ()  # other models that a caller may choose
    reasoning: str | None = None
    subscription: bool = False
    prices: dict[str, Price] = {}  # by model
    max_usd: Dollars | None = None  # for one job
    idle_timeout: Seconds = 600.0
    repair_rounds: Annotated[int, Meta(ge=0, le=10)] = 1
    headers: dict[str, str] = {}  # the relay adds them to each request
    env: tuple[str, ...] = ()  # the names of the user's variables that it gets
    share: tuple[str, ...] = ()  # the user's skills, commands and instruction files that it gets
    fallback: str | None = None  # the agent that takes its jobs at a vendor's usage limit

    def __post_init__(self) -> None:
        if self.kind in ("command", "acp") and not self.command:
            raise ValueError(f'kind "{self.kind}" needs a `command`, like ["sh", "/opt/a/go.sh"]')
        if self.kind == "command" and self.headers:
            raise ValueError('kind "command" has no relay to add `headers`, so leave them out')
        check_headers(self.headers)
        check_variable_names(self.env)


class MachineLimits(Struct, frozen=True):
    max_jobs: Count = 4
    max_answers: Count = 8  # answers to chat at once, counted apart from jobs
    max_checks: Count = 4
    warm_work: Annotated[int, Meta(ge=0)] = 6
    warm_replies: Annotated[int, Meta(ge=0)] = 8
    min_free_memory_mb: Annotated[int, Meta(ge=0)] = 256
    # By default, this depends on the size of the disk.
    min_free_disk_mb: Annotated[int, Meta(ge=0)] | None = None
    max_memory_mb: Count = 8192
    max_processes: Count = 1024
    max_output_mb: Count = 100


class ContainerConfig(Struct, frozen=True):
    engine: str | None = None  # by default podman, or else docker
    image: str | None = None  # by default the host's own programs
    args: tuple[str, ...] = ()  # for the engine's `run`


class Consent(Struct, frozen=True):
    """What one repository may have from outside its sandbox."""

    # Whether `setup` has network: "own" only with the user's own manifests, and "any" also with
    # those that a job has edited.
    network: Literal["never", "own", "any"] = "never"
    env: tuple[str, ...] = ()  # variables for a `setup` that has network
    files: tuple[str, ...] = ()  # ignored files that the sandbox is shown
    services: tuple[str, ...] = ()  # host:port
    hosts: tuple[str, ...] = ()  # all that `setup` and a job's author reach, whatever `network` is
    loopback: bool = False  # under srt on a Mac, whose loopback has the user's own servers too

    def __post_init__(self) -> None:
        parse_hosts(self.hosts)
        for path in self.files:
            if {"", ".", "..", ".git"} & set(path.removesuffix("/").split("/")):
                raise ValueError(f'write {path!r} as a path in the repository, like ".env.test"')


class Role(Struct, frozen=True):
    description: str = ""
    phase: Literal["implement", "scout", "split", "review", "coordinate"] = "implement"
    agent: str | None = None
    model: str | None = None


class GoalDefaults(Struct, frozen=True):
    """What a new goal starts with. None stands for Signoff's own default."""

    max_jobs: Annotated[int, Meta(ge=0, le=10**9)] | None = None
    max_usd: Dollars | None = None
    max_hours: Annotated[float, Meta(ge=0, le=10**9)] | None = None
    turns: Count | None = None
    window: Seconds = DAY
    stall_after: Count | None = None


class StoreConfig(Struct, frozen=True):
    url: str = "sqlite"


class FleetConfig(Struct, frozen=True):
    temporal: str | None = None  # host:port
    repos: tuple[str, ...] = ()
    namespace: str = "default"
    tls: bool = False
    tls_ca: str | None = None  # these three are files
    tls_cert: str | None = None
    tls_key: str | None = None
    api_key_env: str | None = None

    def __post_init__(self) -> None:
        if self.repos and not self.temporal:
            raise ValueError('it needs `temporal`, like "127.0.0.1:7233"')


class UserConfig(Struct, frozen=True):
    default_agent: str | None = None
    examiner: str | None = None  # an agent, a role or "none"; by default the author's agent
    reviewer: str | None = None
    default_channel: str | None = None
    sandbox: SandboxKind = "auto"
    mounts: FullPaths = ()
    container: ContainerConfig = ContainerConfig()
    repos: dict[str, Consent] = {}  # by path
    limits: MachineLimits = MachineLimits()
    goals: GoalDefaults = GoalDefaults()
    agents: dict[str, AgentConfig] = {}
    roles: dict[str, Role] = {}
    channels: dict[str, ChannelConfig] = {}
    watch: dict[str, WatchConfig] = {}
    # Left unchecked here, so that a mistake in it only warns. `load_store_url` checks it.
    store: object = None
    fleet: FleetConfig = FleetConfig()

    def __post_init__(self) -> None:
        for name, agent in self.agents.items():
            others = {*self.agents, *PRESET_KINDS} - {name}
            if agent.fallback is not None and agent.fallback not in others:
                problem = f"must name another agent. {toml.suggest(agent.fallback, others)}"
                raise toml.BadValue(("agents", name, "fallback"), problem)


class _WithStore(UserConfig, frozen=True):
    store: StoreConfig = StoreConfig()


MISPLACED = dict.fromkeys(("checks", "setup"), "belongs in the repository's signoff.toml.")


def load_user_config(home: Home) -> UserConfig:
    return toml.load(UserConfig, [toml.read_source(home.config)], MISPLACED)


def load_store_url(home: Home) -> str:
    """`[store] url`, or an error that says what is wrong with the config."""
    return toml.load(_WithStore, [toml.read_source(home.config)], MISPLACED).store.url
