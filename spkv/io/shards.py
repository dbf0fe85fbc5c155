"""Names and contents of the shards that `--job J/N` writes into a directory."""

import re
from pathlib import Path
from typing import NamedTuple

from spkv.errors import DataError, examples


class Job(NamedTuple):
    number: int
    total: int

    @property
    def shard_name(self) -> str:
        return f"{self.number}-of-{self.total}.h5"


def shard_files(directory: Path) -> list[Path]:
    """The shards 1..N of `directory`, in order; anything else is an error that names it."""
    found = {}
    for path in sorted(directory.glob("[!.]*.h5")):
        match = re.fullmatch(r"([1-9]\d{0,5})-of-([1-9]\d{0,5})\.h5", path.name)
        if not match or int(match[1]) > int(match[2]):
            raise DataError(f"{path}: a foreign or repeated file among the shards, which are named J-of-N.h5")
        found[Job(int(match[1]), int(match[2]))] = path
    if not found:
        hint = "; for a data directory, run `spkv extract` first" if any(directory.glob("wav.scp")) else ""
        raise DataError(f"{directory}: this directory holds no shards{hint}")
    total = max(found, key=lambda job: found[job].stat().st_mtime_ns).total
    if stale := [path.name for job, path in found.items() if job.total != total]:
        raise DataError(f"{directory}: stale shards beside those of a {total}-job run: {examples(stale)}")
    jobs = [Job(number, total) for number in range(1, total + 1)]
    if missing := [job.shard_name for job in jobs if job not in found]:
        raise DataError(f"{directory}: {len(missing)} of {total} shards are missing: {examples(missing)}")
    return [found[job] for job in jobs]
