"""The one place where secrets are hidden. Hide text first and cut it after, or a cut may leave
most of a secret that no rule recognises."""

import os
import re
from collections import deque
from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar

import msgspec

from signoff.code.private_keys import KeyFilter
from signoff.code.secrets import HIDDEN, ScannerDown, Secret, SecretScanner
from signoff.config.credentials import header_secrets, names_credential
from signoff.config.home import Home
from signoff.config.user import UserConfig, load_user_config
from signoff.errors import SignoffError
from signoff.files import read_untrusted
from signoff.text import COLOURS, printable

T = TypeVar("T", bound=msgspec.Struct)
# Messages often cut a long login token short, so it is looked for by this many characters from
# the start of its last part.
TOKEN_START = 24
REMEMBERED = 100  # how many secrets that were found are looked for again in later text
SHORTEST_PIECE = 12  # how much of such a secret's start is enough to hide it
TOKEN = re.compile(r"[\w+/=.~-]{20,}", re.ASCII)
GOES_ON = re.compile(r"\.?[\w/]", re.ASCII)
OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
PLACEHOLDER = re.compile(r"[a-z_-]{,19}")  # such as `not-needed`, for a local server
WORD = re.compile(r"[\w+/=-]{16,}", re.ASCII)
RANDOM = re.compile(r"[A-Za-z0-9]{16,}")
URL_PASSWORD = re.compile(r"(://[^\s:/@]{,200}:)[^\s/@]{1,200}(?=@)")


class Redactor(SecretScanner):
    """Hides what the rules find, private keys, and the user's own tokens, whatever their shape.

    It is for what Signoff keeps: logs, records and commit messages. The rules load at the first
    text that is not empty. If they cannot, every word that could be a token is hidden instead.
    """

    def __init__(self, home: Home) -> None:
        super().__init__(home.cache)
        self.home = home
        self._found_earlier: deque[str] = deque(maxlen=REMEMBERED)
        self._config: tuple[int | None, UserConfig] = None, UserConfig()

    def find(self, data: bytes) -> list[Secret]:
        """What the rules find, and the tokens that agents hold: in a login, or in their `env`."""
        found = [*super().find(data), *self._login_tokens(data), *self._passed_tokens(data)]
        return sorted(found, key=lambda secret: secret.start)

    def redact(self, text: str) -> str:
        """The text, fit to store, with `[secret]` in place of each secret."""
        if not text or OBJECT_ID.fullmatch(text):
            return text
        text = printable(text)
        plain = COLOURS.sub("", text)  # `grep --color` can put a code inside a token
        hidden = self._hide(plain)
        return text if hidden == plain else hidden

    def redact_record(self, record: T) -> T:
        """The record, with all its text redacted."""
        hidden = self._redact_fields(record)
        # An early field may hold the start of a secret that a later one has whole.
        return record if hidden == record else self._redact_fields(hidden)

    def _hide(self, text: str) -> str:
        try:
            text = self._hide_found(text)
        except ScannerDown as error:
            text = self._hide_without_rules(text, error)
        for value in self._own_keys():
            text = text.replace(value, HIDDEN)
        for value in tuple(self._found_earlier):
            text = _hide_pieces(text, value)
        return KeyFilter().hide(text)

    def _hide_found(self, text: str) -> str:
        data = text.encode()
        pieces = []
        position = 0
        for secret in self.find(data):
            if secret.start >= position:
                pieces += [data[position : secret.start], HIDDEN.encode()]
            position = max(position, secret.end)
            if TOKEN.fullmatch(secret.value) and secret.value not in tuple(self._found_earlier):
                self._found_earlier.append(secret.value)
        return b"".join([*pieces, data[position:]]).decode(errors="replace")

    def _hide_without_rules(self, text: str, error: ScannerDown) -> str:
        text = WORD.sub(lambda word: HIDDEN if _could_be_token(word[0]) else word[0], text)
        return URL_PASSWORD.sub(rf"\1{HIDDEN}", text)

    def _login_tokens(self, data: bytes) -> Iterator[Secret]:
        for folder in self.home.login("any").parent.glob("*"):
            for token in (read_untrusted(folder, folder / "tokens", 2**20) or b"").split():
                last = token.rpartition(b".")[2]
                start = (last if len(last) >= TOKEN_START else token)[:TOKEN_START]
                if start not in data:
                    continue
                pattern = b"%b|%b[\\w+/=-]*" % (re.escape(token), re.escape(start))
                for each in re.finditer(pattern, data):
                    line = data.count(b"\n", 0, each.start()) + 1
                    yield Secret("login", each[0].decode(), line, *each.span())

    def _passed_tokens(self, data: bytes) -> Iterator[Secret]:
        """A variable may be named like a key and hold a path or a word, which is no leak."""
        names = {name for agent in self._user_config().agents.values() for name in agent.env}
        for name in filter(names_credential, names):
            value = _value_of(name)
            if value.startswith("/") or not _could_be_token(value):
                continue
            for each in re.finditer(re.escape(os.fsencode(value)), data):
                yield Secret(name, value, data.count(b"\n", 0, each.start()) + 1, *each.span())

    def _own_keys(self) -> list[str]:
        """The tokens and keys that config.toml holds, or whose variables it names."""
        config = self._user_config()
        tokens = [
            _value_of(name)
            for channel in config.channels.values()
            for name in (channel.token_env, channel.app_token_env)
        ]
        keys = [_value_of(each.api_key_env) for each in config.agents.values()]
        keys.append(_value_of(config.fleet.api_key_env))
        for agent in config.agents.values():
            keys += map(_value_of, filter(names_credential, agent.env))
            keys += header_secrets({k: v for k, v in agent.headers.items() if names_credential(k)})
        real_keys = [key for key in keys if not PLACEHOLDER.fullmatch(key)]
        return [value for value in tokens + real_keys if len(value) >= 8]

    def _user_config(self) -> UserConfig:
        """The user's config.toml, or if that is now broken, the last version that was read."""
        try:
            version = self.home.config.stat().st_mtime_ns
            if version != self._config[0]:
                self._config = version, self._config[1]  # so that a broken one is tried only once
                self._config = version, load_user_config(self.home)
        except (SignoffError, OSError):
            pass
        return self._config[1]

    def _redact_fields(self, record: T) -> T:
        """Redact each field that differs from its default.

        Field names and defaults hold no secrets. Skipping them lets a new record be stored, and
        its agent start, without waiting for the rules to load.
        """
        changes = {}
        for field in msgspec.structs.fields(record):
            value = getattr(record, field.name)
            if value != field.default:
                hidden = self._redact_all(msgspec.to_builtins(value, str_keys=True))
                changes[field.name] = msgspec.convert(hidden, field.type, str_keys=True)
        return msgspec.structs.replace(record, **changes)

    def _redact_all(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.redact(key): self._redact_all(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._redact_all(item) for item in value]
        return self.redact(value) if isinstance(value, str) else value


class _Outgoing(Redactor):
    def _hide_without_rules(self, text: str, error: ScannerDown) -> str:
        message = f"Nothing is sent or exported until it can be scanned. {error.message}"
        raise ScannerDown(error.code, message) from error


@cache
def outgoing(home: Home) -> Redactor:
    """The redactor for all that goes to other people. Without the rules it raises ScannerDown."""
    return _Outgoing(home)


def _hide_pieces(text: str, secret: str) -> str:
    """Hide a known secret, whole or cut short, as a test runner may cut a failure's message."""
    start = secret[:SHORTEST_PIECE]
    if start not in text:
        return text
    first, *others = text.replace(secret, HIDDEN).split(start)
    pieces = [first]
    for after in others:
        shared = len(os.path.commonprefix([secret[SHORTEST_PIECE:], after]))  # noqa: RUF071
        is_another_word = GOES_ON.match(after, shared)
        pieces.append(start + after if is_another_word else HIDDEN + after[shared:])
    return "".join(pieces)


def _could_be_token(word: str) -> bool:
    return any(not (run.isalpha() and run.islower()) for run in RANDOM.findall(word))


def _value_of(variable: str | None) -> str:
    return os.environ.get(variable or "", "").strip()
