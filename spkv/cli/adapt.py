from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.options import COUNT, INPUT, POSITIVE, Output
from spkv.cli.stage import Stage, header
from spkv.io.shards import Job


@click.command(cls=Stage)
@click.option("--relevance", type=POSITIVE, default=14.0, help="Frames that move a mean halfway.")
@click.option("--top", type=COUNT, default=10, help="UBM components per frame when these models score.")
@options.enroll
@options.drop_missing
@options.job
@click.argument("ubm", type=INPUT)
@click.argument("feats", type=INPUT)
@click.argument("output", metavar="GMMS", type=Output("gmms"))
def command(
    relevance: float,
    top: int,
    enroll: Path | None,
    drop_missing: bool,
    job: Job | None,
    ubm: Path,
    feats: Path,
    output: Path,
) -> str:
    """Make each speaker's GMM by MAP adaptation of the UBM's means.

    \b
    Example:
      spkv adapt --enroll data/dev/enroll ubm.h5 dev.h5 gmms.h5
    """
    from spkv.cli.outputs import save_speakers
    from spkv.flow.enrolment import read_enrolment_for
    from spkv.gmm.adapt import MapModels
    from spkv.io.archive import Archive
    from spkv.io.objects import fingerprint

    background, features = Archive(ubm, "ubm"), Archive(feats, "features")
    background.require_accepts(features)
    made = background.header
    own, method = fingerprint(made.fingerprint, relevance), fingerprint(made.fingerprint, relevance, top)
    attributes = header("gmms", own, f"{made.lineage} > map", made.accepts, scoring=method)
    enroller = MapModels(background.model, relevance, top)
    return save_speakers(output, attributes, enroller, read_enrolment_for(features, enroll, drop_missing), job)
