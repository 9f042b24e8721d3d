import click

from signoff.cli import options
from signoff.cli.render import print_removals
from signoff.config.home import find_home
from signoff.jobs.sweep import sweep


@click.command("sweep")
@click.option("--dry-run", is_flag=True, help="Only say what would be removed.")
@options.as_json
def command(dry_run: bool, as_json: bool) -> None:
    """Remove jobs that changed nothing, dead sandboxes, old logs and old caches.

    It covers every repository, and never removes work. All but the first also happens by itself.

    \b
    Example:
      signoff sweep --dry-run
    """
    verb = "Would remove" if dry_run else "Removed"
    print_removals(sweep(find_home(), dry_run=dry_run), verb, as_json=as_json)
