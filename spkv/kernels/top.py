"""The TOP kernel (thesis eq. 5.25 to 5.27): Fisher gradients under the UBM and under the target's own GMM.

The second half differs for every model, so it is computed for many models at once, on each frame's
best UBM components.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from spkv.errors import require_memory
from spkv.exponentials import LOG_2, exp
from spkv.gmm.adapt import MapModels
from spkv.gmm.model import Gmm
from spkv.gmm.top import Tiles, frame_ratios, make_tiles, model_terms, tile_logs
from spkv.kernels.fisher import Fisher, gradients, unit_moment_scale
from spkv.linalg import gram
from spkv.parallel import slices, thread_each, thread_map
from spkv.protocols import Array, Items, Rows
from spkv.svm.solver import HARD_MARGIN, AgainstImpostors

GRADIENT_BYTES = 2**30  # of impostors' gradients, for the models that are trained together


def _sums(tiles: Tiles, terms: Array, squares: bool) -> Array:
    """(G, 1 + d or 1 + 2d, models): each model's posterior-weighted sums of [1, x] or [1, x, x*x]."""
    logs = tile_logs(tiles, terms)
    frame_of_slot = np.zeros(logs.shape[0] * logs.shape[1], np.intp)
    frame_of_slot[tiles.slots] = np.arange(tiles.slots.shape[1])
    logs -= frame_ratios(tiles, logs).take(frame_of_slot, axis=0).reshape(logs.shape)
    posteriors = exp(logs, (-100 * LOG_2, 0))  # unused slots meet rows of zeros below
    rows = tiles.rows[:, :, 1:]
    if squares:
        rows = np.concatenate([rows, np.square(rows[:, :, 1:])], axis=2)
    sums = np.zeros((len(terms), rows.shape[2], terms.shape[2]), np.float32)
    ranks = np.arange(len(rows)) - np.searchsorted(tiles.components, tiles.components)
    for rank in range(ranks.max() + 1):  # each component's first tile, then its second...
        chosen = np.flatnonzero(ranks == rank)
        sums[tiles.components[chosen]] += rows[chosen].transpose(0, 2, 1) @ posteriors[chosen]
    return sums


@dataclass(frozen=True, eq=False)
class TopModels:
    """A model is its `means`, the `own` and `shared` weights on the two halves, and a `bias`."""

    fisher: Fisher
    top: int

    takes: ClassVar[str] = "features"
    batch: ClassVar[int] = 16

    def own_gradients(self, frames: Array, means: Array, terms: Array) -> Array:
        """(models, D): unscaled mean gradients under the models that `means` and `terms` describe."""
        ubm, parts, d = self.fisher.ubm, self.fisher.parts, frames.shape[1]
        runs = (make_tiles(ubm, frames[run], self.top) for run in slices(len(frames), 4096))
        sums = np.asarray(sum(_sums(tiles, terms, "variances" in parts) for tiles in runs))
        sums = np.divide(sums.transpose(2, 0, 1), len(frames), order="C")
        counts, raw, offsets = sums[..., 0], sums[..., 1 : 1 + d], means - ubm.centre
        first = raw - counts[..., None] * offsets
        second = sums[..., 1 + d :] - offsets * (raw + first) if "variances" in parts else first
        return gradients(parts, counts, first, second, ubm.variances.astype(np.float32))

    def score(self, models: Rows, tests: Items, wanted: Array) -> Array:
        terms = model_terms(self.fisher.ubm, models["means"])
        scores = self.fisher.apply(tests) @ models["shared"].T + models["bias"]
        for frames, row, mask in zip(tests, scores, wanted):
            chosen = np.flatnonzero(mask)
            for group in (chosen[part] for part in slices(len(chosen), 128)):
                own = self.own_gradients(frames, models["means"][group], terms.take(group, axis=2))
                row[group] += np.einsum("md,md->m", own, models["own"][group])
        return scores


@dataclass(frozen=True, eq=False)
class TopTrainer:
    scorer: TopModels
    adaptation: MapModels
    impostors: Items
    shared: Array  # the impostors' Fisher vectors
    shared_gram: Array
    cost: float

    parallel: ClassVar[bool] = True

    def _train(self, own: Array, targets: Array, target_shared: Array) -> tuple[Array, Array, float]:
        """One model, from the impostors' and targets' gradients under it."""
        scale = unit_moment_scale(np.einsum("ij,ij->j", own, own) / len(own)).astype(np.float32)
        own *= scale
        targets = targets * scale
        solver = AgainstImpostors(gram(own) + self.shared_gram, self.cost)
        cross = targets @ own.T + target_shared @ self.shared.T
        solution = solver.train(cross, targets @ targets.T + target_shared @ target_shared.T)
        negative, positive = np.split(solution.coefficients.astype(np.float32), [len(own)])
        return (
            (negative @ own + positive @ targets) * scale,
            negative @ self.shared + positive @ target_shared,
            solution.bias,
        )

    def _enroll_together(self, speakers: Sequence[Items], means: Array) -> list[tuple[Array, Array, float]]:
        terms = model_terms(self.adaptation.ubm, means)
        own = np.empty((len(speakers), *self.shared.shape), np.float32)

        def fill(impostor: int) -> None:
            own[:, impostor] = self.scorer.own_gradients(self.impostors[impostor], means, terms)

        def train(model: int) -> tuple[Array, Array, float]:
            alone = means[[model]], terms[:, :, [model]]
            targets = np.concatenate([self.scorer.own_gradients(frames, *alone) for frames in speakers[model]])
            return self._train(own[model], targets, self.scorer.fisher.apply(speakers[model]))

        thread_each(fill, range(len(self.impostors)))
        return list(thread_map(train, range(len(speakers))))

    def enroll(self, speakers: Sequence[Items]) -> Rows:
        means = self.adaptation.enroll(speakers)["means"]
        groups = slices(len(speakers), max(1, GRADIENT_BYTES // self.shared.nbytes))
        trained = [model for group in groups for model in self._enroll_together(speakers[group], means[group])]
        return {"means": means} | dict(zip(("own", "shared", "bias"), map(np.array, zip(*trained))))


def start(
    impostors: Items,
    ubm: Gmm,
    relevance: float = 14.0,
    parts: tuple[str, ...] = ("means",),
    top: int = 10,
    cost: float = HARD_MARGIN,
) -> TopTrainer:
    vector_bytes = 4 * ubm.means.size * len(parts)
    require_memory(GRADIENT_BYTES + 2 * len(impostors) * vector_bytes, "the TOP kernel", "use fewer impostors")
    batches = [impostors[part] for part in slices(len(impostors), 32)]
    untrained = Fisher(ubm, parts)
    fisher = untrained.update(untrained.accumulate(batches))
    shared = np.concatenate(list(thread_map(fisher.apply, batches)))
    return TopTrainer(TopModels(fisher, top), MapModels(ubm, relevance, top), impostors, shared, gram(shared), cost)
