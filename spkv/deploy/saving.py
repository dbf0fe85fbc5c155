"""Writing a system file without losing the one that it replaces, on which enrolments may depend."""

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


def save_system(path: Path, header: Header, system: System, keep: bool = True) -> None:
    if keep:
        set_aside(path, header)
    write_model(path, header, system)


def system_of(speakers: Header, beside: Path) -> Path | None:
    """An earlier version of the system `beside`, if the speakers were enrolled with one."""
    beside = beside.resolve()
    earlier = (path for path in sorted(beside.parent.iterdir()) if path.name.startswith(f"{beside.stem}."))
    return next((path for path in earlier if (own := _header_of(path)) and own.fingerprint == speakers.accepts), None)
