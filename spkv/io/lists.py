"""Text lists as people save them. Every list reader starts here.

Fields are separated by spaces, tabs, commas or semicolons, and may be quoted. Blank lines and lines
that start with # are skipped, and so is a header row with any title above it. A line that can be data is data,
unless it is the first and plainly names the list's columns.
"""

import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import IO

import numpy as np

from spkv.errors import DataError, note
from spkv.io.headings import could_head, has_extra, heads, holds

MAX_LINE = 2**24  # characters; a speaker's line in spk2utt can be long
BLOCK = 2**19
TITLE_HINT = " (if this line is a title or header, start it with #)"

Check = Callable[[list[str]], bool]
DataCheck = Callable[[list[str], list[str]], bool]  # of a line's fields, given the next line's
Row = tuple[int, str, list[str]]  # line number, line, fields


def _open(path: Path) -> IO[str]:
    if str(path) == "-":
        return open(sys.stdin.fileno(), encoding="utf-8-sig", closefd=False)
    if path.suffix.lower() == ".gz":
        import gzip

        return gzip.open(path, "rt", encoding="utf-8-sig")
    return open(path, encoding="utf-8-sig")


def _raw_blocks(path: Path) -> Iterator[tuple[int, str]]:
    line = 1
    try:
        with _open(path) as file:
            while text := file.read(BLOCK):
                tail = file.readline(MAX_LINE)
                if len(tail) == MAX_LINE:
                    raise DataError(f"{path}:{line + text.count(chr(10))}: a line of over {MAX_LINE:,} characters")
                text += tail
                if "\0" in text:
                    raise DataError(f"{path}: not a text list; if it is one, save it as UTF-8")
                yield line, text.replace("\ufeff", "") + ("" if text.endswith("\n") else "\n")
                line += int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == 10))  # 4x str.count's speed
    except UnicodeDecodeError as error:
        raise DataError(f"{path}: not a UTF-8 text list; if it is a list, save it as UTF-8") from error
    except (EOFError, zlib.error, OSError) as error:
        raise DataError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def spaced(text: str) -> str:
    """The text with every separator and quote turned into a space."""
    for mark in ',;"\N{NO-BREAK SPACE}':
        text = text.replace(mark, " ")
    return text


def _cells(line: str) -> list[str]:
    """In a delimited line, a cell may hold spaces."""
    cells = re.split(r"[\t,;]", line) if re.search(r"[\t,;]", line.lstrip(" ").rstrip(" ")) else line.split()
    return [text for cell in cells if (text := cell.strip().strip('"').strip())]


def _find_header(path: Path, text: str, is_data: DataCheck, names_columns: Check) -> int | None:
    """The index of the header among the first lines."""
    lines = text.split("\n", 10)[:-1]
    rows = [(i, fields) for i, line in enumerate(lines) if (fields := spaced(line).split()) and fields[0][0] != "#"]
    doubtful = None
    for place, (index, fields) in enumerate(rows):
        names, (next_index, below) = _cells(lines[index]), rows[min(place + 1, len(rows) - 1)]
        data = is_data(fields, below)
        if names_columns(names) and not (data and _are_ids(fields[:2], lines[index], text)):
            if doubtful is not None:
                note(f"{path}:{doubtful + 1}: left out, as the title above the header on line {index + 1}")
            return index
        if data and len(names) > 1:
            if place or next_index <= index + 1:  # a title that could be data stands alone above a blank line
                break
            doubtful = index
    return None


def _are_ids(fields: list[str], line: str, text: str) -> bool:
    """Ids such as `utt1` and `test` look like column names, but have a digit or come again."""
    return bool(re.search(r"\d", line)) or not set(spaced(text.partition(line)[2][: 2**16]).split()).isdisjoint(fields)


def read_blocks(path: Path, is_data: DataCheck, names_columns: Check) -> tuple[list[str], Iterator[tuple[int, str]]]:
    """The header's column names (or none), and (first line number, whole lines) for what follows."""
    blocks = _raw_blocks(path)
    _, text = next(blocks, (1, ""))
    if (index := _find_header(path, text, is_data, names_columns)) is None:
        return [], chain([(1, text)], blocks)
    *above, rest = text.split("\n", index + 1)
    return _cells(above[-1]), chain([(index + 2, rest)], blocks)


def read_table(path: Path, form: str, least: int = 1, most: int | None = None) -> tuple[list[str], Iterator[Row]]:
    """The header (or none) and the rows of a list whose lines look like `form`. An empty list is an error."""
    widths = range(least, (most or MAX_LINE) + 1)
    header, blocks = read_blocks(
        path, lambda row, _: len(row) in widths and holds(form, row), partial(could_head, form)
    )
    if not heads(form, header):  # these lists are read by position
        raise DataError(f"{path}: its header has `{' '.join(header)}`; put the columns in the order `{form}`")
    if has_extra(form, header):
        raise DataError(f"{path}: its header has `{' '.join(header)}`; keep only the columns `{form}`")

    def rows() -> Iterator[Row]:
        hint, empty = "" if header else TITLE_HINT, True
        for first, text in blocks:
            for number, line, fields in zip(count(first), text.split("\n"), map(str.split, spaced(text).split("\n"))):
                if fields and fields[0][0] != "#":
                    if len(fields) not in widths:
                        raise DataError(f"{path}:{number}: expected `{form}`, found `{line.strip()[:80]}`{hint}")
                    hint, empty = "", False
                    yield number, line, fields
        if empty:
            raise DataError(f"{path}: the list is empty")

    return header, rows()


def read_lines(path: Path, form: str) -> Iterator[tuple[int, str]]:
    return ((number, line.strip()) for number, line, _ in read_table(path, form)[1])


def read_rows(path: Path, form: str, least: int, most: int | None = None) -> Iterator[tuple[int, list[str]]]:
    return ((number, fields) for number, _, fields in read_table(path, form, least, most)[1])


_repeats: ContextVar[list[str] | None] = ContextVar("repeats", default=None)


@contextmanager
def tolerating_repeats(problems: list[str]) -> Iterator[None]:
    """Within the block, readers add repeated ids to `problems` and go on, so that later checks can run."""
    token = _repeats.set(problems)
    try:
        yield
    finally:
        _repeats.reset(token)


def refuse_repeat(message: str) -> None:
    if (problems := _repeats.get()) is None:
        raise DataError(message)
    problems.append(message)


class Seen:
    """Refuses an id that a list gives twice, with both line numbers."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[str, int] = {}
        self.repeats: list[str] = []

    def add(self, name: str, line: int) -> None:
        if (first := self._lines.setdefault(name, line)) != line:
            self.repeats.append(f"{self._path}: {name} is on both line {first} and line {line}")

    def refuse_repeats(self) -> None:
        if self.repeats:
            more = [f"... and {len(self.repeats) - 20} more"] if len(self.repeats) > 20 else []
            refuse_repeat("\n".join(self.repeats[:20] + more))


def read_groups(path: Path, form: str, least: int = 2, most: int | None = None) -> dict[str, list[str]]:
    """Lines `key value...`, such as an enrolment list or spk2utt."""
    seen, groups = Seen(path), {}
    for number, (key, *values) in read_rows(path, form, least, most):
        seen.add(key, number)
        if len(set(values)) < len(values):
            raise DataError(f"{path}:{number}: the line of {key} names a recording twice")
        groups[key] = values
    seen.refuse_repeats()
    return groups


def read_map(path: Path, form: str) -> dict[str, str]:
    seen, values = Seen(path), {}
    for number, (key, value) in read_rows(path, form, 2, 2):
        seen.add(key, number)
        values[key] = value
    seen.refuse_repeats()
    return values


def read_enrolment(path: Path) -> dict[str, list[str]]:
    return read_groups(path, "model recording...")


def read_ids(path: Path) -> list[str]:
    """The first field of each line."""
    return list(read_groups(path, "id ...", 1))
