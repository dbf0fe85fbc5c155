"""Long lists as columns, without a Python object per field."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from spkv.errors import DataError
from spkv.io.lists import TITLE_HINT, spaced
from spkv.protocols import Array

MAX_FIELD = 1024  # bytes
_MASKS = np.array([2 ** (8 * kept) - 1 for kept in range(9)], "<u8")
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Column:
    """Fields as spans of a block's UTF-8 bytes."""

    data: bytes
    starts: Array
    ends: Array

    def texts(self, rows: Array | slice = slice(None)) -> list[str]:
        return [self.data[a:b].decode() for a, b in zip(self.starts[rows].tolist(), self.ends[rows].tolist())]

    def words(self) -> list[Array]:
        """Each field's bytes, eight at a time and padded with zeros."""
        lengths = self.ends - self.starts
        at_every_byte = np.ndarray(len(self.data) - 7, "<u8", self.data, strides=(1,))
        words = [at_every_byte[self.starts + done] for done in range(0, lengths.max(), 8)]
        for number in range(lengths.min() // 8, len(words)):
            words[number] &= _MASKS.take(lengths - 8 * number, mode="clip")
        return words

    def floats(self) -> Array:
        """Raises ValueError if a field is not a number."""
        words = self.words()
        return np.fromiter(map(float, np.column_stack(words).view(f"S{8 * len(words)}").ravel().tolist()), float)


class Numbering:
    """Gives each distinct name a number, from 0."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._bits = 0
        self._known: list[Array] = []  # a cache in front of the dictionary: the words of the name in each slot,
        self._cached = np.empty(0, np.int32)  # and its number

    @property
    def names(self) -> list[str]:
        return list(self._numbers)

    def of_texts(self, names: Sequence[str]) -> Array:
        return np.fromiter(map(self._numbers.__getitem__, names), np.int32, len(names))

    def of(self, column: Column) -> Array:
        words = column.words()
        if len(words) > len(self._known) or 2**self._bits < 8 * len(self._numbers):
            self._bits = max(12, (16 * len(self._numbers)).bit_length())
            self._known = list(np.zeros((max(len(words), len(self._known)), 2**self._bits), np.uint64))
            self._cached = np.zeros(2**self._bits, np.int32)
        words += [np.zeros_like(words[0])] * (len(self._known) - len(words))
        hashes = words[0] * _MIX
        for word in words[1:]:
            hashes = (hashes ^ (hashes >> 29) ^ word) * _MIX
        slots = (hashes >> (64 - self._bits)).view(np.int64)

        def misses() -> Array:
            return np.flatnonzero(
                np.any([known.take(slots) != word for known, word in zip(self._known, words)], axis=0)
            )

        if len(missed := misses()):
            new = np.sort(missed[np.unique(slots[missed], return_index=True)[1]])  # one for each slot
            self._cached[slots[new]] = self.of_texts(column.texts(new))
            for known, word in zip(self._known, words):
                known[slots[new]] = word[new]
            missed = misses()  # names that share a slot with another
        numbers = self._cached.take(slots)
        numbers[missed] = self.of_texts(column.texts(missed))
        return numbers


def wrong_width(path: Path, line: int, fields: list[str], form: str, titled: bool = False) -> DataError:
    comma = len(fields) > 3 and fields[-1][:1].isdigit() and fields[-2].lstrip("+-").isdigit()
    hint = TITLE_HINT if titled else " (numbers take a decimal point, and no comma)" if comma else ""
    return DataError(f"{path}:{line}: expected `{form}`, found {len(fields)} fields: {' '.join(fields)[:80]}{hint}")


def read_columns(
    path: Path, blocks: Iterator[tuple[int, str]], width: int, form: str
) -> Iterator[tuple[Array, list[Column]]]:
    """Line numbers and columns, a block at a time. `width` 0 takes the first rows'."""
    for first_line, text in blocks:
        data = b" " + spaced(text).encode() + b" " * (MAX_FIELD + 8)  # so that any field's words can be read
        codes = np.frombuffer(data, np.uint8)
        blank = codes <= ord(" ")
        edges = np.flatnonzero(blank[1:] != blank[:-1]) + 1
        fields = Column(data, edges[0::2], edges[1::2])
        line_ends = np.flatnonzero(codes == ord("\n"))
        if (
            width
            and np.array_equal(fields.ends[width - 1 :: width], line_ends)
            and len(edges) == 2 * width * len(line_ends)
        ):
            after = np.arange(1, len(line_ends) + 1) * width
        else:
            after = np.searchsorted(fields.starts, line_ends)  # the number of fields up to each line's end
        counts = np.diff(after, prepend=0)
        lines = np.flatnonzero(counts)
        lines = lines[codes[fields.starts[(after - counts)[lines]]] != ord("#")]
        if not len(lines):
            continue
        counts, firsts = counts[lines], (after - counts)[lines]
        titled = not width and len(counts) > 2 and bool(counts[0] != counts[1] == counts[2])
        width = width or int(counts[int(titled)])
        if (counts != width).any():
            row = np.argmax(counts != width)
            texts = fields.texts(slice(firsts[row], firsts[row] + counts[row]))
            raise wrong_width(path, first_line + lines[row], texts, form, titled)
        columns = [Column(data, fields.starts[firsts + i], fields.ends[firsts + i]) for i in range(width)]
        for column in columns:
            if (lengths := column.ends - column.starts).max() > MAX_FIELD:
                raise DataError(f"{path}:{first_line + lines[lengths.argmax()]}: a field of over {MAX_FIELD:,} bytes")
        yield first_line + lines, columns
