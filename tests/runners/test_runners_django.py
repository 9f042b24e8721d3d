"""Django projects: the command that they get, and their own runner."""

import pytest

from signoff.workspace.detect import detect_command
from support.check_runs import outcomes, run_in
from support.projects import Project, codes

MANAGE = """import os, sys
from django.core.management import execute_from_command_line
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "site_config.settings")
execute_from_command_line(sys.argv)
"""
SETTINGS = """SECRET_KEY = "x"
INSTALLED_APPS = ["shop"]
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}}
"""
MODELS = """from django.db import models

class Order(models.Model):
    items = models.IntegerField()

    def boxes(self):
        return self.items // 10

    def fee(self):
        return 5
"""
HEAD = "from django.test import TestCase\nfrom shop.models import Order\n\n"
TESTS = f"""{HEAD}class Boxes(TestCase):
    def test_full(self):
        self.assertEqual(Order.objects.create(items=20).boxes(), 2)
"""
SITE = {
    "manage.py": MANAGE,
    "site_config/__init__.py": "",
    "site_config/settings.py": SETTINGS,
    "shop/__init__.py": "",
    "shop/models.py": MODELS,
    "shop/tests.py": TESTS,
}
APP = {"shop/__init__.py": "", "tests/__init__.py": "", "tests/test_shop.py": TESTS}
PYTEST_INI = {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = site_config.settings\n"}
FOR_PYTEST = {"requirements/dev.txt": "pytest-django", "shop/test_a.py": "def test_a(db): ..."}


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (SITE, "python manage.py test"),
        (under("my site", SITE), "cd 'my site' && python manage.py test"),
        (SITE | {"pyproject.toml": "exclude = ['.pytest_cache']"}, "python manage.py test"),
        (SITE | {"requirements.txt": "pytest-django"}, "python manage.py test"),
        (SITE | {"tests/test_a.py": TESTS}, "python manage.py test . tests"),
        (
            SITE | {"tox.ini": "[pytest]\n[testenv]\nsetenv = DJANGO_SETTINGS_MODULE=a"},
            "python manage.py test",
        ),
        (SITE | PYTEST_INI, "python -m pytest -q"),
        (under("api", SITE | PYTEST_INI), "cd api && python -m pytest -q"),
        (SITE | FOR_PYTEST, "python -m pytest -q --ds=site_config.settings"),
        (APP | {"runtests.py": "import django"}, "python runtests.py"),
        (APP | {"tests/conftest.py": "settings.configure()"}, "python -m pytest -q"),
        (APP | {"tests/settings.py": SETTINGS}, "python -m django test --settings=tests.settings"),
        (
            APP
            | {"tests/settings.py": "", "tests/manage.py": MANAGE.replace("site_config", "tests")},
            "python -m django test --settings=tests.settings",
        ),
        ({"manage.py": "import flask", "test_a.py": "TestCase"}, "python -m unittest"),
        ({"example/manage.py": MANAGE, "test_a.py": "TestCase"}, "python -m unittest"),
    ],
)
def test_detection(files, command):
    assert detect_command(files, lambda path: files.get(path, "")) == command


@pytest.mark.parametrize("flags", ["--failfast", "--failfast --parallel 2"])
def test_results_and_selection(tmp_path, flags):
    more = f"""{HEAD}class More(TestCase):
    def test_fail(self): self.assertEqual(1, 2)
    def test_name(self): Order(colour="red")
    def test_skip(self): self.skipTest("no")

class Unready(TestCase):
    @classmethod
    def setUpTestData(cls): raise OSError("no data")
    def test_it(self): pass
"""
    files = SITE | {"shop/test_more.py": more, "shop/test_0.py": "print('LOADED'); import nothing"}
    command = f"python manage.py test {flags}"
    full = run_in(tmp_path, files, command)
    assert outcomes(full) == {
        "shop/test_0.py": "not-loaded",
        "shop.tests.Boxes.test_full": "passed",
        "shop.test_more.More.test_fail": "failed",
        "shop.test_more.More.test_name": "missing-name",
        "shop.test_more.More.test_skip": "skipped",
        "shop.test_more.Unready.test_it": "errored",
    }
    assert (full.exit_code, full.cut_short) == (1, None)
    chosen = [
        full.tests[f"shop.{id}"] for id in ("tests.Boxes.test_full", "test_more.More.test_fail")
    ]
    run = run_in(tmp_path, {}, command, tests=chosen)
    assert run.tests == {test.id: test for test in chosen}
    assert (run.exit_code, run.cut_short, "LOADED" in run.output) == (0, None, False)


@pytest.mark.slow
def test_a_fix_is_proven_and_an_untested_one_is_not(tmp_path):
    project = Project(tmp_path / "shop", under("api", SITE))
    fixed = MODELS.replace("self.items //", "(self.items + 9) //")
    new = "\n    def test_partial(self):\n"
    new += "        self.assertEqual(Order.objects.create(items=21).boxes(), 3)\n"
    job = project.check({"api/shop/models.py": fixed, "api/shop/tests.py": TESTS + new}, test=None)
    assert (job["verdict"], job["witnesses"]) == ("proven", ["api:shop.tests.Boxes.test_partial"])
    job = project.check({"api/shop/models.py": fixed.replace("5", "self.items")}, test=None)
    assert codes(job) == ["unrun-lines", "untested-change"]
    assert "Order.fee" in job["reasons"][1]["message"]
