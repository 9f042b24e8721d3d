import click

from signoff.api import Signoff
from signoff.cli import options
from signoff.cli.output import say
from signoff.cli.render import print_job
from signoff.code.redaction import outgoing
from signoff.config.home import find_home
from signoff.jobs.markdown import markdown_of


@click.command("show")
@options.job
@click.option("--html", is_flag=True, help="Print one self-contained page, with the diff.")
@click.option("--markdown", is_flag=True, help="Print the evidence, for a pull request.")
@options.as_json
def command(job: str, html: bool, markdown: bool, as_json: bool) -> None:
    """Show a job's verdict, reasons, criteria and witnesses.

    \b
    Example:
      signoff show 4k7tq2mz --html > evidence.html
    """
    if html + markdown + as_json > 1:
        raise click.UsageError("Choose one of --html, --markdown and --json.")
    if html:
        from signoff.web.export import page_of  # late: few calls need the templates

        click.echo(page_of(find_home(), job).encode())
    elif markdown:
        record = outgoing(find_home()).redact_record(Signoff().show(job))
        say(markdown_of(record), nl=False)
    else:
        print_job(Signoff().show(job), as_json=as_json)
