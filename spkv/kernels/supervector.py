"""GMM supervectors (thesis 5.4.2): sqrt(w_g) (adapted mean - UBM mean) / sigma_g, for all components.

The distance between two of them is eq. 5.10. D-MAP (eq. 5.13) puts each at distance 1 from the UBM.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from spkv.gmm.adapt import map_offsets
from spkv.gmm.model import Gmm
from spkv.linalg import unit_rows
from spkv.protocols import Array, Items


@dataclass(frozen=True, eq=False)
class Supervector:
    ubm: Gmm
    relevance: float
    dmap: bool

    learns_from: ClassVar[str] = ""

    def apply(self, items: Items) -> Array:
        scale = np.sqrt(self.ubm.weights[:, None] / self.ubm.variances)
        offsets = [(map_offsets(self.ubm, [frames], self.relevance) * scale).ravel() for frames in items]
        vectors = np.array(offsets, np.float32)
        return unit_rows(vectors) if self.dmap else vectors


def start(ubm: Gmm, relevance: float = 14.0, dmap: bool = True) -> Supervector:
    return Supervector(ubm, relevance, dmap)
