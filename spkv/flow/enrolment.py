"""Which recordings make each model, and enrolling them in batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from spkv.flow.batches import batches, share, share_of_batches
from spkv.io.archive import Archive
from spkv.io.ids import find_ids, original_id
from spkv.io.lists import read_enrolment
from spkv.io.shards import Job
from spkv.parallel import thread_map
from spkv.protocols import Array, Enroller, Items, Rows

CALL_BYTES = 2**24  # of recordings in one call of an enroller or scorer


@dataclass(frozen=True)
class Enrolment:
    archive: Archive
    names: list[str]
    members: list[Array]  # each model's positions in the archive
    dropped: int = 0  # listed models that have none

    @cached_property
    def sizes(self) -> Array:
        starts = np.cumsum([0, *map(len, self.members[:-1])])
        return np.add.reduceat(self.archive.item_bytes[np.concatenate(self.members)], starts)

    def items(self, models: Array) -> list[Items]:
        members = [self.members[model] for model in models.tolist()]
        items = self.archive.items(np.concatenate(members))
        ends = np.cumsum([len(own) for own in members]).tolist()
        return [items[end - len(own) : end] for own, end in zip(members, ends)]

    def batches(self, enroller: Enroller, models: Array, job: Job | None = None) -> list[Array]:
        if getattr(enroller, "parallel", False):  # it trains each model alone, and spreads them over the threads
            return batches(models[share(self.sizes[models], job)], self.sizes, 1024, 8 * CALL_BYTES)
        return share_of_batches(batches(models, self.sizes, enroller.scorer.batch, CALL_BYTES), self.sizes, job)

    def enroll(self, enroller: Enroller, runs: list[Array]) -> Iterator[tuple[list[str], Rows]]:
        def work(batch: Array) -> tuple[list[str], Rows]:
            return [self.names[model] for model in batch], enroller.enroll(self.items(batch))

        return map(work, runs) if getattr(enroller, "parallel", False) else thread_map(work, runs)

    def models(self, enroller: Enroller, chosen: Array) -> Rows:
        return join_rows([rows for _, rows in self.enroll(enroller, self.batches(enroller, chosen))])


def read_enrolment_for(archive: Archive, path: Path | None, drop_missing: bool = False) -> Enrolment:
    """A listed recording brings its copies and pieces. Without a list, each item is a model."""
    archive.require_items()
    if path is None:
        return Enrolment(archive, archive.ids, list(np.arange(len(archive.ids))[:, None]))
    groups = read_enrolment(path)
    family: dict[str, list[int]] = {}
    for position, name in enumerate(archive.ids):
        for key in {name, original_id(name)}:
            family.setdefault(key, []).append(position)
    kept = {model: own for model, names in groups.items() if (own := [family[n] for n in names if n in family])}
    if not (drop_missing and kept):
        find_ids([name for names in groups.values() for name in names], list(family), path, archive.path)
    return Enrolment(archive, list(kept), list(map(np.concatenate, kept.values())), len(groups) - len(kept))


def join_rows(parts: list[Rows]) -> Rows:
    return {
        name: [item for part in parts for item in part[name]]
        if isinstance(first, list)
        else np.concatenate([part[name] for part in parts])
        for name, first in parts[0].items()
    }
