import json
from pathlib import Path
from typing import Any

import click

from spkv.cli import options
from spkv.cli.options import INPUT, NATURAL, Number
from spkv.cli.stage import Stage
from spkv.errors import about


@click.command(cls=Stage)
@options.as_json
@options.costs(multiple=True)
@click.option("--threshold", type=Number(), help="Also give the actual DCF of accepting scores from here up.")
@options.drop_missing
@options.score_column
@click.option("--data", type=INPUT, help="The trials' data directory: adds figures by sex, and confidence intervals.")
@click.option("--conditions", type=INPUT, help="Lines `id condition` for the models or tests: adds figures for each.")
@click.option("--compare", type=INPUT, help="Another system's scores, for a paired comparison. Needs --data.")
@click.option("--bootstrap", type=NATURAL, default=1000, help="Resamplings of the speakers; 0 for none.")
@options.seed
@click.argument("scores", type=INPUT)
@click.argument("key", type=INPUT)
def command(
    as_json: bool,
    costs: tuple[tuple[float, float, float], ...],
    threshold: float | None,
    drop_missing: bool,
    score_column: str,
    data: Path | None,
    conditions: Path | None,
    compare: Path | None,
    bootstrap: int,
    seed: int,
    scores: Path,
    key: Path,
) -> None:
    """Measure any toolkit's scores against a key.

    SCORES has lines `model test score`, and KEY has lines `model test target|nontarget`.

    \b
    Example:
      spkv eval --costs 10,1,0.01 --costs 1,1,0.05 scores.txt data/dev/trials
    """
    from spkv.flow import evaluation
    from spkv.io.trials import read_key
    from spkv.scoring import bootstrap as resampling
    from spkv.scoring.metrics import Costs, evaluate, evaluate_groups
    from spkv.scoring.summary import describe

    if compare and not (data and bootstrap):
        raise click.UsageError("--compare needs --data and a bootstrap")
    points, whole = [Costs(*cost) for cost in costs], read_key(key)
    trials, table = evaluation.score_table(whole, key, [scores, *filter(None, [compare])], drop_missing, score_column)
    values, others = table[:, 0], table[:, -1]
    with about(key):
        figures: dict[str, Any] = evaluate(values, trials.values, points, threshold)
    figures |= {"dropped": len(whole) - len(trials), "conditions": {}}
    if conditions:
        groups = evaluation.trial_conditions(trials, key, conditions)
        figures["conditions"] |= evaluate_groups(values, trials.values, groups, points, threshold)
    if data:
        speakers = evaluation.trial_speakers(trials, key, data)
        by_sex = evaluate_groups(values, trials.values, speakers.sex, points, threshold)
        figures["conditions"] |= {f"sex={sex}": own for sex, own in by_sex.items()}
    if data and bootstrap:
        setting = trials.values, speakers.model, speakers.test, points[0], bootstrap, seed
        resampled = resampling.resampled_figures(values, *setting)
        figures["intervals"] = resampling.intervals(resampled)
        if compare:
            differences = resampled - resampling.resampled_figures(others, *setting)
            figures["comparison"] = resampling.comparison(figures, evaluate(others, trials.values, points), differences)
    click.echo(json.dumps(figures, indent=2) if as_json else describe(figures))
