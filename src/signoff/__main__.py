"""The `signoff` command. It stays light, so that a command can be served before the CLI loads."""

import sys


def main() -> None:
    from signoff.cli.main import run

    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
