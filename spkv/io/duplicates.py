"""Finding the same audio under different ids: copies in any lossless format, links, and overlapping segments."""

import hashlib
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import soundfile

from spkv.io.sources import Recording, Source
from spkv.parallel import slices, thread_map

GLANCE = 2**12  # samples of each file that are read; only files that agree on these, and in length, are read whole
SHARED = 0.1  # seconds that two recordings may have in common
SMALLEST = 2**10  # bytes of a file that is compared without decoding it


class Contents(NamedTuple):
    channels: list[bytes]  # a digest of each; empty for silence
    seconds: float = math.inf


class Span(NamedTuple):
    sound: bytes
    start: float
    end: float


def _decoded(path: str, whole: bool) -> Contents:
    with soundfile.SoundFile(os.fsencode(path)) as file:
        digests = [hashlib.sha256(f"{file.samplerate} {file.frames}".encode()) for _ in range(file.channels)]
        heard = np.full(file.channels, not whole)
        while len(block := file.read(2**18 if whole else GLANCE, "float32", always_2d=True)):
            heard |= block.any(axis=0)
            for digest, samples in zip(digests, block.T):
                digest.update(samples.tobytes())
            if not whole:
                break
        return Contents([own.digest() * bool(loud) for own, loud in zip(digests, heard)], file.frames / file.samplerate)


def _contents(source: Source, whole: bool) -> Contents:
    """What cannot be decoded here is compared by its bytes, and a command by its text. Two sides are assumed."""
    name = source.command.encode(errors="replace")
    if not name:
        if not os.path.isfile(source.path) or (size := os.path.getsize(source.path)) < SMALLEST:
            return Contents([b""])
        try:
            return _decoded(source.path, whole)
        except (soundfile.SoundFileError, TypeError):  # the second is for headerless audio
            try:
                with open(source.path, "rb") as file:
                    name = hashlib.file_digest(file, "sha256").digest() if whole else b"%d" % size + file.read(GLANCE)
            except OSError:
                return Contents([b""])
    return Contents([hashlib.sha256(name).digest() + side for side in (b"a", b"b")])


def _read_all(sources: Sequence[Source], whole: bool) -> dict[Source, Contents]:
    parts = thread_map(lambda part: [_contents(own, whole) for own in sources[part]], slices(len(sources), 64))
    return dict(zip(sources, (contents for part in parts for contents in part)))


def spans(recordings: Sequence[Recording]) -> list[Span]:
    """Recordings of one sound get the same `sound`, which is empty if they are silent or missing."""
    contents = _read_all(list(dict.fromkeys(recording.source for recording in recordings)), whole=False)
    counts = Counter(digest for own in contents.values() for digest in own.channels if digest)
    contents |= _read_all(
        [source for source, own in contents.items() if max(map(counts.__getitem__, own.channels)) > 1], True
    )

    def span(recording: Recording) -> Span:
        channels, seconds = contents[recording.source]
        end = seconds if recording.end is None else min(recording.end, seconds)
        return Span(channels[min(recording.channel or 0, len(channels) - 1)], recording.start, end)

    return list(map(span, recordings))


def overlap(first: Span, second: Span) -> bool:
    shared = min(first.end, second.end) - max(first.start, second.start)
    return bool(first.sound) and first.sound == second.sound and shared > SHARED


def repeats(found: Sequence[Span], ranks: Sequence[int] | None = None) -> Iterator[tuple[int, int]]:
    """(later, earlier) positions that share audio. Without `ranks`, leaving out each later one leaves no overlap;
    with them, only spans of different ranks count, and the higher rank is the later."""
    groups = defaultdict(list)
    for position, span in enumerate(found):
        groups[span.sound].append(position)
    for group in (own for sound, own in groups.items() if sound and len(own) > 1):
        furthest: dict[int, int] = {}  # of each rank, the span so far that ends last
        for position in sorted(group, key=lambda i: found[i].start):
            rank = ranks[position] if ranks else 0
            met = {own: i for own, i in furthest.items() if overlap(found[i], found[position])}
            if not ranks and met:
                yield position, met[0]
                continue
            yield from ((position, i) if own < rank else (i, position) for own, i in met.items() if own != rank)
            furthest[rank] = max(furthest.get(rank, position), position, key=lambda i: found[i].end)
