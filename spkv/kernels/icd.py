"""Incomplete Cholesky decomposition with the thesis's greedy pivots (its table A.6).

A row's residual k(x,x) - |H_x|^2 only falls, so an old value is an upper bound. Each round brings
just the rows with the largest bounds up to date, and pivots among them for as long as the best
beats every other row's bound. The pivots are those of the column-at-a-time algorithm.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spkv.errors import DataError, require_memory
from spkv.kernels.vector import VectorKernel
from spkv.linalg import symmetric
from spkv.parallel import slices, thread_each
from spkv.protocols import Array

POOL = 512  # rows that compete in a round
REFRESH = 2048  # rows brought up to date at a time
RANK_TOLERANCE = 1e-12  # of the largest k(x,x): a smaller residual is rounding error


@dataclass(frozen=True, eq=False)
class Dictionary:
    dictionary: Array  # (m, d), in pivot order
    kernel: VectorKernel


@dataclass(frozen=True)
class _Panel:
    """The pivots of one round, which are the columns start:stop of the factor."""

    start: int
    stop: int
    lifted: Array  # the pivots as right-hand kernel arguments
    earlier: Array  # (stop - start, start): their rows of the factor
    inverse: Array  # of their own triangular block


class _Factor:
    def __init__(self, kernel: VectorKernel, points: Array, size: int) -> None:
        self.kernel, self.points, self.lifted = kernel, points, kernel.left(points)
        self.rows = np.empty((len(points), size))  # most of it is never touched
        self.bounds = kernel.diagonal(points)
        self.done = np.zeros(len(points), np.intp)  # the columns that each row has
        self.panels: list[_Panel] = []
        self.width = 0

    def refresh(self, stale: Array) -> None:
        stale = stale[np.argsort(self.done[stale], kind="stable")]
        thread_each(self._extend, [stale[part] for part in slices(len(stale), 256)])

    def _extend(self, members: Array) -> None:
        """Complete the rows `members`, which are sorted by the columns that they have."""
        done = self.done[members]
        rows, lifted = np.empty((len(members), self.width)), self.lifted[members]
        rows[:, : done[-1]] = self.rows[members, : done[-1]]
        for panel in self.panels:
            if count := np.searchsorted(done, panel.start, side="right"):
                values = self.kernel.finish(lifted[:count] @ panel.lifted)
                values -= rows[:count, : panel.start] @ panel.earlier.T
                rows[:count, panel.start : panel.stop] = columns = values @ panel.inverse.T
                self.bounds[members[:count]] -= np.einsum("ij,ij->i", columns, columns)
        self.rows[members, done[0] : self.width] = rows[:, done[0] :]
        self.done[members] = self.width

    def candidates(self) -> tuple[Array, float]:
        """The up-to-date rows with the largest residuals, by position, and the best bound of the rest."""
        while True:
            order = _largest(self.bounds, 2 * POOL + REFRESH)
            order = order[self.bounds[order] > -np.inf]
            if (self.done[order[:POOL]] == self.width).all():
                return np.sort(order[:POOL]), self.bounds[order[POOL]] if len(order) > POOL else -np.inf
            self.refresh(order[self.done[order] < self.width][:REFRESH])

    def pivot(self, pool: Array, threshold: float, most: int) -> Array:
        """Pivot within `pool`, at most `most` times, while the residual is at least `threshold`."""
        from scipy.linalg import lapack

        rows, points = self.rows[pool, : self.width], self.points[pool]
        schur = symmetric(
            len(pool),
            lambda a, b: self.kernel.matrix(points[a], points[b]) - rows[a] @ rows[b].T,
            POOL // 2,
        )
        np.fill_diagonal(schur, self.bounds[pool])
        lower, order, rank, _ = lapack.dpstrf(schur.T, tol=np.nextafter(threshold, 0), lower=True, overwrite_a=True)
        count = min(rank, most)
        chosen, block = order[:count] - 1, np.tril(lower[:count, :count])
        inverse = lapack.dtrtri(block, lower=True)[0]
        self.panels.append(
            _Panel(self.width, self.width + count, self.kernel.right(points[chosen]), rows[chosen], inverse)
        )
        self.width += count
        self.bounds[pool[chosen]] = -np.inf
        return pool[chosen]

    def residual_sums(self) -> Array:
        """The sum of all rows' residuals after each pivot of the last round."""
        others = np.flatnonzero(self.bounds > -np.inf)
        self.refresh(others)
        panel = self.panels[-1]
        explained = np.square(self.rows[others, panel.start : panel.stop]).sum(axis=0)
        explained += np.square(np.linalg.inv(panel.inverse)).sum(axis=0)
        return self.bounds[others].sum() + explained.sum() - np.cumsum(explained)


def _largest(values: Array, count: int) -> Array:
    """The positions of the `count` largest values, largest first, and the earliest first among equals."""
    cut = np.partition(values, -count)[-count] if len(values) > count else -np.inf
    positions = np.flatnonzero(values >= cut)
    return positions[np.argsort(-values[positions], kind="stable")[:count]]


def icd(
    kernel: VectorKernel, points: Array, size: int, residual: float = 0, report: Callable[[int], object] = int
) -> Array:
    """The positions of up to `size` pivots. It stops early at the Gram matrix's rank, or once the
    residuals sum to at most `residual` times the trace. `report` is told of each round's pivots."""
    size = min(size, len(points))
    require_memory(8 * size * (len(points) + size), f"ICD of {size:,} from {len(points):,}", "lower --size or --sample")
    factor = _Factor(kernel, points.astype(np.float64), size)
    trace, negligible = factor.bounds.sum(), RANK_TOLERANCE * factor.bounds.max()
    if not 0 < trace < np.inf:
        raise DataError("the kernel is zero or overflows on these frames")
    pivots: list[int] = []
    while len(pivots) < size:
        pool, outsider = factor.candidates()
        if factor.bounds[pool].max() <= negligible:
            break
        chosen = factor.pivot(pool, max(outsider, negligible), size - len(pivots))
        report(len(chosen))
        if residual and len(reached := np.flatnonzero(factor.residual_sums() <= residual * trace)):
            return np.array([*pivots, *chosen[: reached[0] + 1]])
        pivots += chosen.tolist()
    return np.array(pivots)
