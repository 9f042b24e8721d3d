"""A job's page as one file, which runs no script and loads nothing."""

from base64 import b64encode
from hashlib import sha256

from markupsafe import Markup

from signoff.code.redaction import outgoing
from signoff.config.home import Home
from signoff.web.pages import LOG_TAIL, job_view
from signoff.web.reader import Page, abridged_diff, log_page, whole_diff, whole_exam
from signoff.web.render import STATIC, render

DIFF_LINES = 5000


def page_of(home: Home, job: str) -> str:
    """The job's page as HTML to pass on. Secrets are hidden, and a patch with one is left out."""
    view = job_view(home, job, DIFF_LINES)
    redactor = outgoing(home)
    record = view["job"] = redactor.redact_record(view["job"])
    view["details"] = view["details"] and redactor.redact_record(view["details"])
    view["earlier"] = view["earlier"] and redactor.redact_record(view["earlier"])
    view["earlier_diff"] = None  # only the latest work is searched for secrets
    view["log"] = _end_of(redactor.redact(log_page(home, record.id).text))
    view["not_landed"] = redactor.redact(view["not_landed"] or "")
    view["no_diff"] = redactor.redact(view["no_diff"] or "")
    code = whole_diff(home, record.id) if view["diff"] else ""
    if "secret" in (reason.code for reason in record.reasons) or redactor.redact(code) != code:
        view |= {"diff": None, "no_diff": "The diff is left out, because a secret was found."}
    elif view["diff"]:
        view["diff"] = abridged_diff(
            home, record.id, DIFF_LINES, may_quote=lambda text: redactor.redact(text) == text
        )
    view["no_exam"] = redactor.redact(view["no_exam"] or "")
    exam = whole_exam(home, record.id) if view["exam"] else ""
    if redactor.redact(exam) != exam:
        view |= {"exam": None, "no_exam": "The exam is left out, because a secret was found."}
    style = (STATIC / "style.css").read_text()
    digest = b64encode(sha256(style.encode()).digest()).decode()
    return render("job", **view, root=None, style=Markup(style), digest=digest)


def _end_of(log: str) -> Page:
    """The log's last lines, about as many as the dashboard shows."""
    start = log.rfind("\n", 0, max(0, len(log) - LOG_TAIL)) + 1
    return Page(None, None, text=log[start:])
