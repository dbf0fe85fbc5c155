"""Kernels between vectors, each as one product of lifted rows and an in-place finish."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from spkv.errors import DataError, OptionError
from spkv.exponentials import LOG_E, exp
from spkv.linalg import unit_rows
from spkv.protocols import Array


def default_rho(vectors: Array) -> float:
    """sqrt(d * mean variance): the root mean square distance to the mean."""
    centred = vectors - vectors.mean(axis=0, dtype=np.float64).astype(vectors.dtype)
    rho = float(np.sqrt(np.einsum("ij,ij->i", centred, centred).mean(dtype=np.float64)))
    if rho == 0:
        raise DataError("all the training vectors are the same")
    return rho


def checked_rho(rho: float | None, usual: float) -> float:
    """Far below the usual distance, a kernel shows only the rounding of float32."""
    if rho and rho < usual / 1000:
        raise DataError(f"rho {rho:g} is too small for vectors that lie about {usual:.3g} from their mean")
    return rho or usual


@dataclass(frozen=True)
class VectorKernel:
    """With r = |x - y| / rho: rbf exp(-r^2 / 2), cauchy 1 / (1 + r^2), laplace exp(-r).
    poly is (offset + x.y)^degree, over sqrt(k(x,x) k(y,y)) if spherical; linear is x.y."""

    name: str
    rho: float = 1.0
    degree: int = 3
    offset: float = 1.0
    spherical: bool = False

    takes: ClassVar[str] = "vectors"
    batch: ClassVar[int] = 128

    @property
    def radial(self) -> bool:
        return self.name not in ("linear", "poly")

    def left(self, x: Array) -> Array:
        if self.name == "linear":
            return x
        if self.radial:
            return np.column_stack([x, np.einsum("ij,ij->i", x, x), np.ones(len(x), x.dtype)])
        lifted = np.column_stack([x, np.full(len(x), np.sqrt(self.offset), x.dtype)])
        return unit_rows(lifted) if self.spherical else lifted

    def right(self, y: Array) -> Array:
        """Columns, for left(x) @ right(y). In a radial kernel that gives a multiple of r^2, plus 1 for cauchy."""
        if not self.radial:
            return self.left(y).T
        scale = {"rbf": -0.5 * LOG_E, "cauchy": 1.0, "laplace": LOG_E**2}[self.name] / self.rho**2
        constant = scale * np.einsum("ij,ij->i", y, y) + (self.name == "cauchy")
        return np.column_stack([y * (-2 * scale), np.full(len(y), scale, y.dtype), constant]).T

    def finish(self, products: Array) -> Array:
        if self.name == "cauchy":
            return np.reciprocal(products, out=products)
        if self.name == "laplace":
            np.negative(np.sqrt(np.abs(products, out=products), out=products), out=products)
        if self.radial:
            return exp(products)
        if self.name == "poly":
            base = products.copy()
            for bit in f"{self.degree:b}"[1:]:  # square and multiply: np.power is far slower
                np.square(products, out=products)
                if bit == "1":
                    products *= base
        return products

    def matrix(self, x: Array, y: Array) -> Array:
        """k(x_i, y_j), in the precision of the inputs."""
        return self.finish(self.left(x) @ self.right(y))

    def diagonal(self, x: Array) -> Array:
        return np.ones(len(x), x.dtype) if self.radial else self.finish(np.square(self.left(x)).sum(axis=1))

    def origin(self, vectors: Array) -> Array:
        """A point to measure from that leaves an SVM unchanged and keeps float32 accurate."""
        return vectors.mean(axis=0, dtype=np.float64).astype(np.float32) * np.float32(self.name != "poly")


def make_kernel(
    name: str,
    vectors: Array,
    rho: float | None = None,
    degree: int | None = None,
    offset: float | None = None,
    spherical: bool | None = None,
) -> VectorKernel:
    """A kernel with its defaults, rho's taken from `vectors`."""
    kernel = VectorKernel(name)
    polynomial: dict[str, Any] = {"degree": degree, "offset": offset, "spherical": spherical}
    polynomial = {option: value for option, value in polynomial.items() if value is not None}
    if unused := [*(polynomial if name != "poly" else []), *(["rho"] if rho and not kernel.radial else [])]:
        raise OptionError(f"--{unused[0]} does not apply to the {name} kernel")
    if kernel.radial:
        return VectorKernel(name, checked_rho(rho, default_rho(vectors)))
    kernel = VectorKernel(name, **polynomial)
    if name == "poly" and not kernel.spherical:
        largest = kernel.offset + float(np.einsum("ij,ij->i", vectors, vectors).max())
        if largest > np.finfo(np.float32).max ** (1 / kernel.degree):
            raise DataError(
                "the poly kernel overflows on these vectors; lower its degree or offset, or make it spherical"
            )
    return kernel
