"""Threads. BLAS runs on one thread and work is cut into fixed pieces here, so that results
do not depend on the number of threads."""

import atexit
import gc
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")

BLAS_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

_worker = threading.local()
_threads: int | None = None
_limiting = threading.Lock()
_limits: list[Any] = []  # the one limit, once for each call in progress


def tune_fresh_process() -> None:
    """To be called before NumPy is imported."""
    os.environ.update(dict.fromkeys(BLAS_THREADS, "1"))
    bytes(30 * 2**20)  # freeing one large block makes glibc keep, not unmap, the work buffers that follow
    gc.set_threshold(200_000)  # imports and lists make many objects and few cycles
    atexit.register(gc.freeze)  # nor is there any use in looking for cycles on the way out


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For calls from a host program. The limit is the whole process's, so the last call to end lifts it."""
    from threadpoolctl import threadpool_limits

    with _limiting:
        _limits.append(_limits[0] if _limits else threadpool_limits(1, "blas"))
    try:
        yield
    finally:
        with _limiting:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


def default_threads() -> int:
    setting = os.environ.get("OMP_NUM_THREADS", "").split(",")[0]
    if setting.isdecimal() and int(setting) > 0:
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def set_threads(count: int) -> None:
    global _threads
    _threads = count


def threads() -> int:
    return _threads or default_threads()


def thread_map(function: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
    """Like `map`, in order, with a bounded number of pieces in flight. Nested calls run inline."""
    pieces = iter(pieces)
    first = list(islice(pieces, 2))
    if len(first) < 2 or threads() == 1 or hasattr(_worker, "busy"):
        yield from map(function, chain(first, pieces))
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads(), initializer=lambda: setattr(_worker, "busy", True))
    pending: deque[Any] = deque()
    try:
        for piece in chain(first, pieces):
            pending.append(pool.submit(function, piece))
            if len(pending) > 2 * threads():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def thread_each(function: Callable[[Piece], object], pieces: Iterable[Piece]) -> None:
    deque(thread_map(function, pieces), maxlen=0)


def slices(length: int, step: int) -> list[slice]:
    """Near-equal slices of at most `step` that cover range(length)."""
    count = -(-length // step)
    return [slice(i * length // count, (i + 1) * length // count) for i in range(count)]
