"""A goal's report as one file, which runs no script and loads nothing."""

from base64 import b64encode
from hashlib import sha256
from io import BytesIO

from markupsafe import Markup

from signoff.app import reports
from signoff.code.redaction import outgoing
from signoff.config.home import Home
from signoff.errors import SignoffError
from signoff.web.export import DIFF_LINES
from signoff.web.patch import Patch
from signoff.web.reader import Page
from signoff.web.render import STATIC, render


def report_page(home: Home, goal: str) -> str:
    """The report and the goal's diff, to pass on. A diff that holds a secret is left out."""
    report = reports.report_to_share(home, goal)
    diff, no_diff = _diff(home, goal)
    style = (STATIC / "style.css").read_text()
    digest = b64encode(sha256(style.encode()).digest()).decode()
    view = {"report": report, "diff": diff, "no_diff": no_diff}
    return render("report", **view, root=None, style=Markup(style), digest=digest)


def _diff(home: Home, goal: str) -> tuple[Page | None, str]:
    """The start of the diff, or else why there is none."""
    redact = outgoing(home).redact
    try:
        whole = reports.patch(home, goal)
    except SignoffError as error:  # the report matters most when the goal's folder is gone
        return None, redact(error.message)
    text = whole.decode(errors="replace").replace("\0", " ")
    if redact(text) != text:
        return None, "The diff is left out, because a secret was found."
    patch = Patch(BytesIO(whole))
    later = DIFF_LINES if len(patch) > DIFF_LINES else None
    return Page(None, later, list(patch.rows(range(DIFF_LINES)))), ""
