"""Writing a system file without losing the one that it replaces, on which enrolments may depend."""

import glob
import os
import shutil
from pathlib import Path

from spkv.deploy.system import System
from spkv.errors import DataError, note
from spkv.io.archive import Archive
from spkv.io.atomic import replacing
from spkv.io.header import Header
from spkv.io.origins import digest
from spkv.io.writer import write_model


def identity(header: Header) -> str:
    return digest(header.fingerprint, header.source)


def _kept_name(path: Path, header: Header) -> Path:
    return path.with_name(f"{path.stem}.{identity(header)[:8]}{path.suffix}")


def _header_of(path: Path) -> Header | None:
    try:
        return Archive(path, "system").header
    except (DataError, OSError):
        return None


def set_aside(path: Path, successor: Header | None = None) -> bool:
    """Give the system at `path` a second name, unless its successor is the same system."""
    path = path.resolve()
    if not (old := _header_of(path)) or (successor and identity(old) == identity(successor)):
        return False
    if not (kept := _kept_name(path, old)).exists():
        try:
            os.link(path, kept)
        except OSError:  # a file system without links
            with replacing(kept, "system") as temporary:
                shutil.copy(path, temporary)
    elif not (there := _header_of(kept)) or identity(there) != identity(old):
        raise DataError(f"{kept}: is in the way of keeping the earlier {path.name}; move it")
    note(f"the earlier {path.name} is kept as {kept.name}, for any speakers enrolled with it")
    return True


def _earlier_versions(path: Path) -> list[Path]:
    path = path.resolve()
    return sorted(path.parent.glob(f"{glob.escape(path.stem)}.{'[0-9a-f]' * 8}{glob.escape(path.suffix)}"))


def save_system(path: Path, header: Header, system: System, keep: bool = True) -> None:
    moved_away = [] if path.exists() else _earlier_versions(path)
    if keep:
        set_aside(path, header)
    write_model(path, header, system)
    if moved_away:  # by a recipe; this is a rewrite all the same
        shutil.copymode(max(moved_away, key=os.path.getmtime), path)


def system_of(speakers: Header, beside: Path) -> Path | None:
    """An earlier version of the system `beside`, if the speakers were enrolled with one."""
    headers = ((path, _header_of(path)) for path in _earlier_versions(beside))
    return next((path for path, own in headers if own and own.fingerprint == speakers.accepts), None)
