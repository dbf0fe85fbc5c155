"""Timing, agreement checks and table rows."""

import os
import platform
import re
import subprocess
import time
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from tests.helpers import ENVIRONMENT

disagreements = []


class MissingPeer(Exception):
    pass


def heads(*names):
    return f"| {' | '.join(names)} |\n|{'---|' * len(names)}"


RATIO_HEADS = heads("Work", "Peer", "Peer s", "spkv s", "Ratio", "Target", "Difference")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def machine():
    cpu = platform.processor()
    with suppress(OSError, TypeError):
        cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    versions = []
    for name in "spkv", "numpy", "numba", "scipy", "libsvm-official", "scikit-learn", "librosa", "llreval", "pandas":
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{name} {metadata.version(name)}")
    blas = ", ".join(f"{own['internal_api']} {own['version']} {own.get('architecture')}" for own in threadpool_info())
    return f"{cpu}, {os.cpu_count()} CPUs; Python {platform.python_version()}; {blas}; {', '.join(versions)}"


def timed(function, repeats=3):
    """The best time and the result. Slow work is not repeated."""
    times = []
    while len(times) < repeats and sum(times) < 10:
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def fastest(function, settings):
    """A peer at the best of its settings."""
    return min((timed(lambda setting=setting: function(setting)) for setting in settings), key=lambda run: run[0])


def difference(ours, theirs):
    """Root mean square, relative to the spread of the peer's values."""
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    return float(np.sqrt(np.mean((ours - theirs) ** 2)) / theirs.std())


def verdict(target, met):
    return f"{target:g}x" + ("" if met else " **missed**")


def compare(work, peer, peer_seconds, seconds, target, gap, tolerance):
    if not gap <= tolerance:
        disagreements.append(work)
    ratio, agreement = peer_seconds / seconds, f"{gap:.0e}" if gap else "0"
    agreement += "" if gap <= tolerance else " **disagrees**"
    row(
        work,
        peer,
        f"{peer_seconds:.3g}",
        f"{seconds:.3g}",
        f"{ratio:.2f}x" if ratio < 10 else f"{ratio:.0f}x",
        verdict(target, ratio >= target),
        agreement,
    )


def shell(command, **variables):
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", command], env=ENVIRONMENT | variables, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{command}\n{done.stderr[-2000:]}")
    return done


def stage(command):
    """Seconds of the whole process, and its peak megabytes."""
    seconds, done = timed(lambda: shell(f"spkv {command}", OMP_NUM_THREADS=""), 1)
    peak = re.search(r"([\d,]+) MB\)", done.stderr)
    return seconds, peak[1] if peak else ""


@contextmanager
def one_cpu():
    """So that a pipe of peers cannot use two."""
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cpus)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cpus)
