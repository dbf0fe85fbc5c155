"""Which method made a list of scores.

A method is a digest of all that decides a score but the two recordings: front end, models, cohort and fusion.
Archives keep it in `scoring`. A text list stays plain, and has it in a hidden note that is tied to its contents.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from spkv.errors import DataError
from spkv.io.atomic import is_stream, write_if_changed
from spkv.io.ownership import ANY, hidden_note

UNKNOWN = "?"  # in a space-separated list of methods


class Origin(NamedTuple):
    method: str = ""  # empty if spkv did not make the scores, or cannot tell that it did
    lineage: str = ""


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def note_origin(path: Path, origin: Origin) -> None:
    if origin.method and not is_stream(path):
        note = json.dumps({"sha256": file_digest(path)} | origin._asdict())
        write_if_changed(hidden_note(path.resolve(), "origin"), ANY, note + "\n")


def noted_origin(path: Path) -> Origin | None:
    """Any note in the folder will do, since the list may have been copied or renamed."""
    path, contents = path.resolve(), ""
    for note in chain([hidden_note(path, "origin")], path.parent.glob(".*.origin")) if path.is_file() else ():
        try:
            facts = json.loads(note.read_bytes())
            if facts["sha256"] == (contents := contents or file_digest(path)):
                return Origin(str(facts["method"]), str(facts["lineage"]))
        except (OSError, ValueError, KeyError, TypeError):
            continue
    return None


def after_normalising(raw: Origin, cohorts: dict[str, list[str]], top: int) -> Origin:
    """`cohorts` has the ids of the cohort's recordings, for the sides "test" (T-norm) and "model" (Z-norm)."""
    if not cohorts:
        return raw
    name = "s" if len(cohorts) == 2 else "t" if "test" in cohorts else "z"
    method = raw.method and digest(raw.method, [(side, sorted(cohorts[side])) for side in sorted(cohorts)], top)
    return Origin(method, f"{raw.lineage} > {'a' * bool(top)}{name}-norm")


def joined(methods: Iterable[str]) -> str:
    return " ".join(method or UNKNOWN for method in methods)


def require_methods(path: Path, trained_on: str, lineage: str, given: Sequence[Origin], what: str) -> None:
    """Refuse to use the weights in `path` on other methods than those that they were trained on."""
    expected, found = trained_on.split(), joined(origin.method for origin in given).split()
    for number, pair in enumerate(zip(expected, found)):
        if UNKNOWN not in pair and pair[0] != pair[1]:
            if sorted(expected) == sorted(found):
                raise DataError(f"{path}: was trained on {lineage}; give the {what}s in that order")
            raise DataError(
                f"{path}: was trained on {lineage}, and {what} {number + 1} [{given[number].lineage}] is of another "
                "system: its front end, models, impostors or cohort differ"
            )
