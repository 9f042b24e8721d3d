from pathlib import Path

import click

from signoff.cli import options
from signoff.cli.output import one_line, print_json, say
from signoff.config.home import find_home
from signoff.files import absolute
from signoff.git.repo import find_repo
from signoff.workspace.consent import allow_files


@click.command("allow")
@click.argument("paths", nargs=-1, required=True, type=click.Path())
@options.as_json
def command(paths: tuple[str, ...], as_json: bool) -> None:
    """Show ignored files or folders to agents and checks.

    It adds them to this repository's `files` in your config.toml. They are read-only, and an
    agent can send what it reads to its model, so keep real keys out of them.

    \b
    Example:
      signoff allow .env.test src/shop/_version.py
    """
    folder = absolute(Path())
    files = allow_files(find_home(), find_repo(folder), folder, paths)
    if as_json:
        print_json({"files": files})
    else:
        say("\n  ".join(["Agents and checks can now read:", *map(one_line, files)]))
