"""I-vectors: the posterior mean of w ~ N(0, I), where a recording's means are the UBM's plus sigma T w."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from spkv.errors import DataError, depart, require_memory
from spkv.gmm.model import Gmm
from spkv.gmm.statistics import statistics
from spkv.parallel import slices, thread_each, thread_map
from spkv.protocols import Array, Items, Totals

POOLED = 256  # recordings per update of the large accumulators


@dataclass(frozen=True, eq=False)
class Ivector:
    ubm: Gmm
    loadings: Array  # T, (G, d, rank) float32, in units of the UBM's deviations
    steps_left: int

    @property
    def learns_from(self) -> str:
        return "recordings" if self.steps_left else ""

    @cached_property
    def _packing(self) -> tuple[Array, Array]:
        """Where a symmetric matrix's lower triangle lies in it, and where each entry lies in that triangle."""
        rank = self.loadings.shape[2]
        rows, columns = np.tril_indices(rank)
        places = np.empty((rank, rank), np.intp)
        places[rows, columns] = places[columns, rows] = np.arange(len(rows))
        return rows * rank + columns, places

    @cached_property
    def _products(self) -> Array:
        """T_g' T_g, packed: (G, rank (rank + 1) / 2)."""
        return np.stack([(block.T @ block).take(self._packing[0]) for block in self.loadings])

    def _posteriors(self, recordings: Items) -> tuple[Array, Array, Array, Array]:
        """Counts (n, G), whitened first-order sums (n, G d), and w's packed precision and its product with w's mean."""
        stats = [statistics(self.ubm, [frames]) for frames in recordings]
        scale = self.ubm.variances**-0.5
        counts = np.array([own.counts for own in stats], np.float32)
        first = np.array([(own.first * scale).ravel() for own in stats], np.float32)
        precisions = counts @ self._products
        precisions[:, self._packing[1].diagonal()] += 1
        return counts, first, precisions, first @ self.loadings.reshape(first.shape[1], -1)

    def apply(self, items: Items) -> Array:
        _, _, precisions, linear = self._posteriors(items)
        return np.linalg.solve(precisions.take(self._packing[1], axis=1), linear[:, :, None])[:, :, 0]

    def _expectations(self, recordings: Items) -> tuple[Array, ...]:
        counts, first, precisions, linear = self._posteriors(recordings)
        means = np.empty_like(linear)
        for row, precision in enumerate(precisions):
            covariance = _inverse(precision.take(self._packing[1]))
            means[row] = mean = covariance @ linear[row]
            precision[:] = (covariance + np.outer(mean, mean)).take(self._packing[0])
        return counts, first, means, precisions  # the last now holds E[w w']

    def accumulate(self, pieces: Iterable[Items]) -> Totals:
        size, d, rank = self.loadings.shape
        shapes = {"count": 1, "prior": len(self._packing[0]), "second": self._products.shape, "cross": (size * d, rank)}
        totals = {name: np.zeros(shape) for name, shape in shapes.items()}
        pool: list[tuple[Array, ...]] = []

        def flush() -> None:
            counts, first, means, squares = map(np.concatenate, zip(*pool))
            totals["count"] += len(counts)
            totals["prior"] += squares.sum(axis=0)

            def add(part: slice) -> None:
                totals["second"][part] += counts[:, part].T @ squares
                totals["cross"][part.start * d : part.stop * d] += first[:, part.start * d : part.stop * d].T @ means

            thread_each(add, slices(size, 128))
            pool.clear()

        for expectations in thread_map(self._expectations, pieces):
            if sum(len(part[0]) for part in pool) >= POOLED:
                flush()
            pool.append(expectations)
        if pool:
            flush()
        return totals

    def update(self, totals: Totals) -> Self:
        """T_g = E[f_g w'] E[n_g w w']^-1, then rescaled so that w's second moment is I (minimum divergence)."""
        places, cross = self._packing[1], totals["cross"].reshape(self.loadings.shape)
        rescale = np.linalg.cholesky(totals["prior"].take(places) / totals["count"])
        ridge = 1e-6 * np.eye(len(places))  # for a component that no recording visits

        def solved(component: int) -> Array:
            return cross[component] @ _inverse(totals["second"][component].take(places) + ridge) @ rescale

        loadings = np.array(list(thread_map(solved, range(len(cross)))), np.float32)
        if not np.isfinite(loadings).all():
            raise DataError(f"{totals['count'][0]:.0f} recordings are too few for i-vectors of rank {len(places)}")
        return replace(self, loadings=loadings, steps_left=self.steps_left - 1)


def _inverse(matrix: Array) -> Array:
    """Of a positive definite matrix, by halves: matrix products run several times faster than LAPACK at this size."""
    if len(matrix) <= 32:
        return np.linalg.inv(matrix)
    half = len(matrix) // 2
    first = _inverse(matrix[:half, :half])
    reach = first @ matrix[:half, half:]
    out = np.empty_like(matrix)
    out[half:, half:] = second = _inverse(matrix[half:, half:] - matrix[half:, :half] @ reach)
    out[:half, half:] = corner = -reach @ second
    out[half:, :half] = corner.T
    out[:half, :half] = first - corner @ reach.T
    return out


def start(ubm: Gmm, recordings: int, seed: int, rank: int = 200, iterations: int = 5, shrink: bool = False) -> Ivector:
    if shrink and rank > recordings:
        depart(f"{recordings:,} recordings allow an i-vector rank of as many, not {rank:,}")
        rank = recordings
    require_memory(10 * (len(ubm.weights) + 2 * POOLED) * rank**2, f"i-vectors of rank {rank:,}", "lower --rank")
    loadings = np.random.default_rng(seed).standard_normal((*ubm.means.shape, rank), np.float32)
    return Ivector(ubm, loadings * np.float32(0.1 / np.sqrt(rank)), iterations)
