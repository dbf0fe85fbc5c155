"""A deployable system: everything between samples and a calibrated log-likelihood ratio."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from soxr import resample

from spkv.deploy.domain import Domain, References
from spkv.errors import DataError
from spkv.features.frontend import NO_SPEECH, FrontEnd
from spkv.features.speech import find_speech
from spkv.features.traits import measure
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


@dataclass(frozen=True)
class Heard:
    """The speech of one recording."""

    frames: list[Array]  # for each branch
    seconds: float  # of clear speech
    traits: Array


@dataclass(frozen=True, eq=False)
class System:
    branches: tuple[Branch, ...]
    calibration: Fusion | None = None  # joins the branches' scores; without a domain, this is the LLR
    domain: Domain | None = None

    @property
    def rate(self) -> int:
        return max(branch.front_end.rate for branch in self.branches)

    @property
    def high_hz(self) -> float:
        return max(branch.front_end.high_hz for branch in self.branches)

    def hear(self, samples: Array) -> Heard:
        """`samples` are at the system's rate."""
        front_ends = dict.fromkeys(branch.front_end for branch in self.branches)
        audio = {f.rate: samples if f.rate == self.rate else resample(samples, self.rate, f.rate) for f in front_ends}
        speech = {rate: find_speech(own, rate) for rate, own in audio.items()}
        frames = {f: f.extract(audio[f.rate], speech[f.rate]) for f in front_ends}
        if not speech[self.rate].present.any():  # even for front ends that keep every frame
            raise DataError(NO_SPEECH)
        if self.domain:
            frames = {f: own[: round(1000 * self.domain.longest / f.shift_ms)] for f, own in frames.items()}
        seconds = min(len(own) * front_end.shift_ms / 1000 for front_end, own in frames.items())
        traits, clear = measure(samples, self.rate, speech[self.rate]), speech[self.rate].clear
        return Heard([frames[branch.front_end] for branch in self.branches], seconds * clear, traits)

    def represent(self, heard: Sequence[Heard]) -> list[Items]:
        """The items that each branch scores."""
        return [branch.represent([own.frames[i] for own in heard]) for i, branch in enumerate(self.branches)]

    def enroll(self, items: list[Items], members: Sequence[Array] | Array) -> tuple[Rows, ...]:
        """Each branch's models, one for each group of positions in its items."""
        return tuple(b.enroll([[own[i] for i in group] for group in members]) for b, own in zip(self.branches, items))

    def scores(self, models: Sequence[Rows], items: list[Items]) -> Array:
        """(tests, models, branches)."""
        wanted = np.ones((len(items[0]), count_rows(models[0])), bool)
        return np.stack([b.score(own, tests, wanted) for b, own, tests in zip(self.branches, models, items)], axis=-1)

    def fuse(self, scores: Array) -> Array:
        assert self.calibration
        return self.calibration.apply(scores)

    def facts(
        self, heard: Sequence[Heard], items: list[Items], references: References, strangers: Array | slice = slice(None)
    ) -> Rows:
        """What a domain is fitted to, and judges recordings by. `strangers` picks among the cohort."""
        measured = {
            "seconds": np.array([own.seconds for own in heard]),
            "traits": np.array([own.traits for own in heard]),
        }
        return measured | references.summary(self.fuse(self.scores(references.models, items)), strangers)

    def conditions(self, heard: Sequence[Heard], items: list[Items]) -> Rows:
        if not self.domain:
            return {"seconds": np.array([own.seconds for own in heard])}
        return self.domain.familiar.conditions(self.facts(heard, items, self.domain.references))
