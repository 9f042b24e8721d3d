"""The usual commands of a repository that names none."""

import re
import shlex
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

from signoff.code.languages.django import django_command

PYTEST_SIGNS = (
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "requirements-dev.txt",
    "requirements.txt",
)
INSTALLS = {
    "uv.lock": (".venv", "uv sync"),
    "pnpm-lock.yaml": ("node_modules", "pnpm install"),
    "yarn.lock": ("node_modules", "yarn install"),
    "package-lock.json": ("node_modules", "npm ci"),
}
PYTHON_TEST = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$")


def detect_command(paths: Collection[str], read: Callable[[str], str]) -> str | None:
    """`read` gives a file's text, or nothing if it is absent."""
    if re.search(r'"test"\s*:\s*"(?!echo)', read("package.json")):
        manager = "pnpm" if "pnpm-lock.yaml" in paths else "yarn" if "yarn.lock" in paths else "npm"
        return f"{manager} test"
    if "pnpm-workspace.yaml" in paths:
        return "pnpm -r test"
    if '"workspaces"' in read("package.json"):
        return "npm test --workspaces --if-present"
    if "Cargo.toml" in paths:
        return "cargo test --workspace"
    if "go.mod" in paths:
        return "go test ./..."
    if tests := [path for path in paths if PYTHON_TEST.search(path)]:
        return _python(paths, tests, read)
    if re.search(r"(?m)^test\s*:", read("Makefile")):
        return "make test"
    return None


def install_command(paths: Collection[str], root: Path) -> str | None:
    """For a clone that has a lock file, and nothing installed from it."""
    for lock, (folder, command) in INSTALLS.items():
        if lock in paths and not (root / folder).exists():
            return command
    return None


def _python(paths: Collection[str], tests: list[str], read: Callable[[str], str]) -> str:
    python = "python" if shutil.which("python") else "python3"
    if command := django_command(python, paths, tests, read):
        return command
    configured = any(path.endswith(("conftest.py", "pytest.ini")) for path in paths)
    configured = configured or any("pytest" in read(name) for name in PYTEST_SIGNS)
    samples = (read(test) for test in tests[:5])
    if configured or any("pytest" in text or "TestCase" not in text for text in samples):
        return f"{python} -m pytest -q"
    folder = tests[0].rpartition("/")[0]
    importable = not folder or f"{folder}/__init__.py" in paths
    return f"{python} -m unittest" + ("" if importable else f" discover -s {shlex.quote(folder)}")
