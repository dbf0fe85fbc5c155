"""Many recordings as a system hears them. Each branch's items go to a temporary archive, so memory stays flat."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from spkv.deploy.system import System
from spkv.flow.enrolment import Enrolment, join_rows
from spkv.flow.scoring import Plan, models_of
from spkv.io.archive import Archive
from spkv.io.header import ITEMS, Header
from spkv.io.writer import write_items
from spkv.protocols import Array, Items, Rows

Batch = tuple[list[str], list[Items], Rows]  # ids, each branch's items, and anything else about each recording


@dataclass(frozen=True)
class Store:
    system: System
    archives: list[Archive]
    rows: Rows

    @property
    def ids(self) -> list[str]:
        return self.archives[0].ids

    def scores(self, members: list[Array], model: Array, test: Array) -> Array:
        """The fused score of each trial. A model is made of the recordings at the positions members[model]."""
        columns = [
            Plan(models_of(branch, Enrolment(archive, [""] * len(members), members)), archive, model, test).scores()
            for branch, archive in zip(self.system.branches, self.archives)
        ]
        return self.system.fuse(np.column_stack(columns))


@contextmanager
def stored(system: System, batches: Iterable[Batch]) -> Iterator[Store]:
    kinds, parts = [branch.takes for branch in system.branches], []
    with TemporaryDirectory(prefix="spkv-") as folder:
        paths = [Path(folder, f"{number}.h5") for number in range(len(kinds))]
        with ExitStack() as stack:
            writers = [stack.enter_context(write_items(path, Header(kind, "", ""))) for path, kind in zip(paths, kinds)]
            for ids, items, rows in filter(lambda batch: batch[0], batches):
                for writer, kind, own in zip(writers, kinds, items):
                    writer.append(ids, {ITEMS[kind]: own})
                parts.append(rows)
        yield Store(system, list(map(Archive, paths)), join_rows(parts) if parts else {})
