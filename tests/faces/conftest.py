"""The dashboard's fixtures. Each imports what it needs, since most tests here use none."""

import pytest

from signoff.config.home import find_home
from support.servers import address_of


@pytest.fixture
def site():
    """A dashboard in this process. To choose its store, ask for `home` first."""
    from signoff.web.server import start
    from support.browsing import Site

    link, stop = start(find_home(), 0)
    site = Site(link)
    site.stop = stop  # a test that starts another server puts its own here
    with site.http:
        yield site
    site.stop()


@pytest.fixture(scope="module")
def browser():
    """Only for one module, because Playwright's event loop is in the way of any other."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.connect_over_cdp(address_of("chromium"))


@pytest.fixture
def page(request, browser, site):
    """Any error of a script or of the content policy, and any request elsewhere, fails the test."""
    from support.browsing import DESK

    with browser.new_context(viewport=getattr(request, "param", DESK)) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda r: r.url.startswith((site.origin, "file:")) or faults.append(r))
        yield page
    assert faults == []
