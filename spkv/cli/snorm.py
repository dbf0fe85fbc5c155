from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.stage import Stage


@click.command(cls=Stage)
@click.option("--z-cohort", type=options.INPUT, required=True, help="Scores of the same models on cohort tests.")
@click.option("--t-cohort", type=options.INPUT, required=True, help="Scores of cohort models on the same tests.")
@options.normalisation
def command(z_cohort: Path, t_cohort: Path, top: int | None, score_column: str, scores: Path, output: Path) -> str:
    """S-norm: the mean of Z-norm and T-norm. With --top it is adaptive S-norm.

    \b
    Example:
      spkv snorm --top 200 --z-cohort impostor-scores.txt --t-cohort cohort-scores.txt scores.txt normalised.txt
    """
    from spkv.flow.cohorts import normalise_file

    return normalise_file(scores, {"model": z_cohort, "test": t_cohort}, top or 0, score_column, output)
