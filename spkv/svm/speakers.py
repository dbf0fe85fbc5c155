"""One SVM per speaker against shared impostors, for any kernel between items of fixed size."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from spkv.kernels.vector import make_kernel
from spkv.linalg import symmetric, wanted_products
from spkv.protocols import Array, Items, Rows, Scorer
from spkv.svm.solver import HARD_MARGIN, AgainstImpostors, require_impostor_memory


class Kernel(Protocol):
    takes: ClassVar[str]
    batch: ClassVar[int]

    @property
    def name(self) -> str: ...

    def origin(self, vectors: Array) -> Array:
        """Subtracted from every item before it reaches `matrix`."""

    def matrix(self, x: Array, y: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class LinearModels:
    """Each model is collapsed to `weights` and a `bias`."""

    origin: Array

    takes: ClassVar[str] = "vectors"
    batch: ClassVar[int] = 128

    def score(self, models: Rows, tests: Items, wanted: Array) -> Array:
        return wanted_products(np.asarray(tests) - self.origin, models["weights"], wanted) + models["bias"]


@dataclass(frozen=True, eq=False)
class KernelModels:
    """The impostors are stored once. A model has `coefficients` for them, a `bias`, and its own
    `targets` with their `target_coefficients`."""

    kernel: Kernel
    origin: Array
    impostors: Array

    @property
    def takes(self) -> str:
        return self.kernel.takes

    @property
    def batch(self) -> int:
        return self.kernel.batch

    def score(self, models: Rows, tests: Items, wanted: Array) -> Array:
        points = np.asarray(tests) - self.origin
        starts = np.cumsum([0, *map(len, models["targets"][:-1])])
        own = self.kernel.matrix(np.concatenate(models["targets"]), points).T
        scores = np.add.reduceat(own * np.concatenate(models["target_coefficients"]), starts, axis=1)
        return scores + self.kernel.matrix(self.impostors, points).T @ models["coefficients"].T + models["bias"]


@dataclass(frozen=True, eq=False)
class SvmTrainer:
    kernel: Kernel
    origin: Array
    impostors: Array  # relative to `origin`
    gram: Array
    cost: float

    @property
    def scorer(self) -> Scorer:
        if self.kernel.name == "linear":
            return LinearModels(self.origin)
        return KernelModels(self.kernel, self.origin, self.impostors)

    @cached_property
    def _solver(self) -> AgainstImpostors:
        return AgainstImpostors(self.gram, self.cost)

    def enroll(self, speakers: Sequence[Items]) -> Rows:
        edges = np.cumsum([len(speaker) for speaker in speakers[:-1]], dtype=int)
        points = np.concatenate(speakers) - self.origin
        targets, crosses = np.split(points, edges), np.split(self.kernel.matrix(self.impostors, points).T, edges)
        solutions = [self._solver.train(cross, self.kernel.matrix(own, own)) for own, cross in zip(targets, crosses)]
        shared = np.stack([solution.coefficients[: len(self.gram)] for solution in solutions])
        own = [solution.coefficients[len(self.gram) :] for solution in solutions]
        bias = np.array([solution.bias for solution in solutions])
        if self.kernel.name != "linear":
            return {"coefficients": shared, "bias": bias, "targets": targets, "target_coefficients": own}
        weights = shared.astype(np.float32) @ self.impostors
        for row, coefficients, vectors in zip(weights, own, targets):
            row += coefficients.astype(np.float32) @ vectors
        return {"weights": weights, "bias": bias}


def make_trainer(kernel: Kernel, impostors: Array, cost: float, tile: int = 512) -> SvmTrainer:
    require_impostor_memory(len(impostors), impostors[0].nbytes)
    origin = kernel.origin(impostors)
    points = impostors - origin

    def block(a: slice, b: slice) -> Array:
        rows = points[a]
        return kernel.matrix(rows, rows if a == b else points[b])

    return SvmTrainer(kernel, origin, points, symmetric(len(points), block, tile), cost)


def start(
    impostors: Array,
    kernel: str = "linear",
    cost: float = HARD_MARGIN,
    rho: float | None = None,
    degree: int | None = None,
    offset: float | None = None,
    spherical: bool | None = None,
) -> SvmTrainer:
    return make_trainer(make_kernel(kernel, impostors, rho, degree, offset, spherical), impostors, cost)
