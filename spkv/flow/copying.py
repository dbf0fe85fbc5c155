"""Streams of items from archives and outside formats: checked, merged, subset and cut."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from spkv import registry
from spkv.errors import DataError
from spkv.flow.batches import BATCH_BYTES, batches
from spkv.io.archive import Archive
from spkv.io.formats import outside_reader
from spkv.io.header import COLLECTIONS, ITEMS, KINDS, Header
from spkv.io.ids import find_ids
from spkv.io.objects import fingerprint
from spkv.protocols import Array, Rows, select

Batch = tuple[list[str], Rows]


@dataclass(frozen=True)
class Stream:
    path: Path
    header: Header
    shared: Any
    batches: Iterator[Batch]


def _checked(path: Path, items: Iterable[tuple[str, Array]]) -> Iterator[tuple[str, Array]]:
    first = None
    for name, array in items:
        if not re.fullmatch(r'[^\s,;"#\0][^\s,;"\0]*', name):
            raise DataError(
                f"{path}: the id `{name[:80]}` cannot stand in a list (no spaces, commas or quotes); rename it"
            )
        if array.ndim not in (1, 2) or not array.size:
            raise DataError(f"{path}: {name} has shape {array.shape}; features are (frames, d) and vectors (d,)")
        first = first or (name, array.shape)
        if (array.ndim, array.shape[-1]) != (len(first[1]), first[1][-1]):
            raise DataError(f"{path}: {name} has shape {array.shape}, unlike {first[0]} with {first[1]}")
        if not -1e15 < float(array.min()) <= float(array.max()) < 1e15:  # squares must fit float32
            raise DataError(f"{path}: {name} holds NaN, infinity or values beyond 1e15")
        yield name, np.ascontiguousarray(array, np.float32)


def _batched(items: Iterator[tuple[str, Array]], kind: str) -> Iterator[Batch]:
    for first in items:
        batch, size = [first], first[1].nbytes
        while size < BATCH_BYTES and (item := next(items, None)):
            batch.append(item)
            size += item[1].nbytes
        arrays = [array for _, array in batch]
        yield [name for name, _ in batch], {ITEMS[kind]: arrays if kind == "features" else np.stack(arrays)}


def open_stream(path: Path, tag: str) -> Stream:
    if not (reader := outside_reader(path)):
        archive = Archive(path)
        if archive.kind not in COLLECTIONS:
            raise DataError(f"{path}: holds {KINDS[archive.kind][0]}, with no items to subset or convert")
        runs = batches(np.arange(len(archive.ids)), archive.item_bytes, 4096) if archive.ids else []
        return Stream(
            path, archive.header, archive.model, (([archive.ids[i] for i in r], archive.rows(r)) for r in runs)
        )
    items = _checked(path, registry.load(reader)(path))
    if not (first := next(items, None)):
        raise DataError(f"{path}: holds no arrays")
    kind, size = "features" if first[1].ndim == 2 else "vectors", first[1].shape[-1]
    header = Header(kind, fingerprint(kind, size, tag), f"imported {tag or kind}, {size} values")
    return Stream(path, header, None, _batched(chain([first], items), kind))


def merged(
    streams: Sequence[Stream], wanted: list[str] | None, list_path: Path | None, unwanted: set[str]
) -> Iterator[Batch]:
    first, origins, keep = streams[0], dict[str, Path](), set(wanted or ())
    for stream in streams[1:]:
        alike = (stream.header.kind, stream.header.fingerprint) == (first.header.kind, first.header.fingerprint)
        methods = {first.header.scoring, stream.header.scoring} - {""}
        if not alike or len(methods) > 1 or fingerprint(stream.shared) != fingerprint(first.shared):
            raise DataError(
                f"{first.path} [{first.header.lineage}] and {stream.path} [{stream.header.lineage}] "
                "do not belong together"
            )
    for stream in streams:
        for ids, rows in stream.batches:
            for name in ids:
                if name in origins:
                    raise DataError(f"{stream.path}: the id {name} is also in {origins[name]}")
                origins[name] = stream.path
            if wanted is None and not unwanted:
                yield ids, rows
            elif len(
                chosen := np.flatnonzero([(wanted is None or name in keep) and name not in unwanted for name in ids])
            ):
                yield [ids[i] for i in chosen], select(rows, chosen)
    find_ids(wanted or [], list(origins), list_path, " or ".join(str(stream.path) for stream in streams))


def in_pieces(stream: Iterator[Batch], count: int) -> Iterator[Batch]:
    for ids, rows in stream:
        pieces = {
            f"{name}#piece{number}": piece
            for name, frames in zip(ids, rows["frames"])
            for number, piece in enumerate(np.array_split(frames, min(count, len(frames))), 1)
        }
        yield list(pieces), {"frames": list(pieces.values())}
