"""The probability product kernel (thesis eq. 5.6 to 5.8): the integral of the product of two adapted GMMs,
    k(X, Y) = sum over g, h of w_g w_h N(mu_Xg - mu_Yh; 0, S_g + S_h),
divided by sqrt(k(X, X) k(Y, Y)).

Each pair of components is one matrix product over all recordings. Only the pairs that hold a
share `mass` of the UBM's kernel with itself are summed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from spkv.exponentials import LOG_E, exp
from spkv.gmm.adapt import MapModels
from spkv.gmm.model import Gmm
from spkv.parallel import slices
from spkv.protocols import Array
from spkv.svm.solver import HARD_MARGIN
from spkv.svm.speakers import SvmTrainer, make_trainer

TILE = 512


@dataclass(frozen=True, eq=False)
class ProductKernel:
    ubm: Gmm
    pairs: Array  # (P, 2) components; with (g, h) comes (h, g), so the kernel is symmetric
    log_weights: Array  # (P,) log of w_g w_h / sqrt(det(S_g + S_h)), less a constant
    spherical: bool

    name: ClassVar[str] = "product"
    takes: ClassVar[str] = "gmms"
    batch: ClassVar[int] = 256

    def origin(self, vectors: Array) -> Array:
        return self.ubm.centre

    def _terms(self, x: Array, y: Array, step: int) -> Iterator[tuple[Array, Array]]:
        """Batches (pairs, d + 2, recordings) of columns whose dot products are the log of the terms."""
        sides = [np.ascontiguousarray(means.transpose(1, 2, 0)) for means in (x, y)]
        variances = self.ubm.variances.astype(np.float32)
        for part in slices(len(self.pairs), step):
            components = self.pairs[part].T
            scale = np.sqrt(LOG_E / variances[components].sum(axis=0))[:, :, None]
            lifted = []
            for side, (means, chosen) in enumerate(zip(sides, components)):
                columns = np.empty((len(chosen), means.shape[1] + 2, means.shape[2]), np.float32)
                scaled = np.multiply(means.take(chosen, axis=0), scale, out=columns[:, 2:])
                columns[:, side] = 0.5 * (
                    LOG_E * self.log_weights[part, None] - np.einsum("pdn,pdn->pn", scaled, scaled)
                )
                columns[:, 1 - side] = 1
                lifted.append(columns)
            yield lifted[0], lifted[1]

    def _self_products(self, x: Array) -> Array:
        terms = (np.einsum("pdn,pdn->pn", *pair) for pair in self._terms(x, x, max(1, 4096 // len(x))))
        return sum(exp(logs).sum(axis=0, dtype=np.float64) for logs in terms) + np.zeros(len(x))

    def matrix(self, x: Array, y: Array) -> Array:
        total = np.zeros((len(x), len(y)))
        for left, right in self._terms(x, y, max(16, 4096 // max(len(x), len(y)))):
            for rows in slices(len(x), max(1, 2**17 // len(y))):
                tile = total[rows]
                partial = np.zeros(tile.shape, np.float32)
                for some in slices(len(left), max(1, 2**17 // tile.size)):
                    logs = left[some, :, rows].transpose(0, 2, 1) @ right[some]
                    terms = exp(logs)
                    partial += terms[0] if len(terms) == 1 else terms.sum(axis=0)
                tile += partial
        return total / np.sqrt(np.outer(self._self_products(x), self._self_products(y))) if self.spherical else total


def product_kernel(ubm: Gmm, mass: float, spherical: bool = True) -> ProductKernel:
    size = len(ubm.weights)
    log_weights, logs = np.empty((2, size, size))
    for g in range(size):
        variances = ubm.variances[g] + ubm.variances
        log_weights[g] = np.log(ubm.weights[g] * ubm.weights) - 0.5 * np.log(variances).sum(axis=1)
        logs[g] = log_weights[g] - 0.5 * ((ubm.means[g] - ubm.means) ** 2 / variances).sum(axis=1)
    descending = np.sort(logs, axis=None)[::-1]
    held = np.cumsum(np.exp(descending - descending[0]))
    least = descending[np.searchsorted(held, mass * held[-1])] if mass < 1 else -np.inf
    kept = (logs >= least) | np.eye(size, dtype=bool)
    return ProductKernel(ubm, np.argwhere(kept), log_weights[kept] - descending[0], spherical)


def start(
    impostors: Array, shared: MapModels, cost: float = HARD_MARGIN, mass: float = 0.9, spherical: bool = True
) -> SvmTrainer:
    return make_trainer(product_kernel(shared.ubm, mass, spherical), impostors, cost, TILE)
