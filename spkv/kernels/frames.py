"""A mixture of frame-level SVMs (thesis 5.2.2): k-means cuts the space into regions, and each
speaker gets one RBF SVM per region against a capped, shared set of impostor frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from spkv.errors import DataError
from spkv.gmm.kmeans import kmeans, nearest
from spkv.kernels.vector import VectorKernel, make_kernel
from spkv.parallel import slices
from spkv.protocols import Array, Items, Rows
from spkv.scoring.fusion import logistic_regression
from spkv.svm.solver import AgainstImpostors, require_impostor_memory

PER_IMPOSTOR = 50  # frames per region, those nearest to its centre
COST = 1.0  # a soft margin: frames of different speakers overlap
MOST_TARGETS = 1000  # frames per region of one speaker


@dataclass(frozen=True, eq=False)
class FrameModels:
    """A model has `coefficients` on the shared impostors, a `bias` and a Platt `slope` per region,
    and its own support frames `targets` with their `target_coefficients` and `target_regions`."""

    kernel: VectorKernel
    centres: Array
    impostors: Array  # sorted by region
    edges: Array  # (regions + 1,)
    platt: bool

    takes: ClassVar[str] = "features"
    batch: ClassVar[int] = 16

    def members(self, region: int) -> slice:
        return slice(self.edges[region], self.edges[region + 1])

    def _pooled(self, frames: Array, models: Rows, region: int, chosen: Array, own: list[tuple[Array, Array]]) -> Array:
        """The sum over one region's frames of each chosen model's score, or of its log-probability."""
        lifted = self.kernel.right(frames)
        supports, weights = map(np.concatenate, zip(*(own[model] for model in chosen)))
        shared = self.kernel.finish(self.kernel.left(self.impostors[self.members(region)]) @ lifted)
        mine = self.kernel.finish(supports @ lifted)
        if not self.platt:  # the score is linear, so the frames can be summed first
            shared, mine = (values @ np.ones((len(frames), 1), np.float32) for values in (shared, mine))
        starts = np.cumsum([0, *(len(own[model][1]) for model in chosen[:-1])])
        mine *= weights[:, None]
        values = np.add.reduceat(mine, starts) + models["coefficients"][chosen, self.members(region)] @ shared
        bias = models["bias"][chosen, region]
        if not self.platt:
            return values[:, 0] + len(frames) * bias
        return -np.logaddexp(0, -(models["slope"][chosen, region, None] * values + bias[:, None])).sum(axis=1)

    def score(self, models: Rows, tests: Items, wanted: Array) -> Array:
        regions = [nearest(frames, self.centres) for frames in tests]
        scores = np.zeros(wanted.shape)
        for region in range(len(self.centres)):
            own = [
                (self.kernel.left(targets[where == region]), weights[where == region])
                for targets, weights, where in zip(
                    models["targets"], models["target_coefficients"], models["target_regions"]
                )
            ]
            for frames, where, row, mask in zip(tests, regions, scores, wanted):
                inside, chosen = frames[where == region], np.flatnonzero(mask)
                for part in slices(len(inside), 512):
                    for group in (chosen[some] for some in slices(len(chosen), 64)):
                        row[group] += self._pooled(inside[part], models, region, group, own) / len(frames)
        return scores


@dataclass(frozen=True, eq=False)
class FrameTrainer:
    scorer: FrameModels
    solvers: list[AgainstImpostors]

    def _expert(self, region: int, targets: Array) -> tuple[Array, Array, Array, float, float]:
        """Impostor coefficients, support frames and their coefficients, bias and slope."""
        kernel, impostors = self.scorer.kernel, self.scorer.impostors[self.scorer.members(region)]
        if not len(targets):  # no evidence: score 0, or probability 1/2
            return np.zeros(len(impostors)), self.scorer.centres[[region]], np.zeros(1), 0.0, 0.0
        targets = targets[:: -(-len(targets) // MOST_TARGETS)]
        cross, own = kernel.matrix(targets, impostors), kernel.matrix(targets, targets)
        solution = self.solvers[region].train(cross, own, tolerance=1e-3)
        negative, positive = np.split(solution.coefficients, [len(impostors)])
        bias, slope = solution.bias, 1.0
        if self.scorer.platt:  # Platt's sigmoid, with his softened labels, on the training frames
            values = np.concatenate(
                [self.solvers[region].gram @ negative + positive @ cross, cross @ negative + own @ positive]
            )
            counts = [len(negative), len(positive)]
            labels = np.repeat([1 / (counts[0] + 2), (counts[1] + 1) / (counts[1] + 2)], counts)
            slope, bias = logistic_regression(values[:, None], labels, np.ones(len(labels)))
        return negative, targets[positive != 0], positive[positive != 0], bias, slope

    def _model(self, speaker: Items) -> tuple[Array, ...]:
        frames = np.concatenate(speaker)
        where = nearest(frames, self.scorer.centres)
        experts = [self._expert(region, frames[where == region]) for region in range(len(self.solvers))]
        negative, targets, positive, bias, slope = zip(*experts)
        regions = np.repeat(np.arange(len(experts)), list(map(len, positive)))
        joined = (np.concatenate(values).astype(np.float32) for values in (negative, targets, positive))
        return *joined, regions, np.array(bias), np.array(slope)

    def enroll(self, speakers: Sequence[Items]) -> Rows:
        negative, targets, positive, regions, bias, slope = map(list, zip(*map(self._model, speakers)))
        fixed = {"coefficients": np.array(negative), "bias": np.array(bias), "slope": np.array(slope)}
        return fixed | {"targets": targets, "target_coefficients": positive, "target_regions": regions}


def start(
    impostors: Items,
    seed: int,
    regions: int = 16,
    region_frames: int = 1000,
    combine: str = "mean",
    rho: float | None = None,
    cost: float = COST,
) -> FrameTrainer:
    step = 1 + sum(map(len, impostors)) // 100_000
    sample = np.concatenate([frames[::step] for frames in impostors])
    kernel, centres = make_kernel("rbf", sample, rho), kmeans(sample, regions, seed)[0]
    candidates = []
    for number, frames in enumerate(impostors):
        # Each frame draws its own lot, so that one which rounding moves to another region changes no other's fate.
        lots, where = np.random.default_rng([seed, number]).random(len(frames)), nearest(frames, centres)
        by_distance = np.argsort(np.square(frames - centres[where]).sum(axis=1))
        near = np.concatenate([by_distance[where[by_distance] == region][:PER_IMPOSTOR] for region in range(regions)])
        candidates.append((frames[near], where[near], lots[near]))
    pool, where, lots = map(np.concatenate, zip(*candidates))
    by_lot = np.argsort(lots)
    kept = [pool[by_lot[where[by_lot] == region][:region_frames]] for region in range(regions)]
    if min(map(len, kept)) < 2:
        raise DataError(f"too few impostor frames for {regions} regions")
    require_impostor_memory(int(np.sqrt(regions) * (region_frames + MOST_TARGETS)), 0)
    models = FrameModels(kernel, centres, np.concatenate(kept), np.cumsum([0, *map(len, kept)]), combine == "platt")
    return FrameTrainer(models, [AgainstImpostors(kernel.matrix(frames, frames), cost) for frames in kept])
