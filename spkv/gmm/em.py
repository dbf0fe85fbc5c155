"""Training the universal background model by EM."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spkv.errors import DataError
from spkv.gmm.kmeans import kmeans
from spkv.gmm.model import Gmm
from spkv.gmm.statistics import statistics
from spkv.parallel import thread_map
from spkv.protocols import Array, Items, Totals, add_totals

DEAD = 1.0  # a component that explains fewer frames than this is revived
INITIAL_FRAMES = 100  # per component, for k-means
FEWEST_FRAMES = 10


@dataclass(frozen=True, eq=False)
class Ubm(Gmm):
    """A mixture with the state of its training, so that separate runs of one step each can continue it."""

    floor: float  # limits on the variances, as multiples of the data's
    ceiling: float
    tolerance: float  # training has converged once a step gains less log-likelihood per frame
    log_likelihood: float = -np.inf  # per frame, before the last step
    gain: float = np.inf

    @property
    def learns_from(self) -> str:
        return "" if abs(self.gain) < self.tolerance else "frames"

    def accumulate(self, pieces: Iterable[Items]) -> Totals:
        parts = thread_map(lambda piece: statistics(self, piece, second_order=True), pieces)
        return add_totals({name: np.atleast_1d(value) for name, value in vars(part).items()} for part in parts)

    def update(self, totals: Totals) -> Self:
        counts = totals["counts"].clip(1e-10)
        weights = counts / counts.sum()
        step = totals["first"] / counts[:, None]
        means, variances = self.means + step, totals["second"] / counts[:, None] - step**2
        overall = weights @ (variances + (means - weights @ means) ** 2)
        variances = variances.clip(self.floor * overall, self.ceiling * overall)
        revived = _revive(np.flatnonzero(counts < DEAD), weights, means, variances)
        log_likelihood = float(totals["log_likelihood"][0] / counts.sum())
        gain = np.inf if revived else log_likelihood - self.log_likelihood
        state = {"weights": weights / weights.sum(), "means": means, "variances": variances}
        return replace(self, **state, log_likelihood=log_likelihood, gain=gain)


def _revive(dead: Array, weights: Array, means: Array, variances: Array) -> bool:
    """Give each dead component half of the heaviest, split along its widest axis. In place."""
    for component in dead:
        heaviest = weights.argmax()
        axis = variances[heaviest].argmax()
        weights[[component, heaviest]] = weights[heaviest] / 2
        means[component], variances[component] = means[heaviest], variances[heaviest]
        means[[component, heaviest], axis] += np.array([0.5, -0.5]) * np.sqrt(variances[heaviest, axis])
    return len(dead) > 0


def initial_ubm(frames: Array, components: int, floor: float, ceiling: float, tolerance: float, seed: int) -> Ubm:
    """Means and weights from k-means on standardised frames; every variance is half the data's."""
    if len(frames) < FEWEST_FRAMES * components:
        raise DataError(
            f"{len(frames):,} frames are too few for {components:,} components, which need {FEWEST_FRAMES} each"
        )
    variance = frames.var(axis=0, dtype=np.float64)
    if len(constant := np.flatnonzero(variance == 0)):
        raise DataError(f"feature {constant[0] + 1} has the same value in every frame")
    deviation = np.sqrt(variance).astype(np.float32)
    centres, counts = kmeans(frames / deviation, components, seed, iterations=5)
    weights = (counts + 1) / (counts + 1).sum()
    variances = np.tile(np.clip(0.5, floor, ceiling) * variance, (components, 1))
    return Ubm(weights, centres.astype(np.float64) * deviation, variances, floor, ceiling, tolerance)
