import click

from signoff.admission import survey
from signoff.cli import options
from signoff.cli.output import one_line, print_json, remark, say
from signoff.config.home import find_home
from signoff.files import absolute


@click.command("roles")
@options.as_json
def command(as_json: bool) -> None:
    """List the roles, with the config layer that set each value.

    \b
    Example:
      signoff roles
    """
    roles = survey.roles(find_home(), absolute("."))
    if as_json:
        print_json(roles)
        return
    if not roles:
        remark("There are no roles. Add [roles.NAME] to config.toml or signoff.toml.")
    for each in roles:
        say(one_line(each.name), color="cyan")
        for key, layer in each.layers.items():
            say(one_line(f"  {key:<12} {getattr(each.role, key)}  ({layer})"))
        for flag in each.flags:
            say(f"  {one_line(flag)}", color="yellow")
