"""The errors that users see, and helpers for their messages."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class DataError(Exception):
    """Bad input. The message names the file, the line or id, and the cause."""


class OptionError(Exception):
    """Settings that do not go together."""


def examples(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")


def require_memory(needed: float, purpose: str, remedy: str) -> None:
    """Refuse at once, rather than swap or be killed an hour later."""
    if needed < 2**28:
        return
    import psutil

    available = psutil.virtual_memory().available
    if needed > available:
        raise DataError(
            f"{purpose} needs {needed / 1e9:.1f} GB of memory and {available / 1e9:.1f} GB is available; {remedy}"
        )


@contextmanager
def about(source: object) -> Iterator[None]:
    """Name the file in errors from the numerical packages, which know no paths."""
    try:
        yield
    except DataError as error:
        raise (error if str(error).startswith(str(source)) else DataError(f"{source}: {error}")) from None


def note(text: str) -> None:
    """Say what was left out or changed, without stopping."""
    print(f"note: {text}", file=sys.stderr)


departures: list[str] = []  # of the running stage from what it was asked; an experiment's report repeats them


def depart(text: str) -> None:
    departures.append(text)
    note(text)
