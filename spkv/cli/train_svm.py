from pathlib import Path
from typing import Any

import click

from spkv import registry
from spkv.cli import options
from spkv.cli.options import COUNT, INPUT, POSITIVE, Output
from spkv.cli.stage import Stage, header
from spkv.errors import about
from spkv.io.shards import Job


@click.command(cls=Stage)
@click.option("--impostors", type=INPUT, multiple=True, required=True, help="Negative examples. May be repeated.")
@options.max_impostors
@options.enroll
@options.drop_missing
@click.option("--kernel", type=click.Choice(list(registry.SVM_KERNELS)), default="linear", help="Between recordings.")
@options.svm_shape
@click.option("--ubm", type=INPUT, help="top: the UBM.")
@click.option("--relevance", type=POSITIVE, help="top: of MAP.  [default: 14]")
@options.parts
@click.option("--top", type=COUNT, help="top: UBM components per frame.  [default: 10]")
@click.option("--mass", type=options.Number(0, 1), help="product: share of the kernel to keep.  [default: 0.9]")
@click.option("--regions", type=COUNT, help="frames: number of SVMs in the mixture.  [default: 16]")
@click.option("--region-frames", type=COUNT, help="frames: most impostor frames per region.  [default: 1000]")
@click.option("--combine", type=click.Choice(["mean", "platt"]), help="frames: how to pool.  [default: mean]")
@options.seed
@options.job
@click.argument("vectors", type=INPUT)
@click.argument("output", metavar="SVMS", type=Output("svms"))
def command(
    impostors: tuple[Path, ...],
    max_impostors: int,
    enroll: Path | None,
    drop_missing: bool,
    kernel: str,
    seed: int,
    job: Job | None,
    vectors: Path,
    output: Path,
    **settings: Any,
) -> str:
    """Train one SVM per speaker against the impostors.

    In place of vectors, the `product` kernel takes adapted GMMs, and `top` and `frames` take features.

    \b
    Example:
      spkv train-svm --impostors world-vectors.h5 --enroll data/dev/enroll dev-vectors.h5 svms.h5
    """
    import numpy as np

    from spkv.cli.outputs import save_speakers
    from spkv.flow.enrolment import read_enrolment_for
    from spkv.flow.pools import read_pool
    from spkv.io.archive import Archive

    kind, target = registry.SVM_KERNELS[kernel]
    start = registry.load(target)
    chosen = options.given(start, kernel, settings)
    source = Archive(vectors, kind)
    enrolment = read_enrolment_for(source, enroll, drop_missing)
    pool = read_pool(impostors, kind, max_impostors, seed)
    pool.archives[0].require_alike(source)
    pool.refuse_overlap(source, np.concatenate(enrolment.members))
    if "ubm" in chosen:
        (ubm := Archive(chosen["ubm"], "ubm")).require_accepts(source)
        chosen["ubm"] = ubm.model
    with about(impostors[0]):
        trainer = options.call(start, chosen, impostors=pool.items, kernel=kernel, shared=source.model, seed=seed)
    count, made, method = len(pool.ids), source.header, pool.method(trainer)
    del pool
    attributes = header("svms", made.fingerprint, f"{made.lineage} > {kernel} svm", made.fingerprint, scoring=method)
    return f"{save_speakers(output, attributes, trainer, enrolment, job)} against {count:,} impostors"
