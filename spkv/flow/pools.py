"""Several archives taken as one set of background items."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, repeat
from pathlib import Path

import numpy as np

from spkv.errors import DataError, examples
from spkv.io.archive import Archive
from spkv.io.columns import Numbering
from spkv.io.datadir import read_all_labels
from spkv.io.ids import original_id
from spkv.io.objects import outline
from spkv.io.origins import digest
from spkv.protocols import Array, Enroller, Items, Speakers


def _combined(numbers: Array, names: list[str]) -> Array:
    """A number from 0 for each distinct pair."""
    return np.unique(numbers * len(names) + Numbering().of_texts(names), return_inverse=True)[1]


@dataclass(frozen=True)
class Pool:
    archives: list[Archive]
    ids: list[str]
    items: Items

    def speakers(self, directories: Sequence[Path]) -> Speakers:
        """Each item's speaker, session and sex as numbers, from the data directories' lists."""
        labels = read_all_labels(directories)
        names, speeds = list(self.ids), [""] * len(self.ids)
        people, numbered = list(map(labels.speakers.get, names, repeat(""))), Numbering()
        for position in [position for position, person in enumerate(people) if not person]:
            names[position], _, speeds[position] = original_id(names[position]).partition("#speed")
            people[position] = labels.speakers.get(names[position], "")
        if not all(people):
            labels.require(names, " and ".join(str(archive.path) for archive in self.archives), directories[0])
        person = numbered.of_texts(people).astype(np.int64)
        sex = Numbering().of_texts([labels.sexes.get(name, "") for name in numbered.names])[person]
        speaker = _combined(person, speeds) if any(speeds) else person  # another speed is another voice
        return Speakers(speaker, _combined(speaker, list(map(labels.session, names))), sex)

    def method(self, enroller: Enroller) -> str:
        """The scoring method of an enroller that was trained on these items."""
        return digest(self.archives[0].header.fingerprint, sorted(self.ids), outline(enroller))

    def refuse_overlap(self, archive: Archive, positions: Array) -> None:
        """No SVM can separate a recording from itself."""
        places = {name: place for place, name in enumerate(self.ids)}
        for position in positions:
            name = archive.ids[position]
            if name in places and np.array_equal(archive.items(np.array([position]))[0], self.items[places[name]]):
                raise DataError(f"{archive.path}: {name} is both enrolled and an impostor")


def read_pool(paths: Sequence[Path], kind: str, most: int = 0, seed: int = 0) -> Pool:
    """All the items of the archives, or a seeded choice of `most`."""
    archives = [Archive(path, kind) for path in paths]
    for first, second in combinations(archives, 2):
        if both := sorted(set(first.ids).intersection(second.ids)):
            raise DataError(
                f"{first.path} and {second.path}: {len(both):,} ids are in both, and would count twice: "
                f"{examples(both)}; `spkv copy --without` leaves them out of one"
            )
    starts = np.cumsum([0] + [len(archive.item_bytes) for archive in archives])
    chosen = np.arange(starts[-1])
    if 0 < most < len(chosen):
        chosen = np.sort(np.random.default_rng(seed).choice(len(chosen), most, replace=False))
    ids: list[str] = []
    parts = []
    for archive, start, stop in zip(archives, starts, starts[1:]):
        archives[0].require_alike(archive)
        if len(positions := chosen[(chosen >= start) & (chosen < stop)] - start):
            ids += map(archive.ids.__getitem__, positions.tolist())
            parts.append(archive.items(positions))
    if kind == "features":
        return Pool(archives, ids, [frames for part in parts for frames in part])
    return Pool(archives, ids, parts[0] if len(parts) == 1 else np.concatenate(parts))
