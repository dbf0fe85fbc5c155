"""The Fisher kernel (thesis eq. 5.21 to 5.24): mean gradients of the UBM's log-likelihood, each
scaled to unit second moment over the background recordings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spkv.gmm.model import Gmm
from spkv.gmm.statistics import statistics
from spkv.linalg import inverse_root, square_totals
from spkv.parallel import thread_map
from spkv.protocols import Array, Items, Totals, add_totals


def gradients(parts: Sequence[str], counts: Array, first: Array, second: Array, variances: Array) -> Array:
    """Eq. 5.21 from statistics (..., G) and (..., G, d), less the factors that scaling removes: (..., D)."""
    blocks = [counts[..., None]] if "weights" in parts else []
    if "means" in parts:
        blocks.append(first)
    if "variances" in parts:
        blocks.append(second - counts[..., None] * variances)
    return (blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=-1)).reshape(*counts.shape[:-1], -1)


def unit_moment_scale(mean_squares: Array) -> Array:
    """1 / rms. A component that no background recording visits is dropped rather than blown up."""
    return inverse_root(np.where(mean_squares > 1e-12 * mean_squares.mean(), mean_squares, 0))


@dataclass(frozen=True, eq=False)
class Fisher:
    ubm: Gmm
    parts: tuple[str, ...]
    scale: Array | None = None

    @property
    def learns_from(self) -> str:
        return "recordings" if self.scale is None else ""

    def mean_gradients(self, recordings: Items) -> Array:
        rows = []
        for frames in recordings:
            stats = statistics(self.ubm, [frames], second_order="variances" in self.parts)
            rows.append(
                gradients(self.parts, stats.counts, stats.first, stats.second, self.ubm.variances) / len(frames)
            )
        return np.stack(rows)

    def accumulate(self, pieces: Iterable[Items]) -> Totals:
        return add_totals(thread_map(lambda recordings: square_totals(self.mean_gradients(recordings)), pieces))

    def update(self, totals: Totals) -> Self:
        return replace(self, scale=unit_moment_scale(totals["second"] / totals["count"]))

    def apply(self, items: Items) -> Array:
        return (self.mean_gradients(items) * self.scale).astype(np.float32)


def start(ubm: Gmm, parts: tuple[str, ...] = ("means",)) -> Fisher:
    return Fisher(ubm, parts)
