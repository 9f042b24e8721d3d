"""Where a route is on a server, given the `base_url` that its vendor's docs show."""

import re

# The end of a base that has its own version, as /api/paas/v4 and Google's /v1beta/openai do. One
# that stands earlier belongs to a gateway, and says nothing of the server behind that.
OWN_VERSION = re.compile(r"(?<=[^/])/v\d{1,3}([a-z]+\d*)?(/openai)?$")
# The versions in the routes that programs ask the relay for.
USUAL_VERSION = re.compile(r"/v1(beta)?$")
WHOLE_ROUTE = re.compile(r"(?<=[^/])/(chat/completions|responses|messages)$")


def address_of(base_url: str, route: str) -> str:
    """Join a base and a route, such as /v1/responses, without giving the version twice."""
    unversioned = "/" + route.split("/", 2)[2]
    base, is_whole = WHOLE_ROUTE.subn("", base_url)
    if is_whole:
        return base + unversioned
    if USUAL_VERSION.search(base):
        return root_of(base) + route
    return base + (unversioned if OWN_VERSION.search(base) else route)


def root_of(base_url: str) -> str:
    """The address below which a local server has its own pages."""
    return USUAL_VERSION.sub("", WHOLE_ROUTE.sub("", base_url))
