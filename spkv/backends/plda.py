"""Two-covariance PLDA: x = mean + y + e, with the speaker's y ~ N(0, B) and the recording's e ~ N(0, W)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from spkv.backends.transforms import speaker_means, within_scatter
from spkv.errors import DataError, require_memory
from spkv.linalg import wanted_products
from spkv.protocols import Array, Items, Rows, Speakers


@dataclass(frozen=True, eq=False)
class Plda:
    mean: Array
    basis: Array  # (D, D): in u = (x - mean) @ basis, W is the identity and B is diag(between)
    between: Array

    takes: ClassVar[str] = "vectors"
    batch: ClassVar[int] = 128

    @property
    def scorer(self) -> Self:
        return self

    def enroll(self, speakers: Sequence[Items]) -> Rows:
        """log N(u; predicted, variance) - log N(u; 0, 1 + between), as weights on [u, u*u] and a bias."""
        counts = np.array([len(own) for own in speakers])[:, None]
        sums = np.stack([np.add.reduce(own, axis=0, dtype=np.float64) for own in speakers])
        uncertainty = self.between / (1 + counts * self.between)
        predicted, variance = uncertainty * ((sums - counts * self.mean) @ self.basis), 1 + uncertainty
        weights = np.hstack([predicted / variance, 0.5 / (1 + self.between) - 0.5 / variance])
        bias = 0.5 * (np.log((1 + self.between) / variance) - predicted**2 / variance).sum(axis=1)
        return {"weights": weights, "bias": bias}

    def score(self, models: Rows, tests: Items, wanted: Array) -> Array:
        u = (np.asarray(tests) - self.mean) @ self.basis
        return wanted_products(np.hstack([u, u * u]), models["weights"], wanted) + models["bias"]


def _diagonalise(within: Array, between: Array) -> tuple[Array, Array, Array]:
    """The basis, its inverse, and B's diagonal in it."""
    root = np.linalg.cholesky(within)
    inverse = np.linalg.inv(root)
    values, axes = np.linalg.eigh(inverse @ between @ inverse.T)
    return inverse.T @ axes, axes.T @ root.T, values.clip(0)


def train(items: Array, speakers: Speakers, iterations: int = 10, smoothing: float = 0.0) -> Plda:
    """EM. `smoothing` then adds that share of the mean between-speaker variance to every direction,
    since few speakers cannot show all the ways in which voices differ."""
    size = items.shape[1]
    require_memory(100 * size**2, f"PLDA in {size:,} dimensions", "use shorter vectors")
    means, counts = speaker_means(items, speakers.speaker)
    if len(counts) < 2:
        raise DataError("PLDA needs at least two speakers")
    scatter = within_scatter(items, speakers.speaker, means)
    scatter += 1e-6 * np.trace(scatter) / size * np.eye(size)  # vectors need not span their space
    mean = means.mean(axis=0, dtype=np.float64)
    means = means - mean
    within, between = scatter / (len(items) - len(counts)), means.T @ means / len(counts)
    distinct, alike, tally = np.unique(counts, return_inverse=True, return_counts=True)
    n = distinct[:, None]
    for _ in range(iterations):
        basis, back, diagonal = _diagonalise(within, between)
        uncertainty = diagonal / (1 + n * diagonal)  # of the y of a speaker with n vectors, (distinct, D)
        observed = means @ basis
        voices, residuals = (n * uncertainty)[alike], (np.sqrt(n) * (1 - n * uncertainty))[alike]
        voices *= observed
        residuals *= observed
        between = back.T @ (voices.T @ voices + np.diag(tally @ uncertainty)) @ back / len(counts)
        unexplained = residuals.T @ residuals + np.diag(tally @ (n * uncertainty))
        within = (scatter + back.T @ unexplained @ back) / len(items)
    basis, _, diagonal = _diagonalise(within, between)
    return Plda(mean, basis, diagonal + smoothing * diagonal.mean())
