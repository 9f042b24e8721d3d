"""The dashboard, over HTTP and in Chromium. Its fixtures are in `tests/faces/conftest.py`."""

import os
import re
from pathlib import Path

import httpx2

DESK = {"width": 1200, "height": 800}
PHONE = {"width": 360, "height": 700}


class Site:
    def __init__(self, link):
        self.link, self.origin = link, link.partition("/?")[0]
        self.root = link.replace("?token=", "")
        self.http = httpx2.Client(trust_env=False, timeout=60)

    def get(self, path="/", **options):
        return self.http.get(self.root + path, **options)

    def act(self, action, subject, headers=None, **form):
        csrf = re.search(r'name="csrf" value="(\w+)"', self.get().text)[1]
        form = {"csrf": csrf, "action": action, "id": subject, "job": subject, **form}
        return self.http.post(f"{self.root}/act", data=form, headers=headers)


def look(page, name):
    """Check that the page fits a phone, and then a desk, without scrolling sideways.

    If `TEST_SCREENSHOTS` names a folder, a picture of each is saved there.
    """
    before, folder = page.viewport_size, os.environ.get("TEST_SCREENSHOTS")
    for label, size in (("phone", PHONE), ("desk", DESK)):
        page.set_viewport_size(size)
        if folder:
            page.screenshot(path=Path(folder) / f"{name}-{label}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"], label
    page.set_viewport_size(before)
