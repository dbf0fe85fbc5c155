"""Kaldi ark and scp files.

kaldiio's general readers unpickle, and run commands, when a file tells them to. Only its decoder
of binary matrices is used here, on files that this module opens.
"""

import os
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from spkv.errors import DataError
from spkv.io.atomic import replacing, text_output
from spkv.io.lists import Seen, read_lines
from spkv.io.sources import AUDIO_SUFFIXES, locate, split_entry
from spkv.protocols import Array


class _Bounded:
    """A file that refuses to read past its end, so that a header which lies allocates nothing."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, os.fstat(file.fileno()).st_size

    def read(self, count: int) -> bytes:
        if not 0 <= count <= self._size - self._file.tell():
            raise ValueError("it is truncated, or its header gives a wrong size")
        return self._file.read(count)


def _text_array(file: BinaryIO) -> Array:
    first = file.readline(2**26).strip()
    if not first.startswith(b"["):
        raise ValueError("it is neither a matrix nor a vector")
    if first != b"[" and first.endswith(b"]"):
        return np.array(first[1:-1].split(), np.float64)
    lines = [first[1:]]
    while not lines[-1].endswith(b"]"):
        if not (line := file.readline(2**26)):
            raise ValueError("its closing ] is missing")
        lines.append(line.strip())
    lines[-1] = lines[-1][:-1]
    return np.array([line.split() for line in lines if line.strip()], np.float64)


def _array(file: BinaryIO, place: str) -> Array:
    from kaldiio.matio import read_matrix_or_vector

    start = file.tell()
    mark = file.read(6)
    file.seek(start)
    try:
        if not mark.startswith(b"\0B"):
            return _text_array(file)
        if not re.match(rb"([FD][MV]|CM[23]?) ", mark[2:]):
            raise ValueError("it is not a matrix or vector of floats")
        with np.errstate(all="ignore"):
            return read_matrix_or_vector(_Bounded(file))
    except (ValueError, AssertionError, struct.error) as error:
        raise DataError(f"{place}: not readable as Kaldi data: {str(error)[:100] or 'a bad header'}") from None


def read_ark(path: Path) -> Iterator[tuple[str, Array]]:
    with open(path, "rb") as file:
        while (ahead := file.read(4096)).strip():
            if not (match := re.match(rb"\s*([^\s\0]+)[ \t]", ahead)):
                raise DataError(f"{path}: not a Kaldi archive at byte {file.tell() - len(ahead)}")
            file.seek(match.end() - len(ahead), os.SEEK_CUR)
            name = match[1].decode(errors="replace")
            yield name, _array(file, f"{path}: {name[:80]}")


class Entry(NamedTuple):
    name: str
    file: str
    offset: int
    ranges: tuple[slice, ...]


def scp_entries(path: Path) -> list[Entry]:
    """Lines `id file[:offset][[first:last,first:last]]`; Kaldi's ranges include their last index."""
    seen, entries = Seen(path), []
    for number, line in read_lines(path, "id path"):
        name, rest = split_entry(path, number, line, "id file.ark:offset")
        seen.add(name, number)
        if rest.endswith("|") or rest.startswith("|"):
            raise DataError(f"{path}:{number}: a command; importing runs none (for audio, use `spkv extract`)")
        span = r"(?:\d{1,9}:\d{1,9}|:)"
        match = re.fullmatch(rf"(.*?)(?::(\d{{1,18}}))?(?:\[({span}(?:,{span})?)\])?", rest)
        assert match  # the first group takes anything
        limits = [text.split(":") for text in match[3].split(",")] if match[3] else []
        ranges = tuple(slice(int(first), int(last) + 1) if first else slice(None) for first, last in limits)
        entries.append(Entry(name, locate(match[1], path), int(match[2] or 0), ranges))
    seen.refuse_repeats()
    return entries


def read_scp(path: Path) -> Iterator[tuple[str, Array]]:
    for ark, entries in groupby(scp_entries(path), key=lambda entry: entry.file):
        if Path(ark).suffix.lower() in AUDIO_SUFFIXES:
            raise DataError(f"{path}: lists audio; run `spkv extract` on it")
        with open(ark, "rb") as file:
            for entry in entries:
                file.seek(entry.offset)
                array = _array(file, f"{ark}: {entry.name}")
                # Kaldi lets a range of rows overshoot by 3, for the rounding of segment times.
                if len(entry.ranges) > array.ndim or any(
                    (span.stop or 0) > size + slack for span, size, slack in zip(entry.ranges, array.shape, (3, 0))
                ):
                    raise DataError(f"{path}: the range of {entry.name} does not fit its shape {array.shape}")
                yield entry.name, array[entry.ranges]


def write_ark(path: Path, items: Iterable[tuple[str, Array]], compress: bool) -> None:
    """A path ending in .scp gets that index and an .ark beside it."""
    from kaldiio.matio import write_array

    indexed = path.suffix.lower() == ".scp"
    ark = path.with_suffix(".ark") if indexed else path
    with ExitStack() as stack:
        index = stack.enter_context(text_output(path, "a Kaldi index")) if indexed else None
        file = stack.enter_context(open(stack.enter_context(replacing(ark, "a Kaldi archive")), "wb"))
        for name, array in items:
            file.write(f"{name} ".encode())
            if index:
                index.write(f"{name} {ark.absolute()}:{file.tell()}\n")
            write_array(file, array, compression_method=1 if compress and array.ndim == 2 else None)
        if index:
            index.flush()  # a full disk must show before either file is renamed
