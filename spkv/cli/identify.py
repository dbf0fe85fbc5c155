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
    """Rank the enrolled speakers for a recording, and name the first, or answer "none of these" or "unsure".

    The target prior is shared among the N speakers, so the threshold is that of `verify` plus ln N.

    \b
    Example:
      spkv identify exp/system.h5 speakers.h5 b.wav
    """
    from spkv.deploy.speakers import read_speakers
    from spkv.deploy.verifier import Verifier
    from spkv.scoring.metrics import Costs

    verifier = Verifier(system, Costs(*costs) if costs else None, min_speech, channel)
    names, enrolled = read_speakers(speakers, verifier, system)
    ((heard,),) = verifier.listen([audio])
    judgement, threshold = verifier.compare(enrolled, heard), verifier.costs.bayes_threshold + math.log(len(names))
    ranking = sorted(zip(names, judgement.llrs.tolist()), key=lambda entry: -entry[1])[:top]
    closest = int(judgement.trusting.argmax())  # doubt about the closest speaker must not hand the answer to the next
    decision = str(judgement.decisions(threshold)[closest])
    answer = names[closest] if decision == "accept" else None
    reason = judgement.reason(closest, f"The enrolment of {names[closest]}") if decision == "unsure" else None
    if as_json:
        facts = {
            "speaker": answer,
            "decision": decision,
            "reason": reason,
            "caveat": verifier.caveat,
            "threshold": threshold,
            "costs": asdict(verifier.costs),
            "test_seconds": heard.seconds,
        }
        click.echo(json.dumps(facts | {"ranking": [{"speaker": name, "llr": llr} for name, llr in ranking]}, indent=2))
    else:
        title = answer or ("unsure" if reason else "none of these")
        click.echo(f"{title} (threshold {threshold:+.2f}, {heard.seconds:.1f} s of speech)")
        click.echo("\n".join(f"{llr:+8.2f}  {name}" for name, llr in ranking))
        for sentence in filter(None, (reason, verifier.caveat)):
            click.echo(sentence, err=True)
