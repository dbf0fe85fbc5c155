from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.stage import Stage


@click.command(cls=Stage)
@click.option("--cohort", type=options.INPUT, required=True, help="Scores of the same models on cohort tests.")
@options.normalisation
def command(cohort: Path, top: int | None, scores: Path, output: Path) -> str:
    """Z-norm: standardise each score by how its model scores cohort recordings.

    For ZT-norm, Z-norm both the trials and the T-norm cohort scores, then run `tnorm`.

    \b
    Example:
      spkv znorm --cohort impostor-scores.txt scores.txt normalised.txt
    """
    from spkv.flow.cohorts import normalise_file

    return f"{normalise_file(scores, {'model': cohort}, top or 0, output):,} trials"
