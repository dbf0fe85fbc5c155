"""One SVM on pairs of sequences, for all speakers (thesis chapter 6).

A pair's vector is the Mahalanobis distance between its two GMMs' means, for each component (eq. 6.5).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from spkv.errors import DataError, require_memory
from spkv.gmm.adapt import MapModels
from spkv.gmm.model import Gmm
from spkv.kernels.vector import VectorKernel, checked_rho, default_rho
from spkv.linalg import inverse_root
from spkv.parallel import slices, thread_each, thread_map
from spkv.protocols import Array, Items, Rows, Speakers
from spkv.scoring.metrics import Costs, Roc
from spkv.svm.solver import NODE, Solution, kernel_nodes, solve

NEGATIVES = 10  # per positive, which matches the DCF's weights
FOLDS = 3
RHO_FACTORS = (1.0, 2.0, 4.0)
COSTS = (0.3, 1.0, 3.0, 10.0)


def normalised(ubm: Gmm, means: Array, dmap: bool) -> Array:
    """Offsets from the UBM in its deviations; D-MAP (eq. 6.8) scales them to norm 1/2."""
    offsets = ((means - ubm.means) / np.sqrt(ubm.variances)).astype(np.float32)
    return offsets * 0.5 * inverse_root(np.square(offsets).sum(axis=(1, 2), keepdims=True)) if dmap else offsets


def pair_vectors(first: Array, second: Array, i: Array, j: Array) -> Array:
    """(pairs, G) for the pairs (first[i], second[j]); exactly the same with the sides swapped."""
    out = np.empty((len(i), first.shape[1]), np.float32)
    ones = np.ones(first.shape[2], np.float32)
    for part in slices(len(i), 8):
        differences = first[i[part]]
        differences -= second[j[part]]
        out[part] = np.square(differences, out=differences) @ ones
    return np.sqrt(out, out=out)


@dataclass(frozen=True, eq=False)
class PairsSvm:
    ubm: Gmm
    dmap: bool
    kernel: VectorKernel
    cost: float
    origin: Array
    supports: Array  # relative to `origin`
    coefficients: Array
    bias: float

    takes: ClassVar[str] = "gmms"
    batch: ClassVar[int] = 32

    @property
    def scorer(self) -> Self:
        return self

    def enroll(self, speakers: Sequence[Items]) -> Rows:
        return {"offsets": normalised(self.ubm, np.stack([np.mean(own, axis=0) for own in speakers]), self.dmap)}

    def score(self, models: Rows, tests: Items, wanted: Array) -> Array:
        offsets, scores = normalised(self.ubm, np.asarray(tests), self.dmap), np.zeros(wanted.shape)
        test, model = np.nonzero(wanted)
        supports = self.kernel.right(self.supports)
        for part in slices(len(test), 512):
            vectors = pair_vectors(offsets, models["offsets"], test[part], model[part]) - self.origin
            values = self.kernel.finish(self.kernel.left(vectors) @ supports)
            scores[test[part], model[part]] = values @ self.coefficients + self.bias
        return scores


def draw_pairs(speakers: Speakers, members: Array, positives: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Pairs (n, 2) among `members`, and their labels: one speaker in two sessions, or two speakers of one sex."""
    members = rng.permutation(members)[:3000]  # bounds the tables below
    speaker, session, sex = (column[members] for column in speakers)
    same = speaker[:, None] == speaker
    positive = np.argwhere(np.triu(same & (session[:, None] != session)))
    positive = rng.permutation(positive)[:positives]
    negative = rng.permutation(np.argwhere(np.triu(~same & (sex[:, None] == sex))))[: NEGATIVES * len(positive)]
    return members[np.concatenate([positive, negative])], np.repeat([1, -1], [len(positive), len(negative)])


class _Problem:
    """Labelled pair vectors with their kernel matrix in libsvm's form."""

    def __init__(self, vectors: Array, labels: Array) -> None:
        self.vectors, self.labels, self._nodes = vectors, labels, kernel_nodes(len(labels))
        self.matrix = self._nodes["value"][:, 1:-1]

    def use(self, kernel: VectorKernel) -> None:
        def fill(rows: slice) -> None:
            self.matrix[rows] = kernel.matrix(self.vectors[rows], self.vectors)

        thread_each(fill, slices(len(self.labels), 256))

    def solve(self, members: Array, cost: float) -> Solution:
        return solve(self._nodes, members, self.labels[members], cost, 1e-3)

    def held_out_dcf(self, folds: Array, cost: float) -> float:
        def fold_dcf(fold: int) -> float:
            training, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            coefficients = self.solve(training, cost).coefficients
            scores = self.matrix[np.ix_(held, training[coefficients != 0])] @ coefficients[coefficients != 0]
            return Roc.of(scores, self.labels[held] > 0).min_dcf(Costs())[0]

        return float(np.mean(list(thread_map(fold_dcf, range(FOLDS)))))


def _speaker_folds(speakers: Speakers) -> Array:
    """Each recording's fold. Speakers are dealt out by sex and by number of sessions, so that folds are alike."""
    count = speakers.speaker.max() + 1
    sessions = np.bincount(speakers.speaker[np.unique(speakers.session, return_index=True)[1]], minlength=count)
    sex = np.zeros(count, int)
    sex[speakers.speaker] = speakers.sex
    return (np.argsort(np.lexsort((sessions, sex, sessions < 2))) % FOLDS)[speakers.speaker]


def train(
    items: Array,
    speakers: Speakers,
    shared: MapModels,
    seed: int,
    dmap: bool = True,
    positives: int = 600,
    rho: float | None = None,
    cost: float | None = None,
) -> PairsSvm:
    """Pairs are drawn within folds of speakers, so rho and C are chosen on speakers that the SVM has not met."""
    require_memory(NODE.itemsize * ((NEGATIVES + 1) * positives) ** 2, f"{positives:,} positives", "lower --positives")
    rng, fold_of = np.random.default_rng(seed), _speaker_folds(speakers)
    drawn = [
        draw_pairs(speakers, np.flatnonzero(fold_of == fold), -(-positives // FOLDS), rng) for fold in range(FOLDS)
    ]
    if any(len(set(labels)) < 2 for _, labels in drawn):
        raise DataError(f"pairs needs at least {FOLDS} speakers with several sessions, and {FOLDS} others of their sex")
    pairs, labels = map(np.concatenate, zip(*drawn))
    offsets = normalised(shared.ubm, items, dmap)
    vectors = pair_vectors(offsets, offsets, *pairs.T)
    origin = vectors.mean(axis=0)
    problem, folds = _Problem(vectors - origin, labels), fold_of[pairs[:, 0]]
    usual = default_rho(vectors)
    rhos = [checked_rho(rho, usual)] if rho else [factor * usual for factor in RHO_FACTORS]
    dcfs: dict[tuple[float, float], float] = {}
    for width in rhos:
        problem.use(VectorKernel("rbf", width))
        dcfs |= {(width, penalty): problem.held_out_dcf(folds, penalty) for penalty in ([cost] if cost else COSTS)}
    rho, cost = min(dcfs, key=dcfs.__getitem__)
    problem.use(kernel := VectorKernel("rbf", rho))
    solution = problem.solve(np.arange(len(labels)), cost)
    used = solution.coefficients != 0
    return PairsSvm(
        shared.ubm, dmap, kernel, cost, origin, problem.vectors[used], solution.coefficients[used], solution.bias
    )
