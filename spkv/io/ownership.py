"""An output may replace only its own kind of file, or an empty one."""

import re
import zlib
from pathlib import Path

from spkv.errors import DataError
from spkv.io.header import KINDS

HEAD = 2**16  # bytes that tell a file's kind

# How the files that are not archives begin. A score list needs a fraction somewhere, or it could be a key.
SIGNS = {
    "scores": rb"(?=[\s\S]*? \S*(\.\d*[1-9]|e-)\S*( [a-z]+)?\r?\n)"
    rb"(\S+ \S+ -?\d[\d.e+-]*( accept| reject| unsure)?\r?\n)+[^\n]*\Z",
    "a plot": rb"(\x89PNG|<\?xml)[\s\S]{0,1000}Matplotlib|%PDF-1\.4\n%\xac\xdc \xab\xba\n",
    "an .npz file": rb"PK\x03\x04[\s\S]{26,1100}?\.npy",
    "a Kaldi archive": rb"\S+ (\0B([FD][MV]|CM)| *\[)",
    "a Kaldi index": rb"(\S+ [^\n]+\.ark:\d+\n)+[^\n]*\Z",
    "a results table": rb"system\tset\teer\t",
    "a report": rb"<!doctype html>[\s\S]*<title>spkv results</title>",
    "a NIST result file": rb"\w+ n \w+ [mf]? \S+ \S+ [ab] [tf] ",
    "a recipe's settings": rb"lfcc_options=.*\nmfcc_options=(.*\n)+ivector_rank=",
    "a summary of sets": rb"(.*\n)*(\w+: )?[\d,]+ recordings of [\d,]+ speakers",
    "a list of skipped recordings": rb"(\S+( .+)?: .+\n)+[^\n]*\Z",
}
ANY = ""  # for files in a folder of spkv's own, and its hidden notes


def is_hdf5(path: Path) -> bool:
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return file.read(8) == b"\x89HDF\r\n\x1a\n"


def hidden_note(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}.{suffix}")


def _archive_kind(path: Path) -> str | None:
    """None if it is damaged."""
    import h5py

    try:
        with h5py.File(path, "r", locking=False) as file:
            return str(file.attrs["kind"]) if "format_version" in file.attrs else ""
    except (OSError, KeyError, RuntimeError, TypeError, ValueError):
        return None


def _head(path: Path) -> bytes:
    with open(path, "rb") as file:
        head = file.read(HEAD)
    try:
        return zlib.decompressobj(31).decompress(head, HEAD) if path.suffix.lower() == ".gz" else head
    except zlib.error:
        return head


def is_of_kind(path: Path, kind: str) -> bool:
    if is_hdf5(path):
        found = _archive_kind(path)
        return found == kind or (found is None and hidden_note(path, "done").exists())
    if kind == "scores":
        from spkv.io.origins import noted_origin

        if noted_origin(path):
            return True
    return kind in SIGNS and bool(re.match(SIGNS[kind], _head(path)))


def require_replaceable(path: Path, kind: str) -> None:
    if kind == ANY or not path.is_file() or not path.stat().st_size or is_of_kind(path, kind):
        return
    held, wanted = KINDS.get((is_hdf5(path) and _archive_kind(path)) or ""), KINDS.get(kind, [kind])[0]
    found = f"holds {held[0]}, and the output is {wanted}" if held else f"exists, and is not {wanted} from spkv"
    raise DataError(f"{path}: {found}; name another output, or remove this file first")
