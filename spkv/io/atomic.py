"""Outputs appear whole or not at all."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from spkv.errors import DataError
from spkv.io.header import PRIVATE
from spkv.io.ownership import require_replaceable

TEMPORARY = r"\..+\.[0-9a-f]{12}\.partial"


def _inherit_access(new: Path, old: os.stat_result) -> None:
    mode = stat.S_IMODE(old.st_mode)
    if (new.stat().st_uid, new.stat().st_gid) != (old.st_uid, old.st_gid):
        try:
            os.chown(new, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
        except PermissionError:  # another group must not gain what that one had
            mode &= ~0o070 | (mode & 0o007) << 3
    if stat.S_IMODE(new.stat().st_mode) != mode:
        new.chmod(mode)


@contextmanager
def replacing(path: Path, kind: str) -> Iterator[Path]:
    """Yield an empty file beside `path`; rename it to `path` if the block succeeds. A rewrite keeps the mode."""
    target = path.resolve()
    if target.is_dir():
        raise DataError(f"{path}: is a directory; name a file for the output")
    if target.exists() and not target.is_file():
        raise DataError(f"{path}: this output must be a regular file")
    require_replaceable(path, kind)
    old = target.stat() if target.exists() and (kind not in PRIVATE or target.stat().st_size) else None
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}.partial")
    try:
        temporary.touch(0o600 if old or kind in PRIVATE else 0o666, exist_ok=False)
        yield temporary
        with open(temporary, "rb") as file:
            os.fsync(file.fileno())
        if old:
            _inherit_access(temporary, old)
        temporary.replace(target)
    except OSError as error:
        if error.filename in (None, str(temporary)):
            cause = os.strerror(error.errno) if error.errno else error
            raise DataError(f"{path}: cannot write: {cause}") from error
        raise
    finally:
        temporary.unlink(missing_ok=True)


def is_stream(path: Path) -> bool:
    return str(path) in ("-", "/dev/stdout") or path.is_fifo() or path.is_char_device()


@contextmanager
def text_output(path: Path, kind: str) -> Iterator[IO[str]]:
    """`-` is stdout; pipes and devices are written directly, and a name that ends in .gz is compressed."""
    if str(path) in ("-", "/dev/stdout"):
        yield sys.stdout
    elif is_stream(path):
        with open(path, "w", encoding="utf-8") as file:
            yield file
    elif path.suffix.lower() == ".gz":
        import gzip

        with replacing(path, kind) as temporary, gzip.open(temporary, "wt", 6, encoding="utf-8") as file:
            yield file
    else:
        with replacing(path, kind) as temporary, open(temporary, "w", encoding="utf-8") as file:
            yield file


def write_if_changed(path: Path, kind: str, text: str) -> None:
    """An unchanged file keeps its date, so that work made from it is not redone."""
    if not path.is_file() or path.read_bytes() != text.encode():
        with text_output(path, kind) as file:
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
