"""Outputs appear whole or not at all."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from spkv.errors import DataError


def is_hdf5(path: Path) -> bool:
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return file.read(8) == b"\x89HDF\r\n\x1a\n"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary name beside `path`; rename it to `path` if the block succeeds."""
    target = path.resolve()
    if target.is_dir():
        raise DataError(f"{path}: is a directory; name a file for the output")
    if target.exists() and not target.is_file():
        raise DataError(f"{path}: this output must be a regular file")
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}.partial")
    try:
        yield temporary
        with open(temporary, "rb") as file:
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        if error.filename in (None, str(temporary)):
            cause = os.strerror(error.errno) if error.errno else error
            raise DataError(f"{path}: cannot write: {cause}") from error
        raise
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def text_output(path: Path) -> Iterator[TextIO]:
    """`-` is stdout; pipes and devices are written directly."""
    if str(path) in ("-", "/dev/stdout"):
        yield sys.stdout
    elif path.is_fifo() or path.is_char_device():
        with open(path, "w", encoding="utf-8") as file:
            yield file
    elif is_hdf5(path):
        raise DataError(f"{path}: is an archive, and the output is text; remove it first if that is meant")
    else:
        with replacing(path) as temporary, open(temporary, "w", encoding="utf-8") as file:
            yield file


def write_if_changed(path: Path, text: str) -> None:
    """An unchanged file keeps its date, so that work made from it is not redone."""
    if not path.is_file() or path.read_bytes() != text.encode():
        with text_output(path) as file:
            file.write(text)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield a temporary folder that becomes `path`, which must not hold anything yet."""
    import shutil

    target = path.resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise DataError(f"{path}: already exists; name a new folder")
    temporary = target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}.partial-folder")
    temporary.mkdir(parents=True)
    try:
        yield temporary
        temporary.replace(target)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def inside(folder: Path, name: str, suffix: str) -> Path:
    """The file for an id below `folder`; a slash makes a subfolder, and no id leads outside."""
    if {"", ".", ".."} & set(name.split("/")):
        raise DataError(f"the id {name} cannot be a file name")
    file = folder / (name + suffix)
    file.parent.mkdir(parents=True, exist_ok=True)
    return file
