"""FSNS and FSMS (thesis 4.3, eq. 5.1 and 5.2).

psi(x) is the kernel between x and each dictionary entry. A sequence's vector is its mean psi times
a root of [E psi psi' + epsilon K(dictionary)]^-1; FSMS first centres psi on the background frames.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from spkv.errors import require_memory
from spkv.kernels.icd import Dictionary
from spkv.kernels.vector import VectorKernel
from spkv.linalg import moments, whitener
from spkv.parallel import slices, thread_each
from spkv.protocols import Array, Items, Totals

TILE = 512, 768  # entries by frames, to stay in cache


@dataclass(frozen=True, eq=False)
class Fsns:
    dictionary: Array  # (m, d)
    kernel: VectorKernel
    epsilon: float
    centred: bool
    whitening: Array | None = None  # (m, rank) float64: the moments' condition number is near 1e10
    mean: Array | None = None

    @property
    def learns_from(self) -> str:
        return "frames" if self.whitening is None else ""

    @property
    def statistics_depend_on(self) -> object:
        """Not on centring or epsilon, so one accumulation serves them all."""
        return self.dictionary, self.kernel

    @property
    def exponentials(self) -> int:
        return len(self.dictionary) * (self.kernel.name in ("rbf", "laplace"))

    @cached_property
    def _origin(self) -> Array:
        return self.dictionary.mean(axis=0) * np.float32(self.kernel.radial)

    @cached_property
    def _entries(self) -> Array:
        return self.kernel.left(self.dictionary - self._origin)

    def _psi(self, frames: Array) -> Array:
        """(m, T). Polynomial values span too wide a range for float32, and Laplace's root magnifies its errors."""
        precision = np.float32 if self.kernel.name in ("rbf", "cauchy") else np.float64
        entries = self.kernel.left((self.dictionary - self._origin).astype(precision))
        lifted = self.kernel.right((frames - self._origin).astype(precision))
        psi = np.empty((len(entries), len(frames)), precision)
        thread_each(lambda a: self.kernel.finish(np.matmul(entries[a], lifted, out=psi[a])), slices(len(psi), 64))
        return psi

    def accumulate(self, pieces: Iterable[Items]) -> Totals:
        return moments(self._psi(frames) for piece in pieces for frames in piece)

    def update(self, totals: Totals) -> Self:
        mean, second = totals["first"] / totals["count"], totals["second"] / totals["count"]
        if self.centred:
            second -= np.outer(mean, mean)
        if self.epsilon:
            entries = self.dictionary.astype(np.float64)
            second += self.epsilon * self.kernel.matrix(entries, entries)
        return replace(self, whitening=whitener(second), mean=mean if self.centred else None)

    def mean_map(self, frames: Array) -> Array:
        """The mean of psi over the frames, (m,)."""
        sums = np.zeros(len(self.dictionary))
        part_sums = np.empty(len(sums), np.float32)
        buffer = np.empty(TILE[0] * TILE[1], np.float32)
        bands = slices(len(sums), TILE[0])
        for part in slices(len(frames), TILE[1]):
            lifted = np.ascontiguousarray(self.kernel.right(frames[part] - self._origin))
            ones = np.ones(lifted.shape[1], np.float32)
            for band in bands:
                tile = buffer[: (band.stop - band.start) * len(ones)].reshape(-1, len(ones))
                np.matmul(
                    self.kernel.finish(np.matmul(self._entries[band], lifted, out=tile)), ones, out=part_sums[band]
                )
            sums += part_sums
        return sums / len(frames)

    def apply(self, items: Items) -> Array:
        means = np.stack([self.mean_map(frames) for frames in items])
        if self.mean is not None:
            means -= self.mean
        return (means @ self.whitening).astype(np.float32)


def start(dictionary: Dictionary, epsilon: float = 0.0, centred: bool = False) -> Fsns:
    size = len(dictionary.dictionary)
    require_memory(40 * size * (size + 2000), f"a dictionary of {size:,} entries", "use a smaller one")
    return Fsns(dictionary.dictionary, dictionary.kernel, epsilon, centred)


def start_centred(dictionary: Dictionary, epsilon: float = 0.0) -> Fsns:
    return start(dictionary, epsilon, centred=True)
