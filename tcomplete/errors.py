"""The errors a user can cause. Each message is one line that names the cause and the cure."""

from collections.abc import Iterable
from difflib import get_close_matches


class TcompleteError(Exception):
    """Base of every error that tcomplete raises on purpose."""


class InputError(TcompleteError, ValueError):
    """A file or array cannot be processed. The command exits with status 1."""


class UsageError(TcompleteError, ValueError):
    """A method, option or value is wrong, whatever the input. The command exits with status 2."""


class CorruptError(InputError):
    """A check has shown that a file is cut short or damaged."""

    def __str__(self) -> str:
        return f"it is truncated or corrupt ({self.args[0]}); get a complete copy"


def internal_fault(error: Exception) -> str:
    """The words for a bug."""
    return f"an internal fault ({type(error).__name__}: {error})"


def unknown(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a misspelt name, with the nearest valid one."""
    names = list(known)
    near = get_close_matches(name.lower(), names, n=1)
    hint = f"did you mean {near[0]!r}? Choose" if near else "choose"
    return UsageError(f"unknown {kind} {name!r}; {hint} from {', '.join(names)}")
