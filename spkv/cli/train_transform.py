from pathlib import Path
from typing import Any

import click

from spkv import registry
from spkv.cli import options
from spkv.cli.options import COUNT, INPUT, Output
from spkv.cli.stage import Stage
from spkv.errors import about


@click.command(cls=Stage)
@options.labels
@click.option("--rank", type=COUNT, help="nap: directions to remove.  [default: 40]  lda: to keep.  [default: all]")
@click.option("--unit-length", is_flag=True, default=None, help="Also centre, and scale the result to length 1.")
@options.shrink
@options.sample_items
@options.seed
@click.argument("kind", metavar="KIND", type=click.Choice(list(registry.TRANSFORMS)))
@click.argument("vectors", type=INPUT, nargs=-1, required=True)
@click.argument("output", metavar="TRANSFORM", type=Output("transform"))
def command(
    data: tuple[Path, ...], sample: int, seed: int, kind: str, vectors: tuple[Path, ...], output: Path, **settings: Any
) -> str:
    """Learn a transform of any vectors. KIND is nap, lda, wccn or length.

    \b
    Example:
      spkv train-transform nap --rank 30 --data data/world world-vectors.h5 nap.h5
    """
    from spkv.cli.outputs import labelled, save_model
    from spkv.flow.pools import read_pool

    train = registry.load(registry.TRANSFORMS[kind])
    pool = read_pool(vectors, "vectors", sample, seed)
    chosen = options.given(train, kind, settings) | labelled(train, kind, pool, data)
    with about(vectors[0]):
        transform = train(pool.items, **chosen)
    save_model(output, "transform", kind, transform, pool.archives[0])
    return f"{kind} from {len(pool.ids):,} vectors"
