from functools import partial
from pathlib import Path
from typing import Any

import click

from spkv import registry
from spkv.cli import options
from spkv.cli.options import COUNT, INPUT, Number, Output
from spkv.cli.stage import Stage
from spkv.errors import about


@click.command(cls=Stage)
@options.labels
@click.option("--iterations", type=COUNT, help="plda: EM steps.  [default: 10]")
@click.option("--smoothing", type=Number(0), help="plda: speaker variance to add in every direction.  [default: 0]")
@click.option("--dmap/--no-dmap", default=None, help="pairs: normalise the GMMs.  [default: dmap]")
@click.option("--positives", type=COUNT, help="pairs: most same-speaker pairs.  [default: 600]")
@click.option("--kernel", type=click.Choice(registry.VECTOR_KERNELS), help="svm: between vectors.  [default: linear]")
@options.svm_shape
@options.sample_items
@options.seed
@click.argument("kind", metavar="KIND", type=click.Choice(list(registry.BACKENDS)))
@click.argument("inputs", metavar="INPUT...", type=INPUT, nargs=-1, required=True)
@click.argument("output", metavar="BACKEND", type=Output("backend"))
def command(
    data: tuple[Path, ...], sample: int, seed: int, kind: str, inputs: tuple[Path, ...], output: Path, **settings: Any
) -> str:
    """Train one model that scores any pair of speakers, for `spkv score --backend`.

    \b
    plda   takes vectors.
    pairs  takes adapted GMMs, one per recording; --rho and --cost are cross-validated unless given.
    svm    takes impostors' vectors, and keeps what `train-svm` needs to enrol anyone later.

    \b
    Example:
      spkv train-backend plda --data data/world world-vectors.h5 plda.h5
    """
    from spkv.cli.outputs import labelled, save_model
    from spkv.flow.pools import read_pool

    takes, target = registry.BACKENDS[kind]
    train = registry.load(target)
    pool = read_pool(inputs, takes, sample, seed)
    chosen = options.given(train, kind, settings) | labelled(train, kind, pool, data)
    with about(inputs[0]):
        backend = options.call(partial(train, pool.items), chosen, shared=pool.archives[0].model, seed=seed)
    save_model(output, "backend", kind, backend, pool.archives[0], pool.method(backend))
    return f"{kind} from {len(pool.ids):,} recordings"
