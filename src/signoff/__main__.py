"""The `signoff` command.

It imports almost nothing, so that `should-run` can answer before the rest of the CLI loads.
"""

import gc
import os
import sys


def main() -> None:
    # Imports create many objects and no garbage, so the collector would only waste time.
    gc.set_threshold(50_000)
    if sys.argv[1:2] == ["should-run"]:
        from signoff.guard import should_run

        code = should_run(sys.argv[2:])
        if code is not None:
            # Nothing is buffered or open, and Python's usual shutdown adds a tenth to the time.
            os._exit(code)
    from signoff.cli.main import run

    code = run(sys.argv[1:])
    gc.freeze()  # skips Python's last garbage collection at exit
    sys.exit(code)


if __name__ == "__main__":
    main()
