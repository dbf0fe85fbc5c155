"""Cosine scoring. A model is the mean direction of its vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from spkv.linalg import unit_rows
from spkv.protocols import Array, Items, Rows


@dataclass(frozen=True)
class Cosine:
    takes: ClassVar[str] = "vectors"
    batch: ClassVar[int] = 128

    @property
    def scorer(self) -> Self:
        return self

    def enroll(self, speakers: Sequence[Items]) -> Rows:
        return {"directions": unit_rows(np.stack([unit_rows(np.asarray(own)).sum(axis=0) for own in speakers]))}

    def score(self, models: Rows, tests: Items, wanted: Array) -> Array:
        return unit_rows(np.asarray(tests)) @ models["directions"].T
