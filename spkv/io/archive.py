"""Reading an archive: one HDF5 file, or a directory of shards seen as one."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from spkv.errors import DataError, OptionError, require_memory
from spkv.io import objects
from spkv.io.header import COLLECTIONS, FORMAT_VERSION, ITEMS, KINDS, Header
from spkv.io.ownership import is_hdf5
from spkv.io.shards import shard_files
from spkv.protocols import Array, Items, Rows, Totals, add_totals

SKIP_BYTES = 2**16  # reading through a gap this small is faster than another read
STRETCH = 2**14  # the most frames read at once to pick some


class Archive:
    def __init__(self, path: Path, *kinds: str) -> None:
        """Open `path`, which must be of one of `kinds` if any are given."""
        self.path = path
        self.files = files = shard_files(path) if path.is_dir() else [path]
        # These must not refer to self: the files close as soon as the Archive is dropped.
        self._open = opened = lru_cache(64)(lambda name: h5py.File(name, "r", locking=False, rdcc_nbytes=0))
        self._dataset = lru_cache(64)(lambda shard, name: opened(files[shard])[name])
        headers = [self._read_header(file, kinds) for file in self.files]
        self.header = headers[0]
        if path.is_dir():
            _check_shards(self.files, headers)
        if kinds and self.kind not in kinds:
            raise DataError(f"{path}: holds {KINDS[self.kind][0]}, not {_wanted(kinds)}")

    @contextmanager
    def _reading(self, file: Path) -> Iterator[h5py.File]:
        try:
            yield self._open(file)
        except (
            OSError,
            LookupError,
            TypeError,
            ValueError,
            RuntimeError,
            AttributeError,
            OptionError,
            OverflowError,
        ) as error:
            raise DataError(f"{file}: the archive is damaged or incomplete: {error}") from error

    def _read_header(self, path: Path, kinds: Sequence[str]) -> Header:
        path.stat()
        if not is_hdf5(path):
            raise DataError(f"{path}: not an spkv archive" + (f"; expected {_wanted(kinds)}" if kinds else ""))
        with self._reading(path) as file:
            attributes = dict(file.attrs)
            if "format_version" not in attributes:
                raise DataError(f"{path}: an HDF5 file, but not an spkv archive; import arrays with `spkv copy`")
            if attributes["format_version"] > FORMAT_VERSION or attributes["kind"] not in KINDS:
                raise DataError(f"{path}: written by a later spkv (format {attributes['format_version']}); upgrade")
            return Header(
                **{own.name: attributes[own.name] for own in dataclasses.fields(Header) if own.name in attributes}
            )

    @property
    def kind(self) -> str:
        return self.header.kind

    @cached_property
    def model(self) -> Any:
        """A model file's object, or what the items of a collection share (None if nothing)."""
        with self._reading(self.files[0]) as file:
            if "model" in file:
                return objects.load(file["model"])
            return None if self.kind in COLLECTIONS else _load_checked(file)

    def totals(self) -> Totals:
        def read(path: Path) -> Totals:
            with self._reading(path) as file:
                return _load_checked(file)

        return add_totals(map(read, self.files))

    @cached_property
    def _index(self) -> tuple[list[str], Array, list[Array]]:
        """All ids, the position at which each shard starts, and each shard's offsets."""
        ids: list[str] = []
        starts, offsets = [0], []
        for path in self.files:
            with self._reading(path) as file:
                ids += [name.decode() for name in objects.load(file["ids"]).tolist()]
                count = len(ids) - starts[-1]
                starts.append(len(ids))
                offsets.append(objects.load(file["offsets"]) if "offsets" in file else np.arange(count + 1))
                if len(offsets[-1]) != count + 1 or np.any(np.diff(offsets[-1]) <= 0):
                    raise ValueError("its offsets do not match its ids")
                for name, dataset in _item_datasets(file).items():
                    if len(dataset) != (offsets[-1][-1] if "ragged" in dataset.attrs else count):
                        raise ValueError(f"`{name}` does not match its ids")
        return ids, np.array(starts), offsets

    @property
    def ids(self) -> list[str]:
        return self._index[0]

    @cached_property
    def sizes(self) -> Array:
        """Frames per recording; 1 for items of fixed size."""
        return np.concatenate([np.diff(offsets) for offsets in self._index[2]])

    @cached_property
    def layout(self) -> dict[str, tuple[bool, tuple[int, ...]]]:
        """For each per-item dataset: whether `offsets` cuts it, and the shape of one row."""
        self.require_items()
        with self._reading(self.files[int(np.argmax(np.diff(self._index[1]) > 0))]) as file:
            return {name: ("ragged" in d.attrs, d.shape[1:]) for name, d in _item_datasets(file).items()}

    @property
    def dimension(self) -> int:
        return self.layout[ITEMS[self.kind]][1][-1]

    @cached_property
    def item_bytes(self) -> Array:
        row_bytes = [(ragged, 4 * int(np.prod(shape))) for ragged, shape in self.layout.values()]
        return sum((size * self.sizes ** int(ragged) for ragged, size in row_bytes), np.zeros_like(self.sizes))

    def _pick(self, shard: int, name: str, rows: Array) -> Array:
        """Ascending rows of one shard's dataset, in one read from the first to the last."""
        with self._reading(self.files[shard]):
            stretch = self._dataset(shard, name)[rows[0] : rows[-1] + 1]
            return stretch if len(stretch) == len(rows) else stretch.take(rows - rows[0], axis=0)

    def _read(self, name: str, positions: Array) -> Items:
        _, starts, offsets = self._index
        ragged = self.layout[name][0]
        require_memory(float(self.item_bytes[positions].sum()), f"reading {self.path}", "use a subset of it")
        shards = np.searchsorted(starts, positions, side="right") - 1
        steps, reach = np.diff(positions), 1 if ragged else 1 + SKIP_BYTES // self.item_bytes[0]
        breaks = np.flatnonzero((steps < 1) | (steps > reach) | (np.diff(shards) != 0)) + 1
        parts: list[Array] = []
        for first, end in zip([0, *breaks], [*breaks, len(positions)]):  # one read per run of neighbours
            shard = int(shards[first])
            rows = positions[first:end] - starts[shard]
            if ragged:
                edges = offsets[shard][rows[0] : rows[-1] + 2]
                with self._reading(self.files[shard]):
                    parts += np.split(self._dataset(shard, name)[edges[0] : edges[-1]], edges[1:-1] - edges[0])
            else:
                parts.append(self._pick(shard, name, rows))
        if ragged:
            return parts
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def items(self, positions: Array | None = None) -> Items:
        """Frames (a list), vectors or adapted means; all of them by default."""
        return self._read(ITEMS[self.kind], np.arange(len(self.ids)) if positions is None else positions)

    def frames(self, places: Array) -> Array:
        """The frames at ascending `places`, counted through the whole archive, however long its recordings are."""
        firsts = np.cumsum([0, *(offsets[-1] for offsets in self._index[2])])
        shards = np.searchsorted(firsts, places, side="right") - 1
        breaks = np.flatnonzero(np.diff(places // STRETCH + shards)) + 1
        runs = zip(shards[[0, *breaks]].tolist(), np.split(places - firsts[shards], breaks))
        parts = [self._pick(shard, "frames", rows) for shard, rows in runs]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @cached_property
    def contents(self) -> str:
        """A digest of features that is quick to take, and the same however they are sharded."""
        self.require_items()
        places = np.unique(np.linspace(0, self.sizes.sum() - 1, 16).astype(np.int64))
        return objects.fingerprint(" ".join(self.ids), self.sizes, self.frames(places))

    def rows(self, positions: Array) -> Rows:
        return {name: self._read(name, positions) for name in self.layout}

    def require_items(self) -> None:
        if not self.ids:
            raise DataError(f"{self.path}: the archive is empty")

    def require_accepts(self, data: "Archive") -> None:
        """Refuse `data` unless this model was made for it."""
        self._require(self.header.accepts, data)

    def require_alike(self, other: "Archive") -> None:
        self._require(self.header.fingerprint, other)

    def _require(self, fingerprint: str, other: "Archive") -> None:
        if other.header.fingerprint != fingerprint:
            raise DataError(
                f"{self.path} [{self.header.lineage}] and {other.path} [{other.header.lineage}] do not belong "
                "together: they come from different front ends, settings or models (see `spkv info`)"
            )


def _load_checked(file: h5py.File) -> Any:
    model = objects.load(file)
    if "checksum" in file.attrs and int(file.attrs["checksum"]) != objects.checksum(model):
        raise ValueError("its contents do not match their checksum")
    return model


def _item_datasets(file: h5py.File) -> dict[str, h5py.Dataset]:
    return {name: file[name] for name in file if name not in ("ids", "offsets", "model")}


def _wanted(kinds: Sequence[str]) -> str:
    return " or ".join(f"{KINDS[kind][0]} (from `spkv {KINDS[kind][1]}`)" for kind in kinds)


def _check_shards(files: list[Path], headers: list[Header]) -> None:
    runs = [(header.kind, header.fingerprint, header.run) for header in headers]
    usual = Counter(runs).most_common(1)[0][0]
    for path, header, run in zip(files, headers, runs):
        if header.job != path.name:
            raise DataError(f"{path}: a repeated or foreign shard: it was written as {header.job or 'a whole archive'}")
        if run != usual:
            raise DataError(
                f"{path}: a stale or foreign shard: its inputs or options differ from those of "
                f"{files[runs.index(usual)].name} (it was made by: {header.command})"
            )
