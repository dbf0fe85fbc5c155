from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.options import INPUT, Output
from spkv.cli.stage import Stage, header, progress
from spkv.io.shards import Job


@click.command(cls=Stage)
@options.trials
@click.option("--backend", type=INPUT, help="A back end, or `cosine`. MODELS is then the recordings to enrol.")
@options.enroll
@options.drop_missing
@options.job
@click.argument("models", type=INPUT)
@click.argument("tests", type=INPUT)
@click.argument("output", metavar="SCORES", type=Output("scores"))
def command(
    trials: Path | None,
    backend: Path | None,
    enroll: Path | None,
    drop_missing: bool,
    job: Job | None,
    models: Path,
    tests: Path,
    output: Path,
) -> str:
    """Write lines `model test score`, in the trial list's order.

    Adapted GMMs score features; SVMs score the kind of archive that they were trained on.

    \b
    Example:
      spkv score --trials data/dev/trials svms.h5 dev-vectors.h5 scores.txt
    """
    from spkv.flow.scoring import Scoring, enrolled_models, stored_models
    from spkv.io.scores import save_scores

    if enroll and not backend:
        raise click.UsageError("--enroll goes with --backend; other models are enrolled by `adapt` or `train-svm`")
    speakers = enrolled_models(backend, models, enroll, drop_missing) if backend else stored_models(models)
    scoring = Scoring(speakers, tests, trials, job, drop_missing)
    with progress(len(scoring.places), "trials") as advance:
        scores = scoring.run(advance)
    save_scores(
        output, header("scores", "", speakers.origin.lineage, scoring=speakers.origin.method), scores, scoring.places
    )
    return f"{len(scores):,} trials" + f" ({scoring.dropped:,} dropped)" * bool(scoring.dropped)
