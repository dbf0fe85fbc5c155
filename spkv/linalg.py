"""Large matrix products on all threads, whitening, and grouping."""

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np

from spkv.parallel import slices, thread_each
from spkv.protocols import Array, Totals

LEADING = 64
MOMENT_TILE = 1280


def matmul(left: Array, right: Array) -> Array:
    out = np.empty((len(left), right.shape[1]), np.result_type(left, right))
    thread_each(lambda rows: np.matmul(left[rows], right, out=out[rows]), slices(len(left), 512))
    return out


def wanted_products(left: Array, right: Array, wanted: Array) -> Array:
    """left right', at least where the mask is true. A lone entry costs as much as 30 in a matrix product."""
    if 30 * np.count_nonzero(wanted) > wanted.size:
        return left @ right.T
    out = np.zeros(wanted.shape, np.result_type(left, right))
    rows, columns = np.divmod(np.flatnonzero(wanted), len(right))
    for part in slices(len(rows), max(1, 2**17 // left.shape[1])):
        out[rows[part], columns[part]] = np.vecdot(left.take(rows[part], axis=0), right.take(columns[part], axis=0))
    return out


def _upper_tiles(size: int, step: int) -> list[tuple[slice, slice]]:
    cuts = slices(size, step)
    pairs = [(a, b) for i, a in enumerate(cuts) for b in cuts[i + 1 :]]
    return pairs + [(a, a) for a in cuts]  # the cheap diagonal blocks come last, for balance


def symmetric(size: int, tile: Callable[[slice, slice], Array], step: int) -> Array:
    """The symmetric float64 matrix whose blocks are tile(rows, columns), computing half of them."""
    out = np.empty((size, size))

    def fill(pair: tuple[slice, slice]) -> None:
        block = tile(*pair)
        out[pair[::-1]], out[pair] = block.T, block

    thread_each(fill, _upper_tiles(size, step))
    return out


def gram(rows: Array) -> Array:
    """rows rows' in float64, from products in the precision of `rows`."""
    return symmetric(len(rows), lambda a, b: rows[a] @ rows[b].T, 1024)


def _add_moments(totals: Totals, block: Array) -> None:
    """Add to the sum, and to the upper tiles of the outer products.

    Plain float32 sums would drown the small eigenvalues of ill-conditioned moments. So the block is split,
    in place, as U C + Z: a few directions U hold nearly all its energy and go through float64, and only
    the remainder Z, whose rounding errors are as small as it is, goes through the large product.
    """
    basis = np.linalg.qr(block[:, :: -(-block.shape[1] // LEADING)])[0]  # U
    leading = matmul(block.T, basis)  # C', (T, rank)
    cross, ones = np.empty(basis.shape), np.ones(len(leading), block.dtype)  # Z C'

    def deflate(rows: slice) -> None:
        block[rows] -= basis[rows] @ leading.T
        cross[rows] = block[rows] @ leading
        totals["first"][rows] += block[rows] @ ones

    def add(pair: tuple[slice, slice]) -> None:
        tile = totals["second"][pair]
        tile += block[pair[0]] @ block[pair[1]].T
        tile += left[pair[0]] @ right[pair[1]].T

    thread_each(deflate, slices(len(block), 256))
    exact = leading.astype(np.float64)
    totals["first"] += basis @ exact.sum(axis=0)
    half = cross + basis @ (exact.T @ exact) / 2  # block block' = Z Z' + U half' + half U'
    left, right = np.hstack([basis, half]), np.hstack([half, basis])
    thread_each(add, _upper_tiles(len(block), MOMENT_TILE))


def moments(blocks: Iterable[Array]) -> Totals:
    """The count, sum and sum of outer products of the columns of blocks (D, T), which are overwritten."""
    totals: Totals = {}
    for block in blocks:
        size = len(block)
        totals = totals or {"count": np.zeros(1), "first": np.zeros(size), "second": np.zeros((size, size))}
        totals["count"] += block.shape[1]
        _add_moments(totals, block)
        del block  # before the next one is made
    for rows, columns in _upper_tiles(size, MOMENT_TILE) if totals else []:
        if rows != columns:
            totals["second"][columns, rows] = totals["second"][rows, columns].T
    return totals


def square_totals(rows: Array) -> Totals:
    return {"count": np.array([len(rows)]), "second": np.square(rows).sum(axis=0)}


def whitener(moments: Array) -> Array:
    """W (D, rank) with W' moments W = I, so that W W' acts as the (pseudo-)inverse of `moments`.

    Pivoted Cholesky at unit diagonal; coordinates that others explain to 1e-11 are left out.
    `moments` is overwritten.
    """
    from scipy.linalg import lapack

    scale = inverse_root(np.diag(moments))
    moments *= scale
    moments *= scale[:, None]
    factor, pivots, rank, _ = lapack.dpstrf(moments.T, tol=1e-11, lower=True, overwrite_a=True)
    kept = pivots[:rank] - 1
    result = np.zeros((len(moments), rank))
    if rank:
        inverse, _ = lapack.dtrtri(factor[:rank, :rank], lower=True, overwrite_c=True)
        for row, coordinate in enumerate(kept):
            np.multiply(inverse[row:, row], scale[coordinate], out=result[coordinate, row:])
    return result


def inverse_root(values: Array) -> Array:
    """1 / sqrt(values), and 0 for a value that is not positive."""
    return np.where(values > 0, values, np.inf) ** -0.5


def unit_rows(vectors: Array) -> Array:
    return vectors * inverse_root(np.einsum("ij,ij->i", vectors, vectors))[:, None]


def sort_integers(keys: Array) -> tuple[Array, Array]:
    """The sorted keys and their stable argsort. With its position in its low bits, a key sorts three times faster."""
    bits = len(keys).bit_length()
    if max(int(keys.max(initial=0)), -int(keys.min(initial=0))) >= 2 ** (63 - bits):
        order = np.argsort(keys, kind="stable")
        return keys[order], order
    packed = np.left_shift(keys, bits, dtype=np.int64)
    packed |= np.arange(len(keys))
    packed.sort()
    return packed >> bits, np.bitwise_and(packed, 2**bits - 1, out=packed)


def group_sums(values: Array, groups: Array, count: int) -> Array:
    """out[k] = the sum of the rows of `values` whose group is k."""
    ordered, order = sort_integers(groups)
    edges = np.searchsorted(ordered, np.arange(count + 1)).tolist()
    return np.stack([values.take(order[a:b], axis=0).sum(axis=0) for a, b in pairwise(edges)])
