from pathlib import Path
from typing import Any

import click

from spkv import registry
from spkv.cli import options
from spkv.cli.options import COUNT, INPUT, NATURAL, POSITIVE, Number, Output
from spkv.cli.stage import Stage
from spkv.errors import about
from spkv.io.shards import Job


@click.command(cls=Stage)
@click.option("--ubm", type=INPUT, help="supervector, fisher, ivector: the UBM.")
@click.option("--dictionary", type=INPUT, help="fsns, fsms: from `spkv icd`.")
@click.option("--degree", type=click.IntRange(1, 20), help="glds: of the monomials.  [default: 3]")
@click.option(
    "--normaliser",
    type=click.Choice(["diagonal", "centred", "sequences", "none", "full"]),
    help="glds: the second moments to divide by.  [default: diagonal]",
)
@click.option("--epsilon", type=Number(0), help="fsns, fsms: regularisation.  [default: 0]")
@click.option("--relevance", type=POSITIVE, help="supervector: of MAP.  [default: 14]")
@click.option("--dmap/--no-dmap", default=None, help="supervector: scale to distance 1 from the UBM.  [default: dmap]")
@options.parts
@click.option("--rank", type=COUNT, help="ivector: its dimension.  [default: 200]")
@click.option("--iterations", type=COUNT, help="ivector: EM steps.  [default: 5]")
@click.option("--sample", type=NATURAL, default=200_000, help="Most frames behind moments of frames; 0 for all.")
@options.shrink
@options.seed
@options.job
@options.stats
@click.argument("kind", metavar="KIND", type=click.Choice(list(registry.EXPANSIONS)))
@click.argument("feats", type=INPUT)
@click.argument("output", metavar="EXPANSION", type=Output("expansion", shards="statistics"))
def command(
    sample: int, seed: int, job: Job | None, stats: Path | None, kind: str, feats: Path, output: Path, **settings: Any
) -> str:
    """Learn all that an expansion takes from the background data.

    KIND is glds, fsns, fsms, supervector, fisher or ivector. Training in one pass can be split:
    runs with --job write statistics, and one with --stats and the same options finishes.

    \b
    Example:
      spkv train-expansion fsns --dictionary dictionary.h5 world.h5 fsns.h5
    """
    from spkv.cli.outputs import accumulate, save_model, save_statistics, updated_from
    from spkv.flow.training import Background
    from spkv.io.archive import Archive

    start = registry.load(registry.EXPANSIONS[kind])
    chosen = options.given(start, kind, settings)
    features = Archive(feats, "features")
    for name in {"ubm", "dictionary"} & set(chosen):
        (model := Archive(chosen[name], name)).require_accepts(features)
        chosen[name] = model.model
    expansion = options.call(start, chosen, dimension=features.dimension, recordings=len(features.ids), seed=seed)
    background = Background(features, sample, seed, job)
    if job:
        return save_statistics(output, expansion, background)
    if stats and (expansion := updated_from(stats, expansion, features)).learns_from:
        raise click.UsageError(f"{kind} takes several passes, so it cannot finish from --stats")
    while expansion.learns_from:
        background.expect(expansion)
        with about(feats):
            expansion = expansion.update(accumulate(expansion, background))
    save_model(output, "expansion", kind, expansion, features)
    return f"{kind} from {len(features.ids):,} recordings"
