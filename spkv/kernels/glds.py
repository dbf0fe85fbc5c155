"""GLDS (thesis 4.1): the mean over frames of all monomials up to a degree, normalised on background data."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from math import comb
from typing import Self

import numpy as np

from spkv.errors import require_memory
from spkv.linalg import inverse_root, moments, square_totals, whitener
from spkv.parallel import slices, thread_map
from spkv.protocols import Array, Items, Totals, add_totals


def _monomials(columns: Array, degree: int) -> Array:
    """All products of `degree` rows of `columns` (n, T), ordered by their last factor: (terms, T).

    In this order the monomials of the first i + 1 rows are a prefix of all of them.
    """
    terms = columns if degree else np.ones((1, columns.shape[1]), columns.dtype)
    for done in range(1, degree):
        longer = np.empty((comb(len(columns) + done, done + 1), columns.shape[1]), columns.dtype)
        for i, column in enumerate(columns):
            start, count = comb(i + done, done + 1), comb(i + done, done)
            np.multiply(terms[:count], column, out=longer[start : start + count])
        terms = longer
    return terms


def _with_one(frames: Array) -> Array:
    """Rows [1, x]: their products of exactly p factors are the monomials of x up to degree p."""
    columns = np.ones((frames.shape[1] + 1, len(frames)), np.float32)
    columns[1:] = frames.T
    return columns


@cache
def _plan(rows: int, degree: int) -> tuple[list[tuple[slice, int]], Array]:
    """Bands of last factors with the shorter monomials that each needs, and where the wanted sums lie."""
    needed = [comb(i + degree - 1, degree - 1) for i in range(rows)]
    wanted = np.concatenate([i * needed[-1] + np.arange(count) for i, count in enumerate(needed)])
    return [(slice(0, rows), needed[-1])], wanted


def monomial_sums(frames: Array, degree: int) -> Array:
    """The sum over frames of each monomial, as products of the terms one degree lower with the frames."""
    rows = frames.shape[1] + 1
    bands, wanted = _plan(rows, degree)
    sums = np.zeros((rows, bands[-1][1]))
    for part in slices(len(frames), max(64, 2**19 // sums.shape[1])):
        columns = _with_one(frames[part])
        shorter = _monomials(columns, degree - 1)
        for band, count in bands:
            sums[band, :count] += columns[band] @ shorter[:count].T
    return sums.take(wanted)


@dataclass(frozen=True, eq=False)
class Glds:
    degree: int
    normaliser: str  # diagonal, centred, sequences, none or full
    scale: Array | None = None  # (D,), or (D, rank) if full
    mean: Array | None = None

    @property
    def learns_from(self) -> str:
        if self.scale is not None or self.normaliser == "none":
            return ""
        return "recordings" if self.normaliser == "sequences" else "frames"

    def _means(self, recordings: Items) -> Array:
        return np.stack([monomial_sums(frames, self.degree) / len(frames) for frames in recordings])

    def _diagonal_totals(self, recordings: Items) -> Totals:
        if self.normaliser == "sequences":
            return square_totals(self._means(recordings))
        frames = np.concatenate(recordings)
        first, second = (monomial_sums(x, self.degree) for x in (frames, frames * frames))  # phi(x)^2 = phi(x^2)
        return {"count": np.array([len(frames)]), "first": first, "second": second}

    def accumulate(self, pieces: Iterable[Items]) -> Totals:
        if self.normaliser != "full":
            return add_totals(thread_map(self._diagonal_totals, pieces))
        return moments(_monomials(_with_one(frames).astype(np.float64), self.degree) for piece in pieces for frames in piece)

    def update(self, totals: Totals) -> Self:
        second = totals["second"] / totals["count"]
        if self.normaliser == "centred":
            mean = totals["first"] / totals["count"]
            return replace(self, mean=mean, scale=inverse_root(second - mean * mean))
        return replace(self, scale=whitener(second) if self.normaliser == "full" else inverse_root(second))

    def apply(self, items: Items) -> Array:
        means = self._means(items)
        if self.mean is not None:
            means -= self.mean
        if self.scale is not None:
            means = means @ self.scale if self.normaliser == "full" else means * self.scale
        return means.astype(np.float32)


def start(dimension: int, degree: int = 3, normaliser: str = "diagonal") -> Glds:
    terms = comb(dimension + degree, degree)
    needed = 40 * terms * (terms + 2000 if normaliser == "full" else 100)
    require_memory(needed, f"GLDS with {terms:,} terms", "lower --degree")
    return Glds(degree, normaliser)
