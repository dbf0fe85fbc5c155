from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.options import DATA, INPUT, Data, Output
from spkv.cli.stage import Stage, header, progress
from spkv.errors import note
from spkv.io.shards import Job


@click.command(cls=Stage)
@click.option("--decisions", is_flag=True, help="End each line with accept, reject or unsure.")
@options.costs(default=None)
@options.enroll
@options.trials
@options.min_speech
@options.channel
@options.allow_pipes
@options.skip_bad
@options.job
@click.argument("system", type=INPUT)
@click.argument("data", type=DATA)
@click.argument("output", metavar="SCORES", type=Output("scores"))
def command(
    decisions: bool,
    costs: tuple[float, float, float] | None,
    enroll: Path | None,
    trials: Path | None,
    min_speech: float,
    channel: int | None,
    allow_pipes: bool,
    skip_bad: bool,
    job: Job | None,
    system: Path,
    data: Data,
    output: Path,
) -> str:
    """Write calibrated log-likelihood ratios for new, unlabelled trials, straight from audio.

    \b
    Example:
      spkv apply exp/system.h5 data/eval --enroll data/eval/enroll --trials data/eval/trials llrs.txt
    """
    import numpy as np

    from spkv.deploy.applying import apply_system
    from spkv.deploy.saving import identity
    from spkv.deploy.verifier import Verifier
    from spkv.flow.extraction import report_skipped
    from spkv.flow.scoring import share_of_trials, trials_or_all
    from spkv.io.ids import find_ids
    from spkv.io.lists import read_enrolment
    from spkv.io.scores import save_scores
    from spkv.scoring.metrics import Costs

    verifier = Verifier(system, Costs(*costs) if costs else None, min_speech, channel)
    ids = [recording.id for recording in data.recordings]
    enrolment = read_enrolment(enroll) if enroll else {name: [name] for name in ids}
    listed = trials_or_all(trials, list(enrolment), ids)
    find_ids([name for names in enrolment.values() for name in names], ids, enroll, data.path)
    find_ids(listed.models, list(enrolment), trials, enroll or data.path)
    find_ids(listed.tests, ids, trials, data.path)
    places = share_of_trials(listed, job)
    mine = listed.subset(places)
    used = mine.compact()
    enrolment = {model: enrolment[model] for model in used.models}
    needed = set(used.tests).union(*enrolment.values())
    recordings = [recording for recording in data.recordings if recording.id in needed]
    with progress(len(recordings), "recordings") as advance:
        done = apply_system(verifier, recordings, enrolment, mine, skip_bad, allow_pipes, advance)
    attributes = header("scores", "", verifier.header.lineage, scoring=identity(verifier.header))
    save_scores(output, attributes, done.llrs, places[done.scored], done.decisions if decisions else None)
    notes = [f"The audio of {count:,} recordings {doubt}." for doubt, count in done.doubts.most_common()]
    for text in filter(None, [*notes, verifier.caveat]):
        note(text)
    unsure = np.count_nonzero(done.decisions == b"unsure")
    return f"{len(done.llrs):,} of {len(mine):,} trials, {unsure:,} unsure{report_skipped(output, done.unusable)}"
