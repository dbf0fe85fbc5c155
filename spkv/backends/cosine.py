"""Cosine scoring. A model is the mean direction of its vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from spkv.linalg import unit_rows, wanted_products
from spkv.protocols import Array, Items, Rows


@dataclass(frozen=True)
class Cosine:
    takes: ClassVar[str] = "vectors"
    batch: ClassVar[int] = 128

    @property
    def scorer(self) -> Self:
        return self

    def enroll(self, speakers: Sequence[Items]) -> Rows:
        directions, starts = unit_rows(np.concatenate(speakers)), np.cumsum([0, *map(len, speakers[:-1])])
        return {"directions": unit_rows(np.add.reduceat(directions, starts))}

    def score(self, models: Rows, tests: Items, wanted: Array) -> Array:
        return wanted_products(unit_rows(np.asarray(tests)), models["directions"], wanted)
