import click

from signoff.api import Signoff
from signoff.app import reports
from signoff.cli import options
from signoff.cli.goal_report import print_report
from signoff.cli.output import print_json, say
from signoff.cli.render import print_job
from signoff.code.redaction import outgoing
from signoff.config.home import find_home
from signoff.jobs.goal_markdown import goal_markdown
from signoff.jobs.markdown import markdown_of


@click.command("show")
@options.job_or_goal
@click.option("--html", is_flag=True, help="Print one self-contained page, with the diff.")
@click.option("--markdown", is_flag=True, help="Print the evidence, for a pull request.")
@options.as_json
def command(what: str, html: bool, markdown: bool, as_json: bool) -> None:
    """Show a job's verdict, reasons, criteria and witnesses, or a goal's report.

    The report has each step's verdict and summary, the decisions, the cost and what needs you.

    \b
    Example:
      signoff show 4k7tq2mz --html > evidence.html
      signoff show export --markdown
    """
    if html + markdown + as_json > 1:
        raise click.UsageError("Choose one of --html, --markdown and --json.")
    goal = reports.goal_named(find_home(), what)
    if goal:
        _show_goal(goal, html=html, markdown=markdown, as_json=as_json)
    else:
        _show_job(what, html=html, markdown=markdown, as_json=as_json)


def _show_goal(goal: str, *, html: bool, markdown: bool, as_json: bool) -> None:
    home = find_home()
    if html:
        from signoff.web.goal_report import report_page  # late: few calls need the templates

        click.echo(report_page(home, goal).encode())
    elif markdown:
        say(goal_markdown(reports.report_to_share(home, goal)), nl=False)
    elif as_json:
        print_json(reports.report(home, goal))
    else:
        print_report(reports.report(home, goal))


def _show_job(job: str, *, html: bool, markdown: bool, as_json: bool) -> None:
    if html:
        from signoff.web.export import page_of  # late: few calls need the templates

        click.echo(page_of(find_home(), job).encode())
    elif markdown:
        record = outgoing(find_home()).redact_record(Signoff().show(job))
        say(markdown_of(record), nl=False)
    else:
        print_job(Signoff().show(job), as_json=as_json)
