import json
from dataclasses import asdict
from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.options import DATA, INPUT, Data, Output
from spkv.cli.stage import Stage, header, progress


@click.command(cls=Stage)
@options.as_json
@options.costs(default=None)
@click.option("--only", default="", metavar="TEXT", help='Make every answer say "This system knows only TEXT."')
@options.channel
@options.allow_pipes
@options.skip_bad
@options.seed
@click.argument("system", type=INPUT)
@click.argument("data", type=DATA)
@click.argument("output", metavar="NEW_SYSTEM", type=Output("system"))
def command(
    as_json: bool,
    costs: tuple[float, float, float] | None,
    only: str,
    channel: int | None,
    allow_pipes: bool,
    skip_bad: bool,
    seed: int,
    system: Path,
    data: Data,
    output: Path,
) -> str:
    """Fit a system to recordings like those that it will judge, and print its cross-validated error rates.

    DATA with speakers is a data directory with utt2spk, or a folder of SPEAKER/SESSION/audio or SPEAKER/audio.
    In any other DATA, each recording must be of a different person; false accepts are then bounded, and misses unknown.

    \b
    Example:
      spkv calibrate exp/system.h5 data/dev my-system.h5
    """
    from spkv.corpora.custom import read_any
    from spkv.corpora.leaks import distinct
    from spkv.deploy.calibrating import calibrate, chosen_recordings
    from spkv.deploy.evidence import Audition
    from spkv.deploy.saving import save_system
    from spkv.errors import about, note
    from spkv.flow.extraction import report_skipped
    from spkv.io.archive import Archive
    from spkv.io.objects import fingerprint
    from spkv.scoring.metrics import Costs
    from spkv.scoring.summary import describe_rates

    file = Archive(system, "system")
    old, made = file.model, file.header
    point = Costs(*costs) if costs else old.calibration.costs if old.calibration else Costs()
    labelled, notes = distinct(read_any(data.path, data.recordings))
    for text in notes:
        note(text)
    with about(data.path):
        chosen = chosen_recordings(labelled)
    audition = Audition(chosen, channel - 1 if channel else None, allow_pipes, skip_bad, seed)
    with about(data.path), progress(len(chosen.recordings), "recordings") as advance:
        new, rates = calibrate(old, audition, point, " ".join(only.split()), advance)
    own = fingerprint(made.fingerprint, new.calibration, new.domain)
    save_system(output, header("system", own, made.lineage, scoring=made.scoring), new)
    figures = asdict(rates) | {"threshold": point.bayes_threshold, "costs": asdict(point)}
    click.echo(json.dumps(figures, indent=2) if as_json else describe_rates(figures))
    used = len(chosen.recordings) - len(audition.unusable)
    return f"from {used:,} of {len(data.recordings):,} recordings{report_skipped(output, audition.unusable)}"
