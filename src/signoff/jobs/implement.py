"""The agent's part of a round."""

from msgspec.structs import replace

from signoff.agents.base import Reply, Workplace
from signoff.agents.brief import GUIDE_FILES, Brief
from signoff.agents.drivers import choose_agent, start_agent
from signoff.files import temporary
from signoff.git.snapshot import ignore_rules
from signoff.jobs.bench import Bench
from signoff.jobs.record import result_of
from signoff.sandbox.toolchain import configured_mounts
from signoff.store import jobs


def work(bench: Bench, warnings: tuple[str, ...]) -> Reply:
    """Run the agent in the job's checkout. Its sandbox has ended when this returns."""
    bench.announce("prepare", "Preparing the checkout")
    with bench.store.transaction(write=False) as tx:
        rounds = jobs.rounds(tx, bench.lease.job)
    _prepare_checkout(bench, rounds)
    name, config = choose_agent(bench.config, bench.spec.agent)
    mounts = (*bench.box.mounts, *configured_mounts(config.mounts))
    brief = replace(_brief(bench, rounds), warnings=warnings)
    bench.announce("work", f"The agent {name} is working")
    with temporary(bench.folder.scratch) as scratch:
        box = replace(bench.box, scratch=scratch, mounts=mounts)
        with start_agent(config, Workplace(bench.sandbox, box, bench.log.write)) as agent:
            return agent.ask(str(brief), bench.spec.timeout)


def _prepare_checkout(bench: Bench, rounds: list[jobs.RoundRow]) -> None:
    if not bench.folder.checkout.folder.exists():
        bench.folder.ignore_rules.write_bytes(ignore_rules(bench.spec.repo, bench.dependencies))
        snapshots = (result_of(row).snapshot for row in reversed(rounds))
        bench.folder.checkout.create(next(filter(None, snapshots), bench.spec.base))


def _brief(bench: Bench, rounds: list[jobs.RoundRow]) -> Brief:
    spec = bench.spec
    guides = ((name, bench.start.text(name)) for name in GUIDE_FILES)
    found = result_of(rounds[-2]).reasons if rounds[1:] else None
    return Brief(
        spec.task,
        spec.accept,
        spec.commands,
        spec.expect,
        guide=next((guide for guide in guides if guide[1].strip()), None),
        earlier=None if found is None else tuple(f"{r.place} {r.message}".strip() for r in found),
        message="\n\n".join(row.message for row in rounds if row.message),
    )
