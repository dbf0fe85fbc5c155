"""A Gaussian mixture with diagonal covariances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkv.exponentials import LOG_E
from spkv.protocols import Array


@dataclass(frozen=True, eq=False)
class Gmm:
    weights: Array  # (G,)
    means: Array  # (G, d)
    variances: Array  # (G, d)

    @cached_property
    def centre(self) -> Array:
        """The overall mean. Frames are taken from it, so that float32 suffices for any offset."""
        return (self.weights @ self.means).astype(np.float32)

    def design(self, frames: Array) -> Array:
        """Rows [1, x, x*x] of centred frames: (T, 1 + 2d) float32, in column-major order."""
        d = frames.shape[1]
        columns = np.empty((1 + 2 * d, len(frames)), np.float32)
        columns[0] = 1
        np.subtract(frames.T, self.centre[:, None], out=columns[1 : 1 + d])
        np.square(columns[1 : 1 + d], out=columns[1 + d :])
        return columns.T

    @cached_property
    def reference(self) -> Array:
        """(1 + 2d,) such that design @ reference is the log density of one Gaussian fitted to the mixture."""
        variance = self.weights @ (self.variances + (self.means - self.centre) ** 2)
        return _log_density(np.ones(1), np.zeros((1, len(variance))), variance[None])[:, 0]

    @cached_property
    def projection(self) -> Array:
        """(1 + 2d, G) such that design @ projection is log(w_g N_g(x) / reference density), in the base of `exp`."""
        terms = _log_density(self.weights, self.means - self.centre, self.variances)
        return np.ascontiguousarray((terms - self.reference[:, None]) * LOG_E, np.float32)

    @property
    def exponentials(self) -> int:
        return len(self.weights)

    @property
    def block(self) -> int:
        """Frames per product: few enough to stay in cache, and enough that threads seldom wait for the GIL."""
        return max(256, min(2048, 2**19 // len(self.weights)))


def _log_density(weights: Array, means: Array, variances: Array) -> Array:
    constant = np.log(weights) - 0.5 * (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1)
    return np.vstack([constant, (means / variances).T, -0.5 / variances.T])
