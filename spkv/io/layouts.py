"""Which columns of a trial list, key or score list hold the model, the test and the value."""

from collections.abc import Callable
from typing import NamedTuple

from spkv.errors import DataError
from spkv.io.headings import is_number, plain, role, trial_sides

WORDS = {
    **dict.fromkeys(("target", "tgt", "same"), True),
    **dict.fromkeys(("nontarget", "non-target", "non_target", "imp", "impostor", "imposter", "different"), False),
}
ANSWERS = dict.fromkeys(("1", "true", "yes"), True) | dict.fromkeys(("0", "-1", "false", "no"), False)
LABELS = WORDS | ANSWERS
DECISIONS = {"accept", "reject", "unsure", "target", "nontarget"}
FORMS = {"trial": "model test", "label": "model test target|nontarget", "score": "model test score"}


class Layout(NamedTuple):
    model: int
    test: int
    value: int = 0
    labels: dict[str, bool] = LABELS


def is_label(text: str) -> bool:
    return text.lower() in LABELS


def is_trial(value: str, fields: list[str], below: list[str]) -> bool:
    """Whether a line could be one of a list without a header."""
    if any(own.lower() in WORDS and other.lower() in ANSWERS for own, other in zip(fields[::2], below[::2])):
        return False  # `target` heads a column of 1 and 0
    checks = {"trial": (is_label, is_number), "label": (is_label,), "score": (is_number,)}[value]
    if len(fields) == 4 and value == "score":
        return fields[3] in DECISIONS and is_number(fields[2])
    if len(fields) == 3:
        return any(check(fields[0]) or check(fields[2]) for check in checks)
    return len(fields) == 2 and value == "trial"


def names_trials(names: list[str]) -> bool:
    return sum(role(name) not in ("", "condition", "channel", "sex", "session") for name in names) >= 2


def from_header(names: list[str], value: str, choice: str) -> Layout:
    """`choice` is the name of the score column, or its number from 1."""
    shown = f"its header has `{' '.join(names)}`"
    if not (sides := trial_sides(names)):
        raise DataError(f"{shown}; name the two sides of a trial `model` and `test`")
    if value == "trial":
        return Layout(*sides)
    if choice:
        found = [i for i, name in enumerate(names) if plain(choice) in (plain(name), str(i + 1)) and i not in sides]
    else:
        found = [i for i, name in enumerate(names) if role(name).replace("impostor", "label") == value]
    if len(found) != 1:
        fault = (
            f"`{choice}` is not one of its other columns"
            if choice
            else f"{len(found) or 'no'} columns could hold the {value}"
        )
        remedy = "choose one with --score-column" if value == "score" else "name the right one, and no other, `label`"
        raise DataError(f"{shown}, and {fault}; {remedy}")
    if role(names[found[0]]) == "impostor":
        return Layout(*sides, found[0], WORDS | {text: not answer for text, answer in ANSWERS.items()})
    return Layout(*sides, found[0])


def _likeness(cells: list[str], value: str) -> float:
    """How much a column looks like the values. Ids are often whole numbers, and scores seldom."""

    def share(check: Callable[[str], bool]) -> float:
        return sum(map(check, cells)) / len(cells)

    whole = {"score": 0.4, "trial": 0}.get(value, 0) if all(cell.isdigit() for cell in cells) else 1
    scores = share(is_number) * whole
    return {"label": share(is_label), "score": scores, "trial": max(share(is_label), scores)}[value]


def from_rows(columns: list[list[str]], value: str, choice: str) -> Layout | None:
    """The value comes last, unless the first column is far more like it, as in VoxCeleb."""
    if choice.isdecimal():
        if len(columns) < 3 or not 1 <= int(choice) <= len(columns):
            raise DataError(f"it has {len(columns)} columns, so --score-column {choice} cannot be its scores")
        model, test, *_ = (i for i in range(len(columns)) if i + 1 != int(choice))
        return Layout(model, test, int(choice) - 1)
    if len(columns) == 2 and value == "trial":
        return Layout(0, 1)
    if len(columns) == 4 and value == "score" and {*columns[3]} <= DECISIONS:
        return Layout(0, 1, 2)
    if len(columns) != 3:
        return None
    a_key = all(cell.lower() in WORDS for cell in columns[2])
    first = not a_key and _likeness(columns[0], value) > max(2 * _likeness(columns[2], value), 0.39)
    return Layout(1, 2, 0) if first else Layout(0, 1, 2)
