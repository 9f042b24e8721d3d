"""The dashboard, over HTTP and in Chromium. Its fixtures are in `tests/faces/conftest.py`."""

import os
import re
from pathlib import Path

import httpx2
import pytest
from playwright.sync_api import expect

DESK = {"width": 1200, "height": 800}
PHONE = {"width": 360, "height": 700}
# CI has only the phone, where there is least room.
on_both_screens = pytest.mark.parametrize(
    "page",
    [PHONE, pytest.param(DESK, marks=pytest.mark.slow)],
    ids=["phone", "desk"],
    indirect=True,
)


class Site:
    def __init__(self, link):
        self.link, self.origin = link, link.partition("/?")[0]
        self.root = link.replace("?token=", "")
        self.http = httpx2.Client(trust_env=False, timeout=60)
        self.csrf = None

    def get(self, path="/", **options):
        return self.http.get(self.root + path, **options)

    def act(self, action, subject, headers=None, **form):
        """Send a button's form. The first time, the Inbox must have a form."""
        self.csrf = self.csrf or re.search(r'name="csrf" value="(\w+)"', self.get().text)[1]
        form = {"csrf": self.csrf, "action": action, "id": subject, **form}
        return self.http.post(f"{self.root}/act", data=form, headers=headers)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def expect_notice(page, words):
    expect(page.get_by_role("status")).to_contain_text(words)


def freeze(page):
    """Stop the page's live updates, as if its tab were in the background."""
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    page.wait_for_load_state("networkidle")


def look(page, name, full_page=True):
    """Check that the page fits a phone, and then a desk, without scrolling sideways.

    If `TEST_SCREENSHOTS` names a folder, a picture of each is saved there.
    """
    before, folder = page.viewport_size, os.environ.get("TEST_SCREENSHOTS")
    for label, size in (("phone", PHONE), ("desk", DESK)):
        page.set_viewport_size(size)
        if folder:
            page.screenshot(path=Path(folder) / f"{name}-{label}.png", full_page=full_page)
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"], label
    page.set_viewport_size(before)
