"""Linear transforms of vectors, learned from speaker labels: NAP, LDA, WCCN, and centring for length normalisation."""

from dataclasses import dataclass

import numpy as np

from spkv.errors import DataError, depart, require_memory
from spkv.linalg import gram, group_sums, matmul, unit_rows
from spkv.parallel import slices, thread_map
from spkv.protocols import Array, Items, Speakers

SHRINKAGE = 0.01  # of a covariance towards its mean variance, so that it can always be inverted


@dataclass(frozen=True, eq=False)
class Transform:
    """In order: subtract `mean`, remove the orthonormal `nuisance` rows, multiply by `matrix`, scale to length 1."""

    mean: Array | None = None
    nuisance: Array | None = None  # (rank, D)
    matrix: Array | None = None  # (D, outputs)
    unit_length: bool = False

    def apply(self, items: Items) -> Array:
        vectors = np.asarray(items)
        if self.mean is not None:
            vectors = vectors - self.mean
        if self.nuisance is not None:
            vectors = vectors - (vectors @ self.nuisance.T) @ self.nuisance
        if self.matrix is not None:
            vectors = vectors @ self.matrix
        return unit_rows(vectors) if self.unit_length else vectors


def speaker_means(vectors: Array, speaker: Array) -> tuple[Array, Array]:
    """Each speaker's mean vector and number of vectors."""
    counts = np.bincount(speaker)
    if len(counts) == len(speaker):
        raise DataError("no speaker has more than one vector, so nothing shows how a voice varies")
    return group_sums(vectors, speaker, len(counts)) / counts[:, None].astype(vectors.dtype), counts


def within_scatter(vectors: Array, speaker: Array, means: Array) -> Array:
    """The sum of outer products of each vector's deviation from its speaker's mean, in float64."""

    def part_scatter(part: slice) -> Array:
        return gram((vectors[part] - means[speaker[part]]).T.astype(np.float64))

    scatter = np.asarray(sum(thread_map(part_scatter, slices(len(vectors), 2048))))
    if not scatter.any():
        raise DataError("each speaker's vectors are all the same")
    return scatter


def _mean(vectors: Array) -> Array:
    return vectors.mean(axis=0, dtype=np.float64).astype(np.float32)


def _leading(symmetric: Array, count: int) -> tuple[Array, Array]:
    from scipy.linalg import eigh

    values, axes = eigh(symmetric, subset_by_index=(max(0, len(symmetric) - count), len(symmetric) - 1))
    return values[::-1], axes[:, ::-1]


def train_nap(
    vectors: Array, speakers: Speakers, rank: int = 40, unit_length: bool = False, shrink: bool = False
) -> Transform:
    """Remove the `rank` directions in which a speaker's vectors vary most (thesis eq. 3.61)."""
    require_memory(vectors.nbytes + 24 * min(vectors.shape) ** 2, "NAP", "use fewer vectors (--sample)")
    means, counts = speaker_means(vectors, speakers.speaker)
    if rank > (most := min(len(vectors) - len(counts), vectors.shape[1] - 1)):
        if not (shrink and most):
            raise DataError(f"these vectors allow a NAP rank of at most {most}, not {rank}")
        depart(f"these vectors allow a NAP rank of {most}, not {rank}")
        rank = most
    deviations = means[speakers.speaker]
    np.subtract(vectors, deviations, out=deviations)
    if len(vectors) < vectors.shape[1]:  # the smaller of the two eigenproblems
        values, mixes = _leading(gram(deviations), rank)
        directions = unit_rows(matmul(deviations.T, mixes.astype(np.float32)).T)
    else:
        values, axes = _leading(gram(deviations.T), rank)
        directions = axes.T
    nuisance = np.ascontiguousarray(directions[values > 1e-6 * values[0]], np.float32)
    return Transform(_mean(vectors) if unit_length else None, nuisance, None, unit_length)


def _within_whitener(vectors: Array, speaker: Array) -> Array:
    """W with W' S W = I for the shrunk within-speaker covariance S."""
    size = vectors.shape[1]
    require_memory(48 * size**2, f"a covariance of {size:,} dimensions", "use NAP, or shorter vectors")
    means, counts = speaker_means(vectors, speaker)
    values, axes = np.linalg.eigh(within_scatter(vectors, speaker, means) / (len(vectors) - len(counts)))
    return axes / np.sqrt((1 - SHRINKAGE) * values + SHRINKAGE * values.mean())


def train_wccn(vectors: Array, speakers: Speakers, unit_length: bool = False) -> Transform:
    return Transform(_mean(vectors), None, _within_whitener(vectors, speakers.speaker).astype(np.float32), unit_length)


def train_lda(vectors: Array, speakers: Speakers, rank: int | None = None, unit_length: bool = False) -> Transform:
    """The `rank` directions of greatest between-speaker over within-speaker variance, the latter scaled to 1."""
    whitening, mean = _within_whitener(vectors, speakers.speaker), _mean(vectors)
    means, counts = speaker_means(vectors, speakers.speaker)
    most = min(len(counts) - 1, vectors.shape[1])
    if not 0 < (rank := rank or most) <= most:
        raise DataError(f"{len(counts)} speakers in {vectors.shape[1]} dimensions allow an LDA rank of at most {most}")
    spread = ((means - mean) * np.sqrt(counts)[:, None]) @ whitening
    axes = np.linalg.eigh(spread.T @ spread)[1][:, ::-1][:, :rank]
    return Transform(mean, None, (whitening @ axes).astype(np.float32), unit_length)


def train_length(vectors: Array) -> Transform:
    return Transform(_mean(vectors), unit_length=True)
