"""Errors that a user can act on. Each message names the cause and the fix."""

import errno

BAD_PATH = (
    *(errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EISDIR, errno.EEXIST),
    *(errno.ELOOP, errno.ENAMETOOLONG),
)


class SignoffError(Exception):
    """Wrong usage, config or set-up."""

    exit_code = 2

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class Declined(SignoffError):
    """The request was understood, and the answer is no."""

    exit_code = 1


class Unavailable(SignoffError):
    """Refused for now: the same request may work later."""

    exit_code = 4


class Interrupted(SignoffError):
    """The user pressed Ctrl-C, or sent a signal."""

    exit_code = 130


class Bug(SignoffError):
    """An error that Signoff did not expect, and that the user cannot fix."""

    exit_code = 70


def bug(error: BaseException, log: object) -> Bug:
    return Bug("bug", f"This is a bug in Signoff ({error!r}). Report it with {log}.")


def disk_full(where: object) -> Unavailable:
    return Unavailable("disk-full", f"The disk is full ({where}). Free some space and try again.")


def needs_extra(what: str, extra: str) -> str:
    """The message for a feature whose optional dependencies are not installed."""
    command = f"pipx install --force '.[{extra}]'"
    return f"{what} needs Signoff's extra `{extra}`. In its clone, run `{command}`."


def require_count(value: int, name: str, most: int) -> int:
    if not isinstance(value, int) or not 1 <= value <= most:
        raise SignoffError("usage", f"`{name}` must be a whole number from 1 to {most:,}.")
    return value


def explain(error: BaseException) -> SignoffError | None:
    """The error as a user should read it, or None if it is a bug."""
    if isinstance(error, SignoffError):
        return error
    if not isinstance(error, OSError):
        return None
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return disk_full(error.filename or error.strerror)
    if error.filename and error.errno in BAD_PATH:
        return SignoffError(
            "no-access",
            f"Cannot use {error.filename}: {error.strerror}. Fix that path or its permissions.",
        )
    return None
