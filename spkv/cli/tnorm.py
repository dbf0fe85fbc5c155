from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.stage import Stage


@click.command(cls=Stage)
@click.option("--cohort", type=options.INPUT, required=True, help="Scores of cohort models on the same tests.")
@options.normalisation
def command(cohort: Path, top: int | None, score_column: str, scores: Path, output: Path) -> str:
    """T-norm: standardise each score by how cohort models score its test.

    \b
    Example:
      spkv tnorm --cohort cohort-scores.txt scores.txt normalised.txt
    """
    from spkv.flow.cohorts import normalise_file

    return normalise_file(scores, {"test": cohort}, top or 0, score_column, output)
