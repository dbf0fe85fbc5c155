"""HTK parameter files: a 12-byte big-endian header, then frames."""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from spkv.errors import DataError
from spkv.io.atomic import inside, replacing_folder
from spkv.io.sources import safe_id
from spkv.protocols import Array

SUFFIXES = {".htk", ".mfc", ".mfcc", ".plp", ".fea"}
HEADER = struct.Struct(">iihH")  # frames, period in 100 ns, bytes per frame, kind
COMPRESSED, CHECKSUM, USER = 0o2000, 0o10000, 9
NOT_FEATURES = {0, 5, 10}  # waveform, integer reflection coefficients, VQ indices


def htk_files(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in SUFFIXES) if path.is_dir() else [path]


def _read(path: Path) -> Array:
    data = path.read_bytes()
    rows, _, width, kind = HEADER.unpack_from(data.ljust(HEADER.size, b"\0"))
    value_bytes = 2 if kind & COMPRESSED else 4
    if width <= 0 or width % value_bytes or kind & 0o77 in NOT_FEATURES or rows <= 4 * bool(kind & COMPRESSED):
        raise DataError(f"{path}: not big-endian HTK features, or empty")
    if len(data) != (size := HEADER.size + rows * width + 2 * bool(kind & CHECKSUM)):
        raise DataError(f"{path}: its HTK header declares {size:,} bytes, and it has {len(data):,}")
    d = width // value_bytes
    if not kind & COMPRESSED:
        return np.frombuffer(data, ">f4", rows * d, HEADER.size).reshape(rows, d)
    scale, shift = np.frombuffer(data, ">f4", 2 * d, HEADER.size).reshape(2, d)  # these count as four frames
    with np.errstate(all="ignore"):
        return (np.frombuffer(data, ">i2", (rows - 4) * d, HEADER.size + 8 * d).reshape(-1, d) + shift) / scale


def read_htk(path: Path) -> Iterator[tuple[str, Array]]:
    for file in htk_files(path):
        yield safe_id(file.relative_to(path if path.is_dir() else path.parent).with_suffix("").as_posix()), _read(file)


def write_htk(folder: Path, items: Iterable[tuple[str, Array]], shift_ms: float) -> None:
    """A new folder with ID.htk for each item; a vector is one frame."""
    with replacing_folder(folder) as temporary:
        for name, array in items:
            frames = np.atleast_2d(array)
            if frames.shape[1] > 8191:
                raise DataError(f"{folder}: HTK holds at most 8,191 values a frame, and {name} has {frames.shape[1]:,}")
            file = inside(temporary, name, ".htk")
            header = HEADER.pack(len(frames), round(shift_ms * 10_000), 4 * frames.shape[1], USER)
            file.write_bytes(header + frames.astype(">f4").tobytes())
