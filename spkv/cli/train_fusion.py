from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.options import INPUT, Output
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
@options.score_column
@click.option(
    "--cross-fitted",
    type=Output("scores"),
    help="Also write the trials' scores from weights that never saw their speakers.",
)
@click.option("--data", type=INPUT, help="The trials' data directory, for --cross-fitted.")
@click.argument("scores", type=INPUT, nargs=-1, required=True)
@click.argument("output", metavar="FUSION", type=Output("fusion"))
def command(
    key: Path,
    method: str,
    costs: tuple[float, float, float],
    drop_missing: bool,
    score_column: str,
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

    from spkv.flow.evaluation import score_table, trial_speakers
    from spkv.io.objects import fingerprint
    from spkv.io.origins import Origin, joined
    from spkv.io.scores import origin_of, write_scores
    from spkv.io.trials import read_key
    from spkv.io.writer import write_model
    from spkv.scoring import fusion as methods
    from spkv.scoring.metrics import Costs

    if cross_fitted and not (data and method == "logistic"):
        raise click.UsageError("--cross-fitted needs --data, and the logistic method")
    whole, lineage = read_key(key), " + ".join(path.name for path in scores)
    trials, table = score_table(whole, key, scores, drop_missing, score_column)
    with about(key):
        fusion = methods.train_fusion(table, trials.values, Costs(*costs), method)
        if cross_fitted and data:
            speakers = trial_speakers(trials, key, data)
            fused = methods.cross_fitted(table, trials.values, speakers.model, speakers.test, fusion.costs)
            write_scores(cross_fitted, replace(trials, values=fused), Origin(fingerprint(fusion), lineage))
    trained_on = joined(origin_of(path).method for path in scores)
    write_model(output, header("fusion", fingerprint(fusion), lineage, scoring=trained_on), fusion)
    dropped = f" ({len(whole) - len(trials):,} dropped)" * (len(trials) < len(whole))
    weights = " ".join(f"{weight:.4g}" for weight in fusion.weights)
    return f"{len(trials):,} trials{dropped}; weights {weights}, threshold {fusion.threshold:.6g}"
