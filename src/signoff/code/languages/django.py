"""For Python: the test command of a Django project, whose settings a plain runner would miss."""

import re
from collections.abc import Collection
from posixpath import basename, dirname, join
from shlex import quote

from signoff.code.languages.base import Read

PYTEST_CONFIGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
PYTEST_SETTINGS = re.compile(r"(?ms)^\[(?:tool[.:])?pytest.*?(?:DJANGO_SETTINGS_MODULE|--ds\b)")
NEXT_SECTION = re.compile(r"(?m)^(?=\[)")
DEPENDENCIES = re.compile(r"requirements.*\.(?:txt|in)$|(?:pyproject\.toml|Pipfile|setup\.\w+)$")
SETTINGS_IN_SCRIPT = re.compile(r"""DJANGO_SETTINGS_MODULE["'\]\s,=]+([\w.]+)["']""")
RUN_SCRIPTS = ("runtests.py", "run_tests.py", "tests/runtests.py")
TEST_SETTINGS = ("tests/settings.py", "tests/test_settings.py", "test_settings.py")
SAMPLES = 20


def django_command(python: str, paths: Collection[str], tests: list[str], read: Read) -> str | None:
    """The command that runs the tests with Django's settings, or None if this is not Django."""
    manage = _main_manage_script(paths, tests, read)
    folder = dirname(manage or "")
    for place in dict.fromkeys(["", folder]):
        if _pytest_has_settings(place, paths, read):
            return _within(place, f"{python} -m pytest -q")
    for script in RUN_SCRIPTS:
        if script in paths and "django" in read(script).lower():
            return f"{python} {script}"
    named = SETTINGS_IN_SCRIPT.search(read(manage)) if manage else None
    settings = named[1] if named else _test_settings(paths, read)
    if not (manage or settings):
        return None
    # An app for others to install keeps a project under tests/, and runs it from the root.
    if folder and settings and f"{settings.replace('.', '/')}.py" in paths:
        manage, folder = None, ""
    if settings and _written_for_pytest(paths, tests, read):
        return _within(folder, f"{python} -m pytest -q --ds={settings}")
    command = "manage.py test" if manage else f"-m django test --settings={settings}"
    return _within(folder, " ".join([python, command, *_labels(folder, paths, tests)]))


def _main_manage_script(paths: Collection[str], tests: list[str], read: Read) -> str | None:
    """The nearest manage.py with at least half of the tests below it, which an example's lacks."""

    def held(script: str) -> int:
        return sum(test.startswith(script.removesuffix("manage.py")) for test in tests)

    scripts = sorted((path for path in paths if basename(path) == "manage.py"), key=len)
    main = (each for each in scripts if 2 * held(each) >= len(tests) and "django" in read(each))
    return next(main, None)


def _pytest_has_settings(folder: str, paths: Collection[str], read: Read) -> bool:
    configs = (read(join(folder, name)) for name in PYTEST_CONFIGS)
    if any(PYTEST_SETTINGS.match(part) for text in configs for part in NEXT_SECTION.split(text)):
        return True
    conftests = (join(folder, name) for name in ("conftest.py", "tests/conftest.py"))
    sets_up = re.compile(r"DJANGO_SETTINGS_MODULE|settings\.configure\(|django\.setup\(")
    return any(sets_up.search(read(path)) for path in conftests if path in paths)


def _test_settings(paths: Collection[str], read: Read) -> str | None:
    for path in TEST_SETTINGS:
        if path in paths and re.search(r"(?m)^INSTALLED_APPS\b", read(path)):
            return path.removesuffix(".py").replace("/", ".")
    return None


def _written_for_pytest(paths: Collection[str], tests: list[str], read: Read) -> bool:
    """Whether the tests need pytest-django. Django's own runner would silently miss them."""
    lists = [path for path in paths if DEPENDENCIES.search(path)][:SAMPLES]
    if not any(re.search(r"pytest[-_]django", read(path)) for path in lists):
        return False
    signs = re.compile(r"(?m)^(?:import pytest|from pytest|(?:async )?def test)")
    return any(signs.search(read(test)) for test in tests[:SAMPLES])


def _labels(folder: str, paths: Collection[str], tests: list[str]) -> list[str]:
    """The folders to name in the command, since Django looks for tests only in packages."""
    prefix = f"{folder}/" if folder else ""
    inside = [test.removeprefix(prefix) for test in tests if test.startswith(prefix)]
    tops = {test.partition("/")[0] if "/" in test else "." for test in inside}
    plain = {top for top in tops - {"."} if f"{prefix}{top}/__init__.py" not in paths}
    # If packages hold tests too, a plain folder is likely to be scripts, unless its name says not.
    if plain != tops:
        plain &= {"tests", "test", "apps"}
    labels = sorted(plain) if plain in (tops, set()) else [".", *sorted(plain)]
    return [quote(label) for label in labels]


def _within(folder: str, command: str) -> str:
    return f"cd {quote(folder)} && {command}" if folder else command
