"""MAP adaptation of the means, and likelihood-ratio scoring."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from spkv.exponentials import LOG_E
from spkv.gmm.model import Gmm
from spkv.gmm.statistics import statistics
from spkv.gmm.top import frame_ratios, make_tiles, model_terms, tile_logs
from spkv.parallel import slices
from spkv.protocols import Array, Items, Rows


def map_offsets(ubm: Gmm, recordings: Items, relevance: float) -> Array:
    """Adapted means minus the UBM's, (G, d): sum gamma (x - mu) / (sum gamma + relevance)."""
    stats = statistics(ubm, recordings)
    return stats.first / (stats.counts + relevance)[:, None]


@dataclass(frozen=True, eq=False)
class MapModels:
    ubm: Gmm
    relevance: float
    top: int

    takes: ClassVar[str] = "features"
    batch: ClassVar[int] = 16

    @property
    def scorer(self) -> Self:
        return self

    def enroll(self, speakers: Sequence[Items]) -> Rows:
        means = [self.ubm.means + map_offsets(self.ubm, speaker, self.relevance) for speaker in speakers]
        return {"means": np.array(means, np.float32)}

    def score(self, models: Rows, tests: Items, wanted: Array) -> Array:
        """The mean over frames of log p(x | model) - log p(x | UBM), on the UBM's `top` components."""
        terms = model_terms(self.ubm, models["means"])
        scores = np.zeros(wanted.shape)
        for frames, row, mask in zip(tests, scores, wanted):
            chosen = np.arange(len(mask)) if mask.mean() > 0.8 else np.flatnonzero(mask)
            own_terms = terms if len(chosen) == len(mask) else terms.take(chosen, axis=2)
            for run in slices(len(frames), 4096):
                tiles = make_tiles(self.ubm, frames[run], self.top)
                for group in slices(len(chosen), 128):
                    ratios = frame_ratios(tiles, tile_logs(tiles, np.ascontiguousarray(own_terms[:, :, group])))
                    row[chosen[group]] += np.ones(len(ratios), np.float32) @ ratios
            row /= LOG_E * len(frames)
        return scores
