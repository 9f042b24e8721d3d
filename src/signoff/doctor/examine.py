"""`signoff doctor`: checking everything that a job needs.

One fault does not stop the other checks.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from signoff.admission.launch import fleet_launcher
from signoff.agents.drivers import choose_agent
from signoff.channels.choose import known_channels
from signoff.config.home import Home
from signoff.config.project import ProjectConfig
from signoff.config.user import UserConfig, load_user_config
from signoff.doctor.agents import look_at_agents, look_at_model
from signoff.doctor.assessors import look_at_assessor
from signoff.doctor.channels import look_at_channel
from signoff.doctor.findings import Diagnosis, Level, Tell, caught
from signoff.doctor.hosts import look_at_hosts
from signoff.doctor.relay import try_relay
from signoff.doctor.trial import try_checks
from signoff.errors import SignoffError
from signoff.files import size_of
from signoff.git.repo import Repo, find_repo
from signoff.git.run import Git
from signoff.git.vault import Vault
from signoff.jobs.record import spec_of
from signoff.sandbox import apparmor, bubblewrap
from signoff.sandbox.choose import choose_sandbox
from signoff.sandbox.toolchain import configured_mounts
from signoff.store import fleet
from signoff.store.jobs import newest
from signoff.store.owner import choose_store, open_store
from signoff.workspace import settings
from signoff.workspace.consent import consent_for

OLDEST_GIT = (2, 38)
LOW_MB, TOO_LOW_MB = 2000, 200
RECENT_JOBS = 50


def examine(home: Home, folder: Path, tell: Tell, *, send: bool = False) -> list[Diagnosis]:
    found = [*caught("git", _git()), *caught("disk", _disk(home)), *caught("store", _store(home))]
    usable = all(each.status != "fault" for each in found)
    try:
        repo = find_repo(folder)
    except SignoffError as error:
        repo = None
        found.append(Diagnosis("check", "warning", f"It was not tried: {error.message}"))
    validity = next(caught("config", _config(home)))
    found.append(validity)
    if validity.status == "fault":
        return [*found, *caught("sandbox", look_at_sandbox(UserConfig()))]
    config = load_user_config(home)
    found += caught("sandbox", look_at_sandbox(config))
    isolated = found[-1].status != "fault"
    agents = list(look_at_agents(home, config))
    found += agents
    ready = [each.subject.removeprefix("agent ") for each in agents if each.status == "ok"]
    if usable and isolated:
        found += caught("relay", try_relay(home, config, ready))
    has_fleet = bool(config.fleet.temporal)
    if usable:
        found += caught("models", _models(home, config, repo, ready))
        for part in ("examiner", "reviewer"):
            found += caught(part, look_at_assessor(home, config, repo, part, has_fleet=has_fleet))
    if has_fleet and usable:
        found += caught("fleet", _fleet(home))
    for name in known_channels(config):
        found += caught(
            f"channel {name}", look_at_channel(home, config, name, send=send and usable)
        )
    if repo:
        trial = (
            try_checks(home, repo, folder, tell) if usable and isolated else _untried(home, repo)
        )
        found += caught("check", trial)
        found += caught("hosts", _hosts(home, config, repo))
    return found


def look_at_sandbox(config: UserConfig) -> Iterator[Diagnosis]:
    configured_mounts(config.mounts)
    name = choose_sandbox(config.sandbox, config.container).name
    if name == "none":
        message = 'Agents run with all of your rights. Take `sandbox = "none"` out of your config.'
        yield Diagnosis("sandbox", "warning", message)
        return
    fix = apparmor.advice(bubblewrap.fault()) if config.sandbox == "auto" else None
    if fix:
        yield Diagnosis("sandbox", "warning", f"{name} works, but is slower to start. {fix}")
    else:
        yield Diagnosis("sandbox", "ok", f"{name} works.")


def _git() -> Iterator[Diagnosis]:
    version = Git(Path("/")).text("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise SignoffError("no-git", f"{version} is too old. Install 2.38 or later.")
    yield Diagnosis("git", "ok", f"{version}.")


def _disk(home: Home) -> Iterator[Diagnosis]:
    home.create()
    free = shutil.disk_usage(home.state).free // 2**20
    used = size_of(home.state) / 2**20
    message = f"{home.state} takes {used:,.1f} MB, and {free:,} MB are free."
    if free >= LOW_MB:
        yield Diagnosis("disk", "ok", message)
    else:
        fix = "Free some space, or set SIGNOFF_HOME to a larger disk."
        yield Diagnosis("disk", "fault" if free < TOO_LOW_MB else "warning", f"{message} {fix}")


def _store(home: Home) -> Iterator[Diagnosis]:
    store, choice = choose_store(home)
    with store, store.transaction() as tx:
        if choice.backend == "sqlite" and tx.row("PRAGMA quick_check(1)") != {"quick_check": "ok"}:
            fix = "Restore a backup, or move it away to start afresh."
            raise SignoffError("store-unavailable", f"{choice.location} is damaged. {fix}")
    level: Level = "warning" if choice.warning else "ok"
    yield Diagnosis("store", level, choice.warning or f"{choice.location} is sound.")


def _fleet(home: Home) -> Iterator[Diagnosis]:
    with open_store(home) as store:
        fleet_launcher(home, store)
        with store.reading() as tx:
            count = sum(worker.state == "working" for worker in fleet.workers(tx))
    fix = "" if count else " Run `signoff worker` somewhere."
    yield Diagnosis(
        "fleet", "ok" if count else "warning", f"Temporal answers. Workers: {count}.{fix}"
    )


def _config(home: Home) -> Iterator[Diagnosis]:
    load_user_config(home)
    state = "is valid" if home.config.exists() else "is absent, so the defaults apply"
    yield Diagnosis("config", "ok", f"{home.config} {state}.")


def _models(
    home: Home, config: UserConfig, repo: Repo | None, ready: list[str]
) -> Iterator[Diagnosis]:
    with open_store(home) as store:
        with store.reading() as tx:
            rows = newest(tx, repo.id, checks=False, limit=RECENT_JOBS) if repo else []
        for name in ready:
            _, agent = choose_agent(config, name)
            if agent.kind == "command":
                continue
            yield from caught(f"model of {name}", look_at_model(store, name, agent))
            # A model that a recent job chose with `--model` may have been refused too. Clear those
            # refusals as well, but report nothing about them.
            specs = [spec for spec in map(spec_of, rows) if spec.agent == name]
            others = {(spec.model, spec.reasoning): spec.agent_in(config) for spec in specs}
            with suppress(SignoffError):
                for other in (each for key, each in others.items() if any(key)):
                    list(look_at_model(store, name, other))


def _hosts(home: Home, config: UserConfig, repo: Repo) -> Iterator[Diagnosis]:
    consent = consent_for(config, repo.root)
    if consent.hosts:
        yield from look_at_hosts(consent, _project(home, repo).setup)


def _project(home: Home, repo: Repo) -> ProjectConfig:
    shared = settings.in_checkout(repo, Vault(home.repo(repo.id)))
    return settings.project_config(shared, settings.local_file(repo))


def _untried(home: Home, repo: Repo) -> Iterator[Diagnosis]:
    """Validate signoff.toml, when other faults keep its check from being run."""
    _project(home, repo)
    yield Diagnosis("check", "warning", "It was not tried. Fix the faults above first.")
