"""A deployable system: everything between samples and a calibrated log-likelihood ratio."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from spkv.features.frontend import FrontEnd
from spkv.protocols import Array, Enroller, Items, Mapping, Rows, count_rows
from spkv.scoring.fusion import Fusion
from spkv.scoring.normalise import cohort_moments


@dataclass(frozen=True, eq=False)
class Cohort:
    models: Rows | None = None  # for T-norm
    tests: Items | None = None  # for Z-norm; with both, S-norm
    top: int = 0

    def moments(self, scores: Array) -> Array:
        """The mean and deviation of each row, (rows, 2)."""
        rows = np.repeat(np.arange(len(scores)), scores.shape[1])
        return np.column_stack(cohort_moments(scores.ravel().astype(np.float64), rows, len(scores), self.top))


@dataclass(frozen=True, eq=False)
class Branch:
    """One front end and method. It is an Enroller and a Scorer, with normalisation included."""

    front_end: FrontEnd
    mappings: tuple[Mapping, ...]
    enroller: Enroller
    cohort: Cohort

    @property
    def scorer(self) -> Self:
        return self

    @property
    def takes(self) -> str:
        return self.enroller.scorer.takes

    @property
    def batch(self) -> int:
        return self.enroller.scorer.batch

    def represent(self, recordings: Items) -> Items:
        for mapping in self.mappings:
            recordings = mapping.apply(recordings)
        return recordings

    def _score_all(self, models: Rows, tests: Items) -> Array:
        return self.enroller.scorer.score(models, tests, np.ones((len(tests), count_rows(models)), bool))

    def enroll(self, speakers: Sequence[Items]) -> Rows:
        models = self.enroller.enroll(speakers)
        if self.cohort.tests is None:
            return models
        return models | {"z_moments": self.cohort.moments(self._score_all(models, self.cohort.tests).T)}

    def score(self, models: Rows, tests: Items, wanted: Array) -> Array:
        raw = self.enroller.scorer.score(models, tests, wanted)
        moments = [models["z_moments"].T[:, None, :]] if self.cohort.tests is not None else []
        if self.cohort.models is not None:
            moments.append(self.cohort.moments(self._score_all(self.cohort.models, tests)).T[:, :, None])
        return np.mean([(raw - mean) / deviation for mean, deviation in moments], axis=0) if moments else raw


@dataclass(frozen=True, eq=False)
class System:
    branches: tuple[Branch, ...]
    calibration: Fusion | None = None
