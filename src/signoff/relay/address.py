"""Where a route is on a server, given the `base_url` that its vendor's docs show."""

import re
from urllib.parse import urlsplit

VERSION = re.compile(r"v\d{1,3}([a-z]+\d*)?")
# The versions in the routes that programs ask the relay for.
USUAL_VERSION = re.compile(r"/v1(beta)?$")
WHOLE_ROUTE = re.compile(r"(?<=[^/])/(chat/completions|responses|messages)$")


def address_of(base_url: str, route: str, *, is_openai: bool) -> str:
    """Join a base and a route, such as /v1/responses, so that the result has one version.

    OpenAI's clients add no version to a base, so one anywhere in its path counts, as in
    /v1beta/openai. The other formats' clients always add theirs, so only one at the end does.
    """
    unversioned = "/" + route.split("/", 2)[2]
    base, is_whole = WHOLE_ROUTE.subn("", base_url)
    if is_whole:
        return base + unversioned
    if USUAL_VERSION.search(base):
        return root_of(base) + route
    steps = urlsplit(base).path.split("/")
    has_version = any(map(VERSION.fullmatch, steps if is_openai else steps[-1:]))
    return base + (unversioned if has_version else route)


def root_of(base_url: str) -> str:
    """The address below which a local server has its own pages."""
    return USUAL_VERSION.sub("", WHOLE_ROUTE.sub("", base_url))
