"""Python runs this at start-up. It hooks a test runner if, and when, one is imported."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder

TYPE_CHECKING = False  # importing `typing` would slow every Python down
if TYPE_CHECKING:
    from typing import Any

HERE = __file__.rpartition("/")[0]
PACKAGE = "_signoff_hooks"


def hook_pytest(config: object) -> None:
    # Unlike `-p`, this cannot fail a pytest that the hooks did not reach.
    vars(config)["default_plugins"] += (f"{PACKAGE}.for_pytest",)


def hook_unittest(_: object) -> None:
    if "SIGNOFF_PROBE" in os.environ:
        import_module(f"{PACKAGE}.for_unittest").install()


HOOKS = {"_pytest.config": hook_pytest, "unittest": hook_unittest}


class AfterImport:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = PathFinder.find_spec(name, path, target) if name in HOOKS else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_hook(module: Any) -> None:
                execute(module)
                try:
                    HOOKS[module.__name__](module)
                except Exception as error:
                    print(f"signoff: no per-test results: {error!r}", file=sys.stderr)

            vars(spec.loader)["exec_module"] = execute_and_hook
        return spec


def start() -> None:
    package = sys.modules[PACKAGE] = type(sys)(PACKAGE)
    package.__path__ = [HERE]
    sys.meta_path.insert(0, AfterImport())
    sys.path[:] = [entry for entry in sys.path if entry != HERE]
    if PathFinder.find_spec("sitecustomize"):  # the one that this file hides
        del sys.modules["sitecustomize"]
        import_module("sitecustomize")


if __name__ == "sitecustomize":
    start()
