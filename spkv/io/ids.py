"""Looking ids up, with a useful message for those that are absent."""

import re
from collections.abc import Sequence

import numpy as np

from spkv.errors import DataError, examples
from spkv.protocols import Array


def original_id(name: str) -> str:
    """The recording that an augmented copy or a piece comes from."""
    return re.sub(r"(#(copy|piece)\d+)+$", "", name) if "#" in name else name


def positions_of(ids: Sequence[str], known: Sequence[str]) -> Array:
    """The position of each id in `known`, or -1."""
    index = {name: position for position, name in enumerate(known)}
    return np.array([index.get(name, -1) for name in ids], dtype=np.int64)


def find_ids(ids: Sequence[str], known: Sequence[str], source: object, place: object) -> Array:
    positions = positions_of(ids, known)
    if missing := [ids[i] for i in np.flatnonzero(positions < 0).tolist()]:
        missing = list(dict.fromkeys(missing))
        raise DataError(
            f"{source}: {len(missing)} ids are not in {place}: {examples(missing)}{near_miss(missing, known)}"
        )
    return positions


def near_miss(missing: Sequence[str], known: Sequence[str]) -> str:
    def bare(name: str) -> str:
        return re.sub(r"\.[a-z][a-z0-9]{1,3}$", "", name.lower())

    by_bare_name = {bare(name): name for name in known}
    for name in missing:
        if (other := by_bare_name.get(bare(name), name)) != name:
            return f"; {name} and {other} differ only by case or extension"
    return ""
