from pathlib import Path
from typing import Any

import click

from spkv.cli import options
from spkv.cli.options import COUNT, INPUT, Number, Output
from spkv.cli.stage import Stage, progress
from spkv.errors import about, depart
from spkv.registry import VECTOR_KERNELS


@click.command(cls=Stage)
@click.option("--kernel", type=click.Choice(VECTOR_KERNELS), default="rbf", help="Kernel between frames.")
@options.kernel_shape
@click.option("--size", type=COUNT, help="Most entries.  [default: 5000]")
@click.option("--sample", type=COUNT, default=50000, help="Frames to choose among.")
@click.option("--residual", type=Number(0, 1), default=0.0, help="Stop when this share of the Gram trace is left.")
@click.option("--vq", is_flag=True, help="Take k-means centres instead of ICD pivots.")
@click.option("--ubm", type=INPUT, help="Take this UBM's means instead.")
@options.seed
@click.argument("feats", type=INPUT)
@click.argument("output", metavar="DICTIONARY", type=Output("dictionary"))
def command(
    kernel: str,
    size: int | None,
    sample: int,
    residual: float,
    vq: bool,
    ubm: Path | None,
    seed: int,
    feats: Path,
    output: Path,
    **shape: Any,
) -> str:
    """Choose the dictionary of an FSNS kernel by incomplete Cholesky decomposition.

    \b
    Example:
      spkv icd --kernel rbf --rho 5 --size 5000 world.h5 dictionary.h5
    """
    from spkv.cli.outputs import save_model
    from spkv.flow.training import frame_sample
    from spkv.gmm.kmeans import kmeans
    from spkv.io.archive import Archive
    from spkv.kernels.icd import Dictionary, icd
    from spkv.kernels.vector import make_kernel

    if vq + bool(ubm) + bool(residual) > 1:
        raise click.UsageError("give at most one of --vq, --ubm and --residual")
    if ubm and size:
        raise click.UsageError("--size does not go with --ubm, whose components are the entries")
    features = Archive(feats, "features")
    frames, size = frame_sample(features, sample, seed), size or 5000
    if not ubm and len(frames) < size:
        depart(f"{len(frames):,} frames allow as many entries, not {size:,}")
        size = len(frames)
    with about(feats):
        vector_kernel = make_kernel(kernel, frames, **shape)
    if ubm:
        (mixture := Archive(ubm, "ubm")).require_accepts(features)
        entries = mixture.model.means.astype("float32")
    else:
        with about(feats), progress(size, "entries") as advance:
            entries = (
                kmeans(frames, size, seed)[0] if vq else frames[icd(vector_kernel, frames, size, residual, advance)]
            )
    save_model(output, "dictionary", f"{kernel} dictionary", Dictionary(entries, vector_kernel), features)
    return f"{len(entries):,} entries from {len(frames):,} frames"
