"""The one place that decides whether a job is local or a fleet's."""

from msgspec import Struct

from signoff.config.user import UserConfig
from signoff.jobs.sites.base import Site
from signoff.jobs.sites.fleet import FleetSite
from signoff.jobs.sites.local import LocalSite
from signoff.jobs.spec import Spec


class Whereabouts(Struct):
    """The part of a stored spec that says where its job runs. It is quicker to decode."""

    machine: str | None = None
    origin: str | None = None


def choose_site(settings: UserConfig | Spec | Whereabouts) -> Site:
    """A new job goes where the user's config says. After that, its spec says where it is."""
    in_fleet = settings.fleet.temporal if isinstance(settings, UserConfig) else settings.origin
    return FleetSite() if in_fleet else LocalSite()
