import click

from signoff.admission import survey
from signoff.cli import options
from signoff.cli.output import one_line, print_json, say
from signoff.config.home import find_home


@click.command("capacity")
@options.as_json
def command(as_json: bool) -> None:
    """Show how busy this machine is, and each agent with its models.

    \b
    Example:
      signoff capacity
    """
    capacity = survey.capacity(find_home())
    if as_json:
        print_json(capacity)
        return
    free = f"{capacity.free_memory_mb:,} MB of memory and {capacity.free_disk_mb:,} MB of disk"
    say(f"{capacity.running} of {capacity.limit} jobs are running. {free} are free.")
    for agent in capacity.agents:
        running = f"{agent.running} of {agent.limit}" if agent.limit else agent.running
        models = f"; models: {', '.join(agent.models)}" if agent.models else ""
        say(one_line(f"{agent.name} ({agent.kind}): {running} running{models}"))
        if agent.problem:
            say(f"  {one_line(agent.problem)}", color="yellow")
