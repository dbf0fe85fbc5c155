from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.options import INPUT, NATURAL, POSITIVE, Number, Output
from spkv.cli.stage import Stage
from spkv.errors import about, depart
from spkv.io.shards import Job

LIMITS = {"floor": 0.5, "ceiling": 10.0, "tolerance": 0.002}


@click.command(cls=Stage)
@click.option("--components", type=click.IntRange(1, 65536), help="Number of Gaussians.  [default: 512]")
@click.option("--iterations", type=NATURAL, default=20, help="Most EM steps.")
@click.option("--tolerance", type=Number(0), help="Stop once a step gains less per frame.  [default: 0.002]")
@click.option("--floor", type=POSITIVE, help="Least variance, as a multiple of the data's.  [default: 0.5]")
@click.option("--ceiling", type=POSITIVE, help="Greatest variance, likewise.  [default: 10]")
@click.option("--init", type=INPUT, help="Continue from this UBM, with its tolerance and limits unless given.")
@click.option("--sample", type=NATURAL, default=1_000_000, help="Most frames to train on; 0 streams them all.")
@options.shrink
@options.seed
@options.job
@options.stats
@click.argument("feats", type=INPUT)
@click.argument("output", metavar="UBM", type=Output("ubm", shards="statistics"))
def command(
    components: int | None,
    iterations: int,
    init: Path | None,
    sample: int,
    shrink: bool | None,
    seed: int,
    job: Job | None,
    stats: Path | None,
    feats: Path,
    output: Path,
    **limits: float | None,
) -> str:
    """Train a diagonal Gaussian mixture by k-means and EM.

    With --init, one step can be split: runs with --job write statistics, and one with --stats updates.

    \b
    Example:
      spkv train-ubm --components 512 world.h5 ubm.h5
    """
    from dataclasses import replace

    from spkv.cli.outputs import accumulate, save_model, save_statistics, updated_from
    from spkv.flow.training import Background, frame_sample
    from spkv.gmm.em import FEWEST_FRAMES, INITIAL_FRAMES, initial_ubm
    from spkv.io.archive import Archive

    if (job or stats) and not init:
        raise click.UsageError("--job and --stats need --init; make the first UBM with --iterations 0")
    features = Archive(feats, "features")
    chosen = {name: value for name, value in limits.items() if value is not None}
    if init:
        start = Archive(init, "ubm")
        start.require_accepts(features)
        ubm = replace(start.model, **chosen)
        if components not in (None, len(ubm.weights)) and not (shrink and (components or 0) > len(ubm.weights)):
            raise click.UsageError(f"{init} has {len(ubm.weights)} components, not {components}")
    else:
        components = components or 512
        frames = frame_sample(features, min(INITIAL_FRAMES * components + 1000, sample or 2**62), seed)
        if shrink and 0 < (most := len(frames) // FEWEST_FRAMES) < components:
            depart(f"{len(frames):,} frames allow {most:,} components, not {components:,}")
            components = most
        with about(feats):
            ubm = initial_ubm(frames, components, seed=seed, **LIMITS | chosen)
    if ubm.floor > ubm.ceiling:
        raise click.UsageError("--floor exceeds --ceiling")
    background = Background(features, sample, seed, job)
    if job:
        return save_statistics(output, ubm, background)
    if stats:
        ubm = updated_from(stats, ubm, features)
    else:
        ubm = replace(ubm, log_likelihood=-float("inf"), gain=float("inf"))  # earlier steps saw other data
        background.expect(ubm, iterations)
        for step in range(1, iterations + 1):
            ubm = ubm.update(accumulate(ubm, background))
            click.echo(f"step {step}: log-likelihood {ubm.log_likelihood:.4f} per frame", err=True)
            if not ubm.learns_from:
                break
    save_model(output, "ubm", f"ubm {len(ubm.weights)}", ubm, features)
    return f"{len(ubm.weights)} components, {background.size('frames'):,} frames" + ", converged" * (
        not ubm.learns_from
    )
