import json
from dataclasses import asdict
from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.options import INPUT
from spkv.cli.stage import Stage


@click.command(cls=Stage)
@options.as_json
@options.costs(default=None)
@options.min_speech
@options.channel
@click.argument("system", type=INPUT)
@click.argument("enrolment", metavar="ENROLMENT...", type=INPUT, nargs=-1, required=True)
@click.argument("test", type=INPUT)
def command(
    as_json: bool,
    costs: tuple[float, float, float] | None,
    min_speech: float,
    channel: int | None,
    system: Path,
    enrolment: tuple[Path, ...],
    test: Path,
) -> None:
    """Say whether the speaker of the ENROLMENT audio files is the one in TEST, and how sure that is.

    The answer is accept, reject or unsure, with status 0. A file that is unreadable or has no speech gives status 1.

    \b
    Example:
      spkv verify exp/system.h5 a.wav b.wav
    """
    from spkv.deploy.verifier import Verifier
    from spkv.scoring.metrics import Costs
    from spkv.scoring.summary import describe_verdict

    verdict = asdict(Verifier(system, Costs(*costs) if costs else None, min_speech, channel).verify(enrolment, test))
    click.echo(json.dumps(verdict, indent=2) if as_json else describe_verdict(verdict))
