"""NumPy .npz files with one array per id, streamed and never unpickled."""

import math
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from tokenize import TokenError

from numpy.lib import format as npy

from spkv.errors import DataError, require_memory
from spkv.io.atomic import replacing
from spkv.protocols import Array

FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, SyntaxError, TokenError, OSError)


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    with archive.open(member) as file:
        version = npy.read_magic(file)
        shape, _, dtype = (npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0)(file)
        if dtype.kind not in "fiu":
            raise ValueError(f"it holds {dtype} values, not real numbers")
        if (size := math.prod(shape) * dtype.itemsize) > member.file_size:
            raise ValueError("its header declares more data than it holds")
        require_memory(2 * size, f"{archive.filename}: {member.filename}", "split the recording")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def read_npz(path: Path) -> Iterator[tuple[str, Array]]:
    name = ""
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                name = member.filename.removesuffix(".npy")
                yield name, _read(archive, member)
    except FAULTS as error:
        raise DataError(f"{path}: {name + ': ' if name else ''}not readable as .npz: {error}") from None


def write_npz(path: Path, items: Iterable[tuple[str, Array]], compress: bool) -> None:
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with replacing(path, "an .npz file") as temporary, zipfile.ZipFile(temporary, "w", method) as archive:
        for name, array in items:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                npy.write_array(file, array, allow_pickle=False)
