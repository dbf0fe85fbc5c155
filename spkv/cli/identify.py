import json
import math
from dataclasses import asdict
from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.options import COUNT, INPUT
from spkv.cli.stage import Stage


@click.command(cls=Stage)
@options.as_json
@click.option("--top", type=COUNT, default=10, help="How many speakers to list.")
@options.costs(default=None)
@options.min_speech
@options.channel
@click.argument("system", type=INPUT)
@click.argument("speakers", type=INPUT)
@click.argument("audio", type=INPUT)
def command(
    as_json: bool,
    top: int,
    costs: tuple[float, float, float] | None,
    min_speech: float,
    channel: int | None,
    system: Path,
    speakers: Path,
    audio: Path,
) -> None:
    """Rank the enrolled speakers for a recording, and name the first or answer "none of these".

    The target prior is shared among the N speakers, so the threshold is that of `verify` plus ln N.

    \b
    Example:
      spkv identify exp/system.h5 speakers.h5 b.wav
    """
    from spkv.deploy.speakers import read_speakers
    from spkv.deploy.verifier import Verifier
    from spkv.scoring.metrics import Costs

    verifier = Verifier(system, Costs(*costs) if costs else None, min_speech, channel)
    names, models = read_speakers(speakers, verifier, system)
    (heard,) = verifier.listen([audio])
    ranking = sorted(zip(names, verifier.llrs(models, heard).tolist()), key=lambda entry: -entry[1])[:top]
    threshold = verifier.costs.bayes_threshold + math.log(len(names))
    answer = ranking[0][0] if ranking[0][1] >= threshold else None
    if as_json:
        facts = {
            "speaker": answer,
            "threshold": threshold,
            "costs": asdict(verifier.costs),
            "test_seconds": heard.seconds,
        }
        click.echo(json.dumps(facts | {"ranking": [{"speaker": name, "llr": llr} for name, llr in ranking]}, indent=2))
    else:
        click.echo(f"{answer or 'none of these'} (threshold {threshold:+.2f}, {heard.seconds:.1f} s of speech)")
        click.echo("\n".join(f"{llr:+8.2f}  {name}" for name, llr in ranking))
