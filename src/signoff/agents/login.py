"""A subscription's login: what each vendor's is, and where it is kept."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from signoff.config.home import Home
from signoff.config.user import AgentConfig
from signoff.errors import SignoffError
from signoff.files import locked, read_untrusted, write_private

MAX_BYTES = 2**16
KEPT_TOKENS = 100
TOKEN = re.compile(r"[\w.~+/=-]{16,8192}", re.ASCII)
TIME = re.compile(r"[0-9][0-9TZ:.+-]{0,40}")


class Vendor(Struct, frozen=True):
    """How one vendor's program logs in, and how it stores its tokens."""

    login: tuple[str, ...]  # the arguments that make the agent's program log in
    hosts: tuple[str, ...]
    file: str  # a JSON file, by its path from the home folder
    table: str | None  # the key of the object that holds the tokens, or None for the top level
    tokens: tuple[str, ...]  # the access token comes first
    time: str  # the key of the tokens' timestamp, in that object or at the top level


VENDORS = {
    "claude": Vendor(
        ("--cli", "auth", "login", "--claudeai"),
        ("api.anthropic.com:443", "platform.claude.com:443", "claude.ai:443"),
        ".claude/.credentials.json",
        "claudeAiOauth",
        ("accessToken", "refreshToken"),
        "expiresAt",
    ),
    "codex": Vendor(
        ("cli", "login"),
        ("chatgpt.com:443", "auth.openai.com:443"),
        ".codex/auth.json",
        "tokens",
        ("access_token", "refresh_token", "id_token"),
        "last_refresh",
    ),
    "gemini": Vendor(
        (),  # it logs in as it starts
        ("cloudcode-pa.googleapis.com:443", "oauth2.googleapis.com:443"),
        ".gemini/oauth_creds.json",
        None,
        ("access_token", "refresh_token", "id_token"),
        "expiry_date",
    ),
}


def vendor_of(config: AgentConfig) -> Vendor:
    if config.kind not in VENDORS:
        message = f"Subscriptions work with {', '.join(VENDORS)}, not with kind `{config.kind}`."
        raise SignoffError("bad-config", f"{message} Use an API key or a local model.")
    if config.base_url or config.api_key_env or config.headers or config.max_usd is not None:
        message = "A subscription takes no `base_url`, `api_key_env`, `headers` or spending limit."
        raise SignoffError("bad-config", f"{message} Remove those, or describe a second agent.")
    return VENDORS[config.kind]


class Login(Struct, frozen=True):
    """A login file under `home`, which is Signoff's own folder for the agent or a job's home."""

    vendor: Vendor
    home: Path

    def read(self) -> dict[str, Any] | None:
        """The file's contents, or None unless it is a plain, small file with an access token."""
        data = read_untrusted(self.home, self.home / self.vendor.file, MAX_BYTES)
        with suppress(ValueError, RecursionError, LookupError, TypeError, AttributeError):
            document: dict[str, Any] = json.loads(data or b"")
            return document if self.vendor.tokens[0] in self.tokens(document) else None
        return None

    def require(self, name: str) -> dict[str, Any]:
        document = self.read()
        if document is None:
            raise SignoffError(
                "no-login", f"`{name}` is not logged in. Run `signoff login {name}`."
            )
        return document

    def write(self, document: dict[str, Any]) -> None:
        write_private(self.home / self.vendor.file, json.dumps(document))

    def save(self, document: dict[str, Any]) -> None:
        """Store a new login, and note its tokens as secrets."""
        with locked(self.home / "lock"):
            self._remember(document)
            self.write(document)

    def refresh(self, before: dict[str, Any], after: dict[str, Any]) -> None:
        """Store the tokens that a job refreshed, from `before` to `after`.

        The agent can write anything into its copy, so only the tokens and their timestamp are
        taken. If the stored login has changed since `before`, it is newer than the job's, and is
        kept.
        """
        with locked(self.home / "lock"):
            self._remember(after)
            stored = self.read()
            if stored is None or self.tokens(stored) != self.tokens(before):
                return
            self._table(stored).update(self.tokens(after))
            for old, new in ((stored, after), (self._table(stored), self._table(after))):
                key = self.vendor.time
                if (
                    key in old
                    and type(old[key]) is type(new.get(key))
                    and TIME.fullmatch(str(new[key]))
                ):
                    old[key] = new[key]
            self.write(stored)

    def tokens(self, document: dict[str, Any]) -> dict[str, str]:
        found = {key: self._table(document).get(key) for key in self.vendor.tokens}
        return {k: v for k, v in found.items() if isinstance(v, str) and TOKEN.fullmatch(v)}

    def _table(self, document: dict[str, Any]) -> Any:
        return document[self.vendor.table] if self.vendor.table else document

    def _remember(self, document: dict[str, Any]) -> None:
        """Add the tokens to the list of known secrets.

        Old ones stay on it, since a replaced token may still work, and may still be in some job's
        checkout.
        """
        new = list(self.tokens(document).values())
        tokens = [*(token for token in known_tokens(self.home) if token not in new), *new]
        write_private(self.home / "tokens", "\n".join(tokens[-KEPT_TOKENS:]))


def require_login(home: Home, name: str, config: AgentConfig) -> None:
    if config.subscription:
        Login(vendor_of(config), home.login(name)).require(name)


def known_tokens(folder: Path) -> list[str]:
    """The recent tokens of the login in this folder, all of which count as secrets."""
    return (read_untrusted(folder, folder / "tokens", 2**20) or b"").decode().split()
