"""Keeps what Python and pytest compile, so that the runs of a proof compile each file once.

Python's own cache trusts a file's size and time, which a variant may share with the snapshot. This
one goes by the contents. Every Python loads this module, so it imports nothing that is not loaded
already.
"""

from __future__ import annotations

import sys
from _imp import source_hash
from importlib.machinery import SourceFileLoader
from io import FileIO
from marshal import dumps, loads
from os import environ, getpid, makedirs, replace, stat, utime  # tests may patch `os`

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

CACHE = environ.get("SIGNOFF_COMPILED")


def cache_imports() -> None:
    plain: Any = SourceFileLoader.source_to_code

    def source_to_code(loader: Any, data: Any, path: Any, *more: Any, **named: Any) -> Any:
        def make() -> Any:
            return plain(loader, data, path, *more, **named)

        return _cached(data, (path, more, named), make) if isinstance(data, bytes) else make()

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign,assignment]


def cache_rewrites(rewrite: Any) -> None:
    """pytest rewrites the assertions of each test file, which costs more than compiling it."""
    plain, own_rewriter = rewrite._rewrite_test, rewrite.rewrite_asserts

    def rewrite_test(path: Any, config: Any) -> Any:
        if rewrite.rewrite_asserts is not own_rewriter:  # a plugin's, whose result may vary
            return plain(path, config)
        with FileIO(path) as file:
            source = file.readall()
        how = (str(path), rewrite.PYTEST_TAG, config.getini("enable_assertion_pass_hook"))
        stamp, code = _cached(source, how, lambda: _storable(*plain(path, config)))
        return stamp or stat(path), code

    if hasattr(sys.modules["_pytest"], "version_tuple"):  # 7 and later
        rewrite._rewrite_test = rewrite_test


def _storable(stamp: Any, code: Any) -> tuple[bytes | None, Any]:
    """pytest stamps the code with the source's hash. Older versions use the file's status."""
    return stamp if isinstance(stamp, bytes) else None, code


def _cached(source: bytes, how: object, make: Callable[[], Any]) -> Any:
    """`how` is all but the source that the code depends on."""
    if not CACHE:
        return make()
    settings = ascii((how, sys.version, sys.flags.optimize, sys.warnoptions)).encode()
    path = f"{CACHE}/python/{source_hash(0, settings).hex()}{source_hash(0, source).hex()}"
    try:
        with FileIO(path) as file:
            code = loads(file.readall())
        utime(path)  # what goes unused expires
        return code
    except Exception:
        pass
    code = make()
    _store(path, code)
    return code


def _store(path: str, code: Any) -> None:
    draft = f"{path}.{getpid()}"
    try:
        makedirs(path.rpartition("/")[0], exist_ok=True)
        with FileIO(draft, "x") as file:  # a run beside this one may have the same process id
            file.write(dumps(code))
        replace(draft, path)
    except Exception:
        pass
