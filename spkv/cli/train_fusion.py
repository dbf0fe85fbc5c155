from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.options import INPUT, OUTPUT
from spkv.cli.stage import Stage, header
from spkv.errors import about


@click.command(cls=Stage)
@click.option("--key", type=INPUT, required=True, help="Labels of the development trials.")
@click.option(
    "--method",
    type=click.Choice(["logistic", "min-dcf"]),
    default="logistic",
    help="logistic gives log-likelihood ratios and the Bayes threshold; min-dcf is the thesis's search.",
)
@options.costs()
@options.drop_missing
@click.option(
    "--cross-fitted", type=OUTPUT, help="Also write the trials' scores from weights that never saw their speakers."
)
@click.option("--data", type=INPUT, help="The trials' data directory, for --cross-fitted.")
@click.argument("scores", type=INPUT, nargs=-1, required=True)
@click.argument("output", metavar="FUSION", type=OUTPUT)
def command(
    key: Path,
    method: str,
    costs: tuple[float, float, float],
    drop_missing: bool,
    cross_fitted: Path | None,
    data: Path | None,
    scores: tuple[Path, ...],
    output: Path,
) -> str:
    """Learn weights and a threshold for one or more score lists. With one list, this is calibration.

    \b
    Example:
      spkv train-fusion --key data/dev/trials fsns.dev supervector.dev fusion.h5
    """
    from dataclasses import replace

    import numpy as np

    from spkv.flow.evaluation import scores_for, trial_speakers
    from spkv.io.objects import fingerprint
    from spkv.io.scores import write_scores
    from spkv.io.trials import read_key
    from spkv.io.writer import write_model
    from spkv.scoring import fusion as methods
    from spkv.scoring.metrics import Costs

    if cross_fitted and not (data and method == "logistic"):
        raise click.UsageError("--cross-fitted needs --data, and the logistic method")
    trials = read_key(key)
    for path in scores if drop_missing else ():
        trials = scores_for(trials, key, path, drop_missing)[0]
    table = np.column_stack([scores_for(trials, key, path)[1] for path in scores])
    with about(key):
        fusion = methods.train_fusion(table, trials.values, Costs(*costs), method)
        if cross_fitted and data:
            speakers = trial_speakers(trials, key, data)
            fused = methods.cross_fitted(table, trials.values, speakers.model, speakers.test, fusion.costs)
            write_scores(cross_fitted, replace(trials, values=fused))
    write_model(output, header("fusion", fingerprint(fusion), " + ".join(path.name for path in scores)), fusion)
    weights = " ".join(f"{weight:.4g}" for weight in fusion.weights)
    return f"{len(trials):,} trials; weights {weights}, threshold {fusion.threshold:.6g}"
