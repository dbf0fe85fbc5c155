"""Trial lists, keys and score lists, held as integer columns so that ten million lines are cheap."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import IO

import numpy as np

from spkv.errors import DataError, about, examples
from spkv.io.columns import Column, Numbering, read_columns, wrong_width
from spkv.io.headings import role
from spkv.io.ids import near_miss, positions_of
from spkv.io.layouts import FORMS, Layout, from_header, from_rows, is_label, is_trial, names_trials
from spkv.io.lists import TITLE_HINT, read_blocks, refuse_repeat
from spkv.linalg import sort_integers
from spkv.parallel import slices
from spkv.protocols import Array


@dataclass(frozen=True)
class Trials:
    models: list[str]
    tests: list[str]
    model: Array  # (n,) positions in `models`
    test: Array  # (n,) positions in `tests`
    values: Array  # (n,) scores, labels (true for a target), or zeros

    def __len__(self) -> int:
        return len(self.model)

    def name(self, trial: int) -> str:
        return f"{self.models[self.model[trial]]} {self.tests[self.test[trial]]}"

    def subset(self, chosen: Array) -> "Trials":
        return replace(self, model=self.model[chosen], test=self.test[chosen], values=self.values[chosen])

    def compact(self) -> "Trials":
        """Without the names that no trial uses."""
        sides = []
        for names, numbers in (self.models, self.model), (self.tests, self.test):
            used = np.bincount(numbers, minlength=len(names)) > 0
            sides.append((list(compress(names, used)), (np.cumsum(used, dtype=np.int32) - 1)[numbers]))
        return Trials(sides[0][0], sides[1][0], sides[0][1], sides[1][1], self.values)

    def codes(self) -> Array:
        return self.model.astype(np.int64) * len(self.tests) + self.test

    def locate(self, wanted: "Trials") -> Array:
        """The position here of each trial of `wanted`, or -1."""
        absent = -len(self.models) * len(self.tests)  # makes any code negative
        model, test = positions_of(wanted.models, self.models), positions_of(wanted.tests, self.tests)
        codes = np.where(model < 0, absent, model * len(self.tests)).take(wanted.model)
        codes += np.where(test < 0, absent, test).take(wanted.test)
        own = self.codes()
        if np.array_equal(codes, own):
            return np.arange(len(own))
        (own, order), (codes, asked) = sort_integers(own), sort_integers(codes)  # sorted look-ups stay in cache
        if not np.array_equal(codes, own):
            places = np.searchsorted(own, codes).clip(max=len(own) - 1)
            order = np.where(own[places] == codes, order[places], -1)
        found = np.empty(len(codes), np.int64)
        found[asked] = order
        return found

    def values_for(self, wanted: "Trials", source: object, asker: object, hint: str = "") -> Array:
        positions = self.locate(wanted)
        if len(missing := np.flatnonzero(positions < 0)):
            lacking = wanted.subset(missing[:1000])
            near = near_miss([wanted.models[i] for i in lacking.model], self.models)
            near = near or near_miss([wanted.tests[i] for i in lacking.test], self.tests)
            raise DataError(
                f"{source}: no score for {len(missing):,} of the {len(wanted):,} trials of {asker}: "
                f"{examples([wanted.name(i) for i in missing[:4]])}{near}{hint}"
            )
        return self.values.take(positions)


def all_pairs(models: list[str], tests: list[str]) -> Trials:
    model, test = np.indices((len(models), len(tests)), dtype=np.int32).reshape(2, -1)
    return Trials(models, tests, model, test, np.zeros(len(model), bool))


def make_trials(rows: Sequence[tuple[str, str, object]]) -> Trials:
    models, tests = Numbering(), Numbering()
    model, test = models.of_texts([row[0] for row in rows]), tests.of_texts([row[1] for row in rows])
    return Trials(models.names, tests.names, model, test, np.array([row[2] for row in rows]))


def _is_score(text: str) -> bool:
    try:
        return bool(np.isfinite(float(text.encode())))
    except ValueError:
        return False


def _parse_values(path: Path, lines: Array, column: Column, value: str, layout: Layout, spellings: Numbering) -> Array:
    if value == "trial":
        return np.zeros(len(lines), bool)
    with suppress(KeyError, ValueError):
        if value == "label":
            numbers = spellings.of(column)
            return np.array([layout.labels[text.lower()] for text in spellings.names]).take(numbers)
        if np.isfinite(scores := column.floats()).all():
            return scores
    fits, expected = (_is_score, "a finite number") if value == "score" else (is_label, "target or nontarget")
    line, text = next((line, text) for line, text in zip(lines, column.texts()) if not fits(text))
    raise DataError(f"{path}:{line}: the {value} `{text[:40]}` is not {expected}{TITLE_HINT if line == 1 else ''}")


def _read(path: Path, value: str, choice: str = "") -> Trials:
    header, blocks = read_blocks(path, partial(is_trial, value), names_trials)
    with about(path):
        layout = from_header(header, value, choice) if header else None
    side = next((i for i, name in enumerate(header) if role(name) == "side"), None)
    models, tests, spellings = Numbering(), Numbering(), Numbering()
    parts = []
    for lines, columns in read_columns(path, blocks, len(header), " ".join(header) or FORMS[value]):
        with about(path):
            layout = layout or from_rows([column.texts(slice(100)) for column in columns], value, choice)
        if not layout:
            raise wrong_width(path, lines[0], [column.texts(slice(1))[0] for column in columns], FORMS[value])
        if side is not None:  # SRE 2016 and later: a test is a segment and a side, which is `a` if it has one
            sided = zip(columns[layout.test].texts(), map(str.upper, columns[side].texts()))
            test = tests.of_texts([name if own == "A" else f"{name}-{own}" for name, own in sided])
        else:
            test = tests.of(columns[layout.test])
        values = _parse_values(path, lines, columns[layout.value], value, layout, spellings)
        parts.append((models.of(columns[layout.model]), test, values, lines))
    if not parts:
        raise DataError(f"{path}: the list is empty")
    *numbers, lines = map(np.concatenate, zip(*parts))
    trials = Trials(models.names, tests.names, *numbers)
    ordered = np.sort(trials.codes())
    if len(repeats := ordered[1:][ordered[1:] == ordered[:-1]]):
        first, second = np.flatnonzero(trials.codes() == repeats[0])[:2]
        refuse_repeat(
            f"{path}: the trial `{trials.name(first)}` is on both line {lines[first]} and line {lines[second]} "
            f"({len(repeats):,} repeats in all)"
        )
    return trials


def read_trials(path: Path) -> Trials:
    return _read(path, "trial")


def read_key(path: Path) -> Trials:
    return _read(path, "label")


def read_score_list(path: Path, column: str = "") -> Trials:
    """`column` names the scores in a header, or counts to them from 1."""
    return _read(path, "score", column)


def write_lines(file: IO[str], trials: Trials, form: str, *columns: Array) -> None:
    """Lines `model test ...`, which end with the columns in the %-format `form`."""
    models, tests = np.array(trials.models, object), np.array(trials.tests, object)
    for part in slices(len(trials), 2**12):
        fields = [models[trials.model[part]], tests[trials.test[part]], *(column[part] for column in columns)]
        file.write(f"%s %s {form}\n" * len(fields[0]) % tuple(np.stack(fields, axis=1).ravel().tolist()))
