"""A file of named speakers, enrolled with one system."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from spkv.deploy.saving import system_of
from spkv.deploy.verifier import Enrolled, Verifier
from spkv.errors import DataError
from spkv.features.presets import ENOUGH_SPEECH
from spkv.flow.enrolment import join_rows
from spkv.io.archive import Archive
from spkv.io.header import Header
from spkv.io.ownership import hidden_note
from spkv.io.writer import write_model
from spkv.protocols import select


def read_speakers(path: Path, verifier: Verifier, system: Path) -> tuple[list[str], Enrolled]:
    file = Archive(path, "speakers")
    if file.header.accepts != verifier.header.fingerprint:
        remedy = f"that one is kept as {kept}" if (kept := system_of(file.header, system)) else "enrol them again"
        raise DataError(f"{path}: its speakers were enrolled with another system than {system}; {remedy}")
    names = [name.decode() for name in file.model["names"].tolist()]
    enough = {"seconds": np.full(len(names), ENOUGH_SPEECH)}  # for files from before conditions were kept
    return names, Enrolled(file.model["models"], file.model.get("conditions", enough))


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    """Two enrolments at once must not lose one of them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(hidden_note(path, "lock"), os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def add_speaker(
    path: Path, header: Header, verifier: Verifier, system: Path, name: str, speaker: Enrolled, replace: bool
) -> int:
    """Returns the number of speakers now in the file."""
    with _alone(path.resolve()):
        names, stored = (
            read_speakers(path, verifier, system) if path.exists() and path.stat().st_size else ([], speaker)
        )
        if name in names and not replace:
            raise DataError(f"{path}: {name} is already enrolled; --replace enrols anew, from the files given now")
        others = np.flatnonzero([other != name for other in names])
        pairs = zip((stored.conditions, *stored.models), (speaker.conditions, *speaker.models))
        conditions, *models = (join_rows([select(old, others), new]) for old, new in pairs)
        encoded = np.array([names[i].encode() for i in others] + [name.encode()])
        write_model(path, header, {"names": encoded, "models": tuple(models), "conditions": conditions})
    return len(encoded)
