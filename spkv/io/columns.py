"""Long lists as columns, without a Python object per field."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import count
from pathlib import Path

import numpy as np

from spkv.errors import DataError
from spkv.io.lists import TITLE_HINT, spaced
from spkv.protocols import Array

MAX_FIELD = 1024  # bytes
_MIX = np.uint64(0x9E3779B97F4A7C15)


@cache
def _masks(width: int) -> Array:
    """Row k keeps the first k bytes of `width` words."""
    return (np.tri(8 * width + 1, 8 * width, -1, np.uint8) * 255).view(np.uint64)


@dataclass(frozen=True)
class Column:
    """Fields as spans of a block's UTF-8 bytes."""

    data: bytes
    starts: Array
    lengths: Array

    def texts(self, rows: Array | slice = slice(None)) -> list[str]:
        return [self.data[a : a + n].decode() for a, n in zip(self.starts[rows].tolist(), self.lengths[rows].tolist())]

    def words(self, least: int = 1) -> Array:
        """(n, least or more): each field's bytes, eight at a time and padded with zeros."""
        width = max(least, (int(self.lengths.max()) + 7) // 8)
        at_every_byte = np.ndarray(len(self.data) - 8 * width, f"V{8 * width}", self.data, strides=(1,))
        words = at_every_byte[self.starts].view(np.uint64).reshape(-1, width)
        words &= _masks(width).take(self.lengths, axis=0)
        return words

    def floats(self) -> Array:
        """Raises ValueError if a field is not a number."""
        words = self.words()
        return words.view(f"S{words[0].nbytes}").ravel().astype(float)


class Numbering:
    """Gives each distinct name a number, from 0."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._known = np.empty((0, 1), np.uint64)  # a hash table in front of the dictionary: each slot's name,
        self._cached = np.empty(0, np.int32)  # and its number

    @property
    def names(self) -> list[str]:
        return list(self._numbers)

    def of_texts(self, names: Sequence[str]) -> Array:
        return np.fromiter(map(self._numbers.__getitem__, names), np.int32, len(names))

    def of(self, column: Column) -> Array:
        words = column.words(self._known.shape[1])
        width, most = words.shape[1], len(self._numbers) + len(words)
        if width > self._known.shape[1] or len(self._known) < 2 * most:
            self._known = np.zeros((4 << most.bit_length(), width), np.uint64)
            self._cached = np.zeros(len(self._known), np.int32)
        hashes = words[:, 0] * _MIX
        for word in words.T[1:]:
            hashes = (hashes ^ (hashes >> 29) ^ word) * _MIX
        slots = (hashes >> (65 - len(self._known).bit_length())).view(np.int64)
        rows, numbers = np.arange(len(slots)), self._cached.take(slots)
        while len(missed := np.flatnonzero(reduce(np.logical_or, (self._known.take(slots, axis=0) != words).T))):
            rows, words, slots = (values.take(missed, axis=0) for values in (rows, words, slots))
            taken = self._known.take(width * slots) != 0  # no name starts with a zero
            if len(free := np.flatnonzero(~taken & np.append(True, slots[1:] != slots[:-1]))):
                new = np.sort(free[np.unique(slots[free], return_index=True)[1]])  # one for each slot
                self._known[slots[new]], self._cached[slots[new]] = words[new], self.of_texts(column.texts(rows[new]))
            slots = (slots + taken) & (len(self._known) - 1)
            numbers[rows] = self._cached.take(slots)
        return numbers


def wrong_width(path: Path, line: int, fields: list[str], form: str, titled: bool = False) -> DataError:
    comma = len(fields) > 3 and fields[-1][:1].isdigit() and fields[-2].lstrip("+-").isdigit()
    hint = TITLE_HINT if titled else " (numbers take a decimal point, and no comma)" if comma else ""
    return DataError(f"{path}:{line}: expected `{form}`, found {len(fields)} fields: {' '.join(fields)[:80]}{hint}")


def _split(text: str) -> tuple[Column, Array]:
    """The fields of whole lines, and the number of fields up to each line's end."""
    data = b"".join([b" ", spaced(text).encode(), b" " * (MAX_FIELD + 8)])  # so that any field's words can be read
    codes = np.frombuffer(data, np.uint8)[: -MAX_FIELD - 8]
    blanks = np.flatnonzero(codes <= ord(" "))
    starts = blanks[:-1] + 1
    lengths = blanks[1:] - starts
    after = np.flatnonzero(codes.take(blanks) == ord("\n"))
    if not lengths.all():  # blanks in a row have nothing between them
        real = lengths > 0
        starts, lengths, after = starts[real], lengths[real], real.cumsum()[after - 1]
    return Column(data, starts, lengths), after


def read_columns(
    path: Path, blocks: Iterator[tuple[int, str]], width: int, form: str
) -> Iterator[tuple[Array, list[Column]]]:
    """Line numbers and columns, a block at a time. `width` 0 takes the first rows'."""
    for first_line, text in blocks:
        fields, after = _split(text)
        counts = after - np.append(0, after)[:-1]
        lines = np.flatnonzero(counts)
        if "#" in text:
            comments = np.frombuffer(fields.data, np.uint8)[fields.starts[(after - counts)[lines]]] == ord("#")
            kept = np.repeat(~comments, counts[lines])
            fields, lines = Column(fields.data, fields.starts[kept], fields.lengths[kept]), lines[~comments]
        if not len(lines):
            continue
        counts = counts[lines]
        titled = not width and len(counts) > 2 and bool(counts[0] != counts[1] == counts[2])
        width = width or int(counts[int(titled)])
        if (counts != width).any():
            row = np.argmax(counts != width)
            texts = fields.texts(slice(row * width, row * width + counts[row]))
            raise wrong_width(path, first_line + lines[row], texts, form, titled)
        if fields.lengths.max() > MAX_FIELD:
            line = first_line + lines[fields.lengths.argmax() // width]
            raise DataError(f"{path}:{line}: a field of over {MAX_FIELD:,} bytes")
        columns = [Column(fields.data, fields.starts[i::width], fields.lengths[i::width]) for i in range(width)]
        yield first_line + lines, columns
