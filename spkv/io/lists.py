"""Text lists as people save them. Every list reader starts here.

Fields are separated by spaces, tabs, commas or semicolons, and may be quoted. Blank lines and lines
that start with # are skipped, and so is a header row with any title above it.
"""

import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, count
from pathlib import Path
from typing import IO

import numpy as np

from spkv.errors import DataError

MAX_LINE = 2**24  # characters; a speaker's line in spk2utt can be long
BLOCK = 2**19
TITLE_HINT = " (if this line is a title or header, start it with #)"

_COLUMN = re.compile(
    r"((?:(?:model|enrol+(?:ment)?|test|seg(?:ment)?|utt(?:erance)?|rec(?:ording)?|speaker|spk|session|file|wav|"
    r"audio|path|score|llr|label|key|target|trial|gender|sex|start|begin|end|side|channel|condition|decision|"
    r"id|name|type|time|is|col(?:umn)?)s?\d?)+)"
)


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


def _header(line: str) -> list[str]:
    """The column names if `line` is a header: its first two cells are usual names for columns."""
    cells = re.split(r"[\t,;]", line) if re.search(r"[\t,;]", line.strip()) else line.split()
    names = [name for cell in cells if (name := re.sub(r"""[\s_"'-]""", "", cell.lower()))]
    known = [len(name) < 40 and bool(_COLUMN.fullmatch(name)) for name in names]
    # Ids such as `spk1 utt1` look like column names; `file1 file2` in a header comes with a plain name.
    numbered = [name[:-1] for name in names if name[-1].isdigit()]
    pair = len(numbered) == 2 and numbered[0] == numbered[1] and not {"target", "key"} & set(names)
    is_header = len(names) >= 2 and all(known[:2])
    plain = not re.search(r"\d", "".join(names[:3])) or (pair and len(names) == 3)
    return names if is_header and plain else []


def read_blocks(path: Path) -> tuple[list[str], Iterator[tuple[int, str]]]:
    """The header's column names (or none), and (first line number, whole lines) for what follows."""
    blocks = _raw_blocks(path)
    _, text = next(blocks, (1, ""))
    lines = text.split("\n", 10)
    for number, line in enumerate(lines[:-1], 1):
        if not line.lstrip().startswith("#") and (names := _header(line)):
            above = [fields for earlier in lines[: number - 1] if (fields := spaced(earlier).split())]
            if not any(len(fields) == len(names) and _looks_like_data(fields) for fields in above):
                return names, chain([(number + 1, "\n".join(lines[number:]))], blocks)
    return [], chain([(1, text)], blocks)


def _looks_like_data(fields: list[str]) -> bool:
    """Titles are words; a row above a header-like row is kept rather than lost."""
    return not fields[0].startswith("#") and not (fields[0].istitle() and fields[0].isalpha())


_ROLES = ("path|wav|audio", "speaker|spk|model", "session", "sex|gender|m\\|f", "utt|rec|seg|^id$", "start", "end")


def _check_order(path: Path, header: list[str], form: str) -> None:
    """These lists are read by position, so a header must not announce another order."""

    def role(name: str) -> str:
        return next((pattern for pattern in _ROLES if re.search(pattern, name)), name)

    first, *later = map(role, form.split() or [""])
    if header and role(header[0]) != first and role(header[0]) in later and first in map(role, header[1:]):
        raise DataError(f"{path}: its header has `{' '.join(header)}`; put the columns in the order `{form}`")
    if form.endswith("path") and len(header) > 2:
        raise DataError(f"{path}: its header has `{' '.join(header)}`; keep only the columns `{form}`")


def _content(path: Path, form: str) -> Iterator[tuple[int, str, list[str]]]:
    """(line number, line, fields) for each line with content; an empty list is an error."""
    header, blocks = read_blocks(path)
    _check_order(path, header, form)
    empty = True
    for first, text in blocks:
        for row in zip(count(first), text.split("\n"), map(str.split, spaced(text).split("\n"))):
            if row[2] and row[2][0][0] != "#":
                empty = False
                yield row
    if empty:
        raise DataError(f"{path}: the list is empty")


def read_lines(path: Path, form: str = "") -> Iterator[tuple[int, str]]:
    return ((number, line.strip()) for number, line, _ in _content(path, form))


def read_rows(path: Path, form: str, least: int, most: int | None = None) -> Iterator[tuple[int, list[str]]]:
    """(line number, fields) for a list whose lines look like `form`."""
    hint, most = TITLE_HINT, most or MAX_LINE
    for number, line, fields in _content(path, form):
        if not least <= len(fields) <= most:
            raise DataError(f"{path}:{number}: expected `{form}`, found `{line.strip()[:80]}`{hint}")
        hint = ""
        yield number, fields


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
