"""What the user has allowed one repository to have from outside its sandbox."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from signoff.config.project import Check
from signoff.config.user import Consent, UserConfig
from signoff.errors import SignoffError
from signoff.files import is_plain
from signoff.sandbox.base import Mount


def consent_for(config: UserConfig, root: Path) -> Consent:
    for path, consent in config.repos.items():
        if os.path.realpath(os.path.expanduser(path)) == str(root):  # noqa: PTH111 (never raises)
            return consent
    return Consent()


def how_to_allow(root: Path, line: str) -> str:
    table = f"[repos.{json.dumps(str(root), ensure_ascii=False)}]"
    return f"add this to your config.toml:\n{table}\n{line}"


def require_consent(consent: Consent, root: Path, checks: Iterable[Check]) -> None:
    wanted = {service.address for check in checks for service in check.services.values()}
    if missing := sorted(wanted - {"", *consent.services}):
        fix = how_to_allow(root, f"services = {json.dumps([*consent.services, *missing])}")
        message = f"The check would let an agent's code reach {', '.join(missing)}."
        raise SignoffError("no-consent", f"{message} To allow that, {fix}")
    for path in (root / name for name in consent.files):
        if not (is_plain(root, path) and path.is_file()):  # a link could be the repository's doing
            message = f"{path} is missing, or is a link or a folder."
            raise SignoffError("bad-config", f"{message} Fix `files` in your config.toml.")


def shown_files(consent: Consent, root: Path, tracked: Iterable[str]) -> list[Mount]:
    """One that git tracks comes with the checkout."""
    paths = (root / name for name in sorted(set(consent.files).difference(tracked)))
    return [Mount(path, path) for path in paths if is_plain(root, path) and path.is_file()]
