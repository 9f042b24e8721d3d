"""Pressing a button, and the notice that says what came of it."""

import logging
import secrets
import threading
from concurrent.futures import Future, wait
from contextlib import suppress

from msgspec import Struct

from signoff.app import buttons
from signoff.app.buttons import Press
from signoff.config.home import Home
from signoff.errors import Declined, bug, explain

KEPT_NOTICES = 100
PATIENCE = 1.5  # seconds that a press waits for a merge, which then goes on behind the page

log = logging.getLogger("signoff")


class Notice(Struct, frozen=True):
    text: str
    is_fault: bool = False


class Actions:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._turn = threading.Lock()
        self._notices: dict[str, Notice] = {}
        self._late: list[Notice] = []  # of merges that ended after their press was answered
        self._merges: dict[tuple[str, str | None], Future[Notice]] = {}  # by subject and state

    def perform(self, press: Press) -> str:
        """Do it, and return the key of its notice."""
        if press.action in buttons.MERGES:
            notice = self._merge(press)
        else:
            with self._turn:  # the second half of a double click must see what the first did
                notice = Notice(buttons.perform(self._home, press))
        key = secrets.token_hex(4)
        self._notices[key] = notice
        for unread in list(self._notices)[:-KEPT_NOTICES]:
            self._notices.pop(unread, None)
        return key

    def take_notice(self, key: str) -> Notice | None:
        """The notice with this key, or the oldest that came `late`. Each is given out once."""
        with suppress(IndexError, KeyError):
            return self._late.pop(0) if key == "late" else self._notices.pop(key)
        return None

    def merging(self) -> set[str]:
        """The jobs and goals that are being merged."""
        return {subject for (subject, _), merge in self._merges.copy().items() if not merge.done()}

    def failed_merges(self) -> dict[tuple[str, str | None], str]:
        """Why the last merge failed, by the subject and the state that it was in."""
        ended = {key: merge.result() for key, merge in self._merges.copy().items() if merge.done()}
        return {key: notice.text for key, notice in ended.items() if notice.is_fault}

    def _merge(self, press: Press) -> Notice:
        with self._turn:
            if press.subject in self.merging():
                return Notice(f"{press.subject} is already being merged.")
            merge = self._merges[press.subject, press.seen] = Future()
        threading.Thread(target=lambda: merge.set_result(self._outcome(press)), daemon=True).start()
        if not wait([merge], PATIENCE).done:
            merge.add_done_callback(lambda ended: self._late.append(ended.result()))
            return Notice(f"{press.subject} is not merged yet: it is being judged first.")
        if merge.result().is_fault:
            raise Declined("not-merged", merge.result().text)
        return merge.result()

    def _outcome(self, press: Press) -> Notice:
        try:
            return Notice(buttons.perform(self._home, press))
        except Exception as error:
            known = explain(error)
            if not known:
                log.exception("The merge of %s failed", press.subject)
            return Notice((known or bug(error, "the dashboard's output")).message, is_fault=True)
