"""Which outside format a path names, and the files behind it."""

from pathlib import Path

OUTSIDE = {".npz": "spkv.io.npz:read_npz", ".ark": "spkv.io.kaldi:read_ark", ".scp": "spkv.io.kaldi:read_scp"}
HTK = "spkv.io.htk:read_htk"


def outside_reader(path: Path) -> str | None:
    """The reader of an outside format, for `registry.load`; None for spkv's own archives."""
    from spkv.io import htk

    if path.is_dir():
        return HTK if not any(path.glob("*.h5")) and htk.htk_files(path) else None
    return HTK if path.suffix.lower() in htk.SUFFIXES else OUTSIDE.get(path.suffix.lower())


def referenced_files(path: Path) -> list[Path]:
    from spkv.io import htk, kaldi

    if path.suffix.lower() == ".scp":
        return list(map(Path, dict.fromkeys(entry.file for entry in kaldi.scp_entries(path))))
    return htk.htk_files(path) if path.is_dir() else []
