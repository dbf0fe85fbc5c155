"""Exponentials, which are most of the cost of a mixture or an RBF kernel, in the base that is fastest here.

With AVX-512, NumPy's exp2 is as fast as any. Without it, NumPy's exp beats its exp2, and a compiled loop is
three times faster still, but takes most of a second to start. So a stage says how much work it expects.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.introspect import opt_func_info

from spkv.protocols import Array

WORTH_COMPILING = 1.5e9  # exponentials

_BINARY = not opt_func_info("^exp2$")["exp2"]["ff"]["current"].startswith("baseline")
_power, log = (np.exp2, np.log2) if _BINARY else (np.exp, np.log)
LOG_E = float(log(np.e))  # natural logarithms times this are in the base
LOG_2 = float(log(2.0))

Loop = Callable[[Array, float, float], None]
_loop: Loop | None = None


@cache
def compiled_exp() -> Loop:
    """Not cached on disk, which would save 0.3 s and need a folder that every job can write to."""
    import numba

    f32 = np.float32
    ln_2, taylor = f32(np.log(2)), tuple(1 / np.cumprod(np.arange(7, dtype=f32).clip(1))[::-1])
    rounder = f32(1.5 * 2**23 + 127)  # adding it rounds to n, and leaves 2^n's exponent in the low bits

    @numba.njit("void(float32[::1], float32, float32)", nogil=True, fastmath={"contract"})
    def loop(values: Array, low: float, high: float) -> None:
        for i in range(len(values)):  # e^x = 2^n e^r, with |r| <= ln(2) / 2
            x = low if values[i] < low else values[i]
            x = high if x > high else x
            shifted = f32(x * (f32(1) / ln_2) + rounder)
            r, series = x - (shifted - rounder) * ln_2, taylor[0]
            for coefficient in taylor[1:]:
                series = series * r + coefficient
            values[i] = series * np.int32(shifted.view(np.int32) << 23).view(f32)

    return loop


def expect(count: float) -> None:
    """Choose for the `count` exponentials that follow. It is chosen ahead so that thread timing changes no result."""
    global _loop
    _loop = compiled_exp() if count >= WORTH_COMPILING and not _BINARY else None


def exp(values: Array, limits: tuple[float, float] | None = None) -> Array:
    """The base to the power of each value, in place, after clipping to any `limits`."""
    if _loop and values.dtype == np.float32 and values.flags.c_contiguous:
        _loop(values.reshape(-1), *limits or (-88, 89))  # there, 2^n's bits are those of 0 and infinity
        return values
    return _power(values.clip(*limits, out=values) if limits else values, out=values)
