"""Choosing a job's examiner and reviewer."""

import secrets

from msgspec.structs import replace

from signoff.admission.request import Request
from signoff.admission.roles import LayeredRole, choose_role
from signoff.agents.drivers import known_agents
from signoff.config.user import UserConfig
from signoff.errors import SignoffError
from signoff.jobs.sites.choose import choose_site
from signoff.jobs.spec import Assessor, Spec

NONE = "none"


def with_assessors(
    spec: Spec, request: Request, config: UserConfig, roles: dict[str, LayeredRole]
) -> Spec:
    """An author is its own examiner, unless the job or the user's config names another."""
    usual = config if spec.agent else UserConfig()  # the config is for jobs that have an author
    examiner = _name("examiner", request["examiner"], request["wanted_examiner"], usual.examiner)
    reviewer = _name("reviewer", request["reviewer"], request["wanted_reviewer"], usual.reviewer)
    if reviewer and reviewer != NONE:
        spec = replace(spec, reviewer=_named(reviewer, spec, config, roles))
    # These routes have no behaviour to test. Only an examiner can call a criterion untestable.
    has_use = spec.expect in (None, "refactor") or bool(request["examiner"] and spec.accept)
    if examiner == NONE or not has_use:
        return spec
    if examiner:
        if not (spec.task or spec.accept):
            message = "An examiner writes its tests from the task. Pass `--task` or `--accept`."
            raise SignoffError("usage", message)
        chosen = _named(examiner, spec, config, roles)
    elif spec.agent and spec.checks:
        chosen = Assessor(spec.agent, spec.model, spec.reasoning, by_default=True)
    else:
        return spec
    return replace(spec, examiner=chosen, exam_key=secrets.token_hex(8))


def without_needless_examiner(spec: Spec, config: UserConfig) -> Spec:
    """A command is not its own examiner. Only the machine that has the agent knows its kind."""
    examiner = spec.examiner
    if examiner and examiner.by_default and examiner.config_in(config).kind == "command":
        return replace(spec, examiner=None)
    return spec


def _name(part: str, given: str | None, wanted: str | None, configured: str | None) -> str | None:
    """`wanted` is a coordinator's choice. It counts only where the user has named nobody."""
    users = given or configured
    if wanted == NONE:
        raise SignoffError("usage", f"A coordinator cannot switch the {part} off. Leave it out.")
    if wanted and users not in (None, NONE, wanted):
        raise SignoffError("usage", f"The user has chosen the {part} `{users}`. Leave it out.")
    return wanted or users


def _named(name: str, spec: Spec, config: UserConfig, roles: dict[str, LayeredRole]) -> Assessor:
    """An agent's name goes before a role's, since a repository may define roles."""
    site = choose_site(spec)
    if name not in roles or name in known_agents(config):
        return Assessor(site.choose_agent(config, name))
    role = choose_role(roles, name)
    agent = site.choose_agent(config, role.agent or spec.agent)
    return Assessor(agent, role.model, persona=role.description)
