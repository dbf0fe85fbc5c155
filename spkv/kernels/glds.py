"""GLDS (thesis 4.1): the mean over frames of all monomials up to a degree, normalised on background data."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations_with_replacement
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
def _plan(rows: int, degree: int) -> tuple[list[slice], Array]:
    """Groups of rows whose monomials, one degree lower, times a row give every monomial; and where each lies
    in those products. Two of any three factors are in the same half, which halves the work for degree 3."""
    groups = slices(rows, -(-rows // 2) if degree == 3 else rows)

    def ordered(group: slice, power: int) -> Iterator[tuple[int, ...]]:  # as `_monomials` orders them
        return reversed(list(combinations_with_replacement(range(rows)[group][::-1], power)))

    shorter = {term: i for i, term in enumerate(term for group in groups for term in ordered(group, degree - 1))}
    places = [
        shorter[term[1:]] * rows + term[0] if term[1:] in shorter else shorter[term[:-1]] * rows + term[-1]
        for term in ordered(slice(rows), degree)
    ]
    return groups, np.array(places)


def monomial_sums(frames: Array, degree: int) -> Array:
    """The sum over frames of each monomial, as products of the terms one degree lower with the frames."""
    rows = frames.shape[1] + 1
    groups, places = _plan(rows, degree)
    sums = np.zeros((places.max() // rows + 1, rows))
    for part in slices(len(frames), max(256, 2**21 // len(sums))):
        columns = _with_one(frames[part])
        sums += np.concatenate([_monomials(columns[group], degree - 1) @ columns.T for group in groups])
    return sums.take(places)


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
        return moments(
            _monomials(_with_one(frames).astype(np.float64), self.degree) for piece in pieces for frames in piece
        )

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
