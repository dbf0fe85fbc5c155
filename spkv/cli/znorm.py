from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.stage import Stage


@click.command(cls=Stage)
@click.option("--cohort", type=options.INPUT, required=True, help="Scores of the same models on cohort tests.")
@click.option(
    "--data", type=options.INPUT, help="Directory of both sides of the cohort scores: leaves out same-speaker pairs."
)
@options.normalisation
def command(cohort: Path, data: Path | None, top: int | None, score_column: str, scores: Path, output: Path) -> str:
    """Z-norm: standardise each score by how its model scores cohort recordings.

    For ZT-norm, Z-norm both the trials and the T-norm cohort scores, then run `tnorm`.
    An SVM's Z statistics must not come from its own impostors.

    \b
    Example:
      spkv znorm --cohort impostor-scores.txt scores.txt normalised.txt
    """
    from spkv.flow.cohorts import normalise_file

    return normalise_file(scores, {"model": cohort}, top or 0, score_column, output, data)
