"""Writing archives."""

import dataclasses
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from spkv.errors import DataError
from spkv.io import objects
from spkv.io.atomic import replacing
from spkv.io.header import FORMAT_VERSION, ITEMS, Header
from spkv.protocols import Array, Rows

CHUNK_BYTES = 2**18


@contextmanager
def _syncing(path: Path) -> Iterator[None]:
    """Send the growing file to the disk while the block works, so that its last sync has little to wait for."""
    done = threading.Event()
    errors: list[OSError] = []

    def sync() -> None:
        try:
            while not done.wait(0.2):
                os.fsync(file.fileno())
        except OSError as error:  # the system reports it only once
            errors.append(error)

    with open(path, "rb") as file:
        thread = threading.Thread(target=sync)
        try:
            thread.start()
            yield
        finally:
            done.set()
            if thread.is_alive():  # Ctrl-C may have come first
                thread.join()
    if errors:
        raise errors[0]


@contextmanager
def _creating(path: Path, header: Header, layout: str = "earliest") -> Iterator[h5py.File]:
    if str(path) == "-":
        raise DataError("an archive cannot go to stdout; name a file")
    with replacing(path, header.kind) as temporary:
        file = h5py.File(temporary, "w", libver=(layout, "v110"), locking=False, rdcc_nbytes=0)
        try:
            file.attrs.update(dataclasses.asdict(header), format_version=FORMAT_VERSION)
            with _syncing(temporary):
                yield file
            file.close()
        except BaseException as error:
            with suppress(OSError):  # on a full disk, HDF5 needs room before it will let go of the file
                os.truncate(temporary, 0)
            with suppress(Exception):
                file.close()
            if isinstance(error, RuntimeError):  # how h5py reports a failed flush
                raise OSError(str(error).partition("error message = ")[2].split(",")[0] or error) from error
            raise


def write_model(path: Path, header: Header, model: Any) -> None:
    with _creating(path, header, "v108") as file:  # from this layout on, HDF5 checks its own records
        objects.save(file, model)
        file.attrs["checksum"] = np.uint64(objects.checksum(model))


class Writer:
    """Appends items to a few large datasets."""

    def __init__(self, file: h5py.File) -> None:
        self._file = file
        self._datasets: dict[str, h5py.Dataset] = {}
        self.ids: list[str] = []
        self.sizes: list[int] = []

    def append(self, ids: Sequence[str], rows: Rows) -> None:
        if not ids:
            return
        self.ids += ids
        sizes = []
        for name, items in rows.items():
            ragged = isinstance(items, list)
            if ragged:
                sizes = [len(item) for item in items]
            block = (items[0] if len(items) == 1 else np.concatenate(items)) if ragged else items
            if not np.isfinite(block).all():
                culprit = next(key for key, item in zip(ids, items) if not np.isfinite(item).all())
                raise DataError(f"{culprit}: NaN or infinity in its {name}")
            self._extend(name, block, ragged)
        self.sizes += sizes

    def _extend(self, name: str, block: Array, ragged: bool) -> None:
        shape = block.shape[1:]
        if name not in self._datasets:
            chunk = (max(1, CHUNK_BYTES // block[0].nbytes), *shape)
            self._datasets[name] = self._file.create_dataset(
                name, (0, *shape), block.dtype, maxshape=(None, *shape), chunks=chunk, fill_time="never"
            )
            if ragged:
                self._datasets[name].attrs["ragged"] = True
        dataset = self._datasets[name]
        start = len(dataset)
        dataset.resize(start + len(block), axis=0)
        dataset[start:] = block


@contextmanager
def write_items(path: Path, header: Header, shared: Any = None) -> Iterator[Writer]:
    with _creating(path, header) as file:
        if shared is not None:
            objects.save(file.create_group("model"), shared)
        writer = Writer(file)
        yield writer
        names = np.array([name.encode() for name in writer.ids], dtype="S")
        file["ids"] = names.astype(h5py.string_dtype(length=names.itemsize))
        if writer.sizes or header.kind == "features":
            file["offsets"] = np.cumsum([0, *writer.sizes], dtype=np.int64)
        if not writer.ids and header.kind in ITEMS:
            file[ITEMS[header.kind]] = np.empty((0, 0), np.float32)
