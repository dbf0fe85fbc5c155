"""Large matrix products on all threads, and whitening."""

from collections.abc import Callable, Iterable

import numpy as np

from spkv.parallel import slices, thread_each
from spkv.protocols import Array, Totals

LEADING = 64


def matmul(left: Array, right: Array) -> Array:
    out = np.empty((len(left), right.shape[1]), np.result_type(left, right))
    thread_each(lambda rows: np.matmul(left[rows], right, out=out[rows]), slices(len(left), 512))
    return out


def add_symmetric(out: Array, tile: Callable[[slice, slice], Array], step: int) -> Array:
    """Add to `out` the symmetric matrix whose blocks are tile(rows, columns), computing half of them."""

    def add(pair: tuple[slice, slice]) -> None:
        rows, columns = pair
        block = tile(rows, columns)
        out[rows, columns] += block
        if rows != columns:
            out[columns, rows] += block.T

    cuts = slices(len(out), step)
    pairs = [(a, b) for i, a in enumerate(cuts) for b in cuts[i + 1 :]]
    thread_each(add, pairs + [(a, a) for a in cuts])  # the cheap diagonal blocks come last, for balance
    return out


def gram(rows: Array) -> Array:
    """rows rows' in float64, from products in the precision of `rows`."""
    return add_symmetric(np.zeros((len(rows), len(rows))), lambda a, b: rows[a] @ rows[b].T, 1024)


def _add_moments(totals: Totals, block: Array) -> None:
    """Plain float32 sums would drown the small eigenvalues of ill-conditioned moments. So the block is split,
    in place, as U C + Z: a few directions U hold nearly all its energy and go through float64, and only
    the remainder Z, whose rounding errors are as small as it is, goes through the large product.
    """
    basis = np.linalg.qr(block[:, :: -(-block.shape[1] // LEADING)])[0]  # U
    leading = matmul(block.T, basis)  # C', (T, rank)
    cross = np.empty(basis.shape)  # Z C'

    def deflate(rows: slice) -> None:
        totals["first"][rows] += block[rows].sum(axis=1, dtype=np.float64)
        block[rows] -= basis[rows] @ leading.T
        cross[rows] = block[rows] @ leading

    thread_each(deflate, slices(len(block), 128))
    half = cross + basis @ gram(leading.T.astype(np.float64)) / 2  # block block' = Z Z' + U half' + half U'
    left, right = np.hstack([basis, half]), np.hstack([half, basis])
    add_symmetric(totals["second"], lambda a, b: block[a] @ block[b].T + left[a] @ right[b].T, 1024)


def moments(blocks: Iterable[Array]) -> Totals:
    """The count, sum and sum of outer products of the columns of blocks (D, T), which are overwritten."""
    totals: Totals = {}
    for block in blocks:
        size = len(block)
        totals = totals or {"count": np.zeros(1), "first": np.zeros(size), "second": np.zeros((size, size))}
        totals["count"] += block.shape[1]
        _add_moments(totals, block)
        del block  # before the next one is made
    return totals


def square_totals(rows: Array) -> Totals:
    return {"count": np.array([len(rows)]), "second": np.square(rows).sum(axis=0)}


def whitener(moments: Array) -> Array:
    """W (D, rank) with W' moments W = I, so that W W' acts as the (pseudo-)inverse of `moments`.

    Pivoted Cholesky at unit diagonal; coordinates that others explain to 1e-11 are left out.
    """
    from scipy.linalg import lapack

    scale = inverse_root(np.diag(moments))
    scaled = moments * scale
    scaled *= scale[:, None]
    factor, pivots, rank, _ = lapack.dpstrf(scaled.T, tol=1e-11, lower=True, overwrite_a=True)
    kept = pivots[:rank] - 1
    result = np.zeros((len(moments), rank))
    if rank:
        inverse, _ = lapack.dtrtri(factor[:rank, :rank], lower=True, overwrite_c=True)
        for row, coordinate in enumerate(kept):
            result[coordinate, row:] = inverse[row:, row] * scale[coordinate]
    return result


def inverse_root(values: Array) -> Array:
    """1 / sqrt(values), and 0 for a value that is not positive."""
    return np.where(values > 0, values, np.inf) ** -0.5


def unit_rows(vectors: Array) -> Array:
    return vectors * inverse_root(np.einsum("ij,ij->i", vectors, vectors))[:, None]


def group_sums(values: Array, groups: Array, count: int) -> Array:
    """out[k] = the sum of the rows of `values` whose group is k."""
    order = np.argsort(groups, kind="stable")
    parts = np.split(order, np.searchsorted(groups[order], np.arange(1, count)))
    return np.stack([values[members].sum(axis=0) for members in parts])
