"""Which of a board's projects a watch's one clone is for.

Without `projects` in its config, it keeps to a single one, since the others may have other code.
"""

from contextlib import suppress

from signoff.channels.base import ChannelError
from signoff.channels.sources import Divided
from signoff.goals import watches
from signoff.service.watch import work
from signoff.service.watch.visit import visiting
from signoff.service.watch.watch import Watch
from signoff.store.db import Store
from signoff.words import few

LISTED = 20


def to_poll(watch: Watch, store: Store) -> dict[str, str | None]:
    """Each project in view, with why it may give the watch no new ticket, or None if it may."""
    source = watch.source
    if not isinstance(source, Divided):
        return dict.fromkeys(watch.tracker.projects())
    names = {key: f"{key} ({name})" for key, name in source.project_names().items()}
    if watch.config.projects:
        _let_go_of_others(watch, store, set(names))
    if watch.config.projects or len(names) == 1:
        return dict.fromkeys(names)
    with store.reading() as tx:
        worked = watches.worked_projects(tx, watch.name)
    used = [key for key in names if key in worked] or _with_tickets(watch, list(names))
    fix = f"Set `projects` under [watch.{watch.name}] to those whose code is in {watch.config.path}"
    if len(used) != 1:
        known = ", ".join(few(list(names.values()), LISTED))
        why = f"Its tickets come from several projects, so it takes no new one. {fix}: {known}."
        return dict.fromkeys(names, why)
    keeps = f"It keeps to project {names[used[0]]}"
    return {
        key: None if key in used else f"{keeps}, and leaves the tickets of project {name}. {fix}."
        for key, name in names.items()
    }


def _with_tickets(watch: Watch, projects: list[str]) -> list[str]:
    found = []
    for project in projects:
        with suppress(ChannelError):  # the poll reads it again, and reports that
            if watch.tracker.listing(project):
                found.append(project)
    return found


def _let_go_of_others(watch: Watch, store: Store, own: set[str]) -> None:
    """Stop the tickets that `projects` now leaves out. An open pull request is still followed."""
    with store.reading() as tx:
        rows = watches.active(tx, watch.name)
    for row in (each for each in rows if each.is_ticket and each.project not in own):
        with visiting(watch, store, row.thread) as visit:
            if not visit.row.pull:
                visit.save(seen="gone")
                work.stop(visit)
