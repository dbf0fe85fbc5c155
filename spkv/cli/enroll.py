from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.options import INPUT, Output
from spkv.cli.stage import Stage, header
from spkv.errors import note
from spkv.features.presets import ENOUGH_SPEECH


@click.command(cls=Stage)
@click.option("--name", required=True, help="What to call the speaker.")
@click.option("--replace", is_flag=True, help="Allow a name that is already enrolled.")
@options.min_speech
@options.channel
@click.argument("system", type=INPUT)
@click.argument("audio", type=INPUT, nargs=-1, required=True)
@click.argument("speakers", type=Output("speakers"))
def command(
    name: str,
    replace: bool,
    min_speech: float,
    channel: int | None,
    system: Path,
    audio: tuple[Path, ...],
    speakers: Path,
) -> str:
    """Add one speaker, from one or more audio files, to the file SPEAKERS.

    \b
    Example:
      spkv enroll --name alice exp/system.h5 a.wav speakers.h5
    """
    from spkv.deploy.judging import doubt_about
    from spkv.deploy.speakers import add_speaker
    from spkv.deploy.verifier import Verifier

    if not name.strip() or not name.isprintable():
        raise click.UsageError("--name must be printable text")
    verifier = Verifier(system, None, min_speech, channel)
    (heard,), made = verifier.listen(audio, least=ENOUGH_SPEECH), verifier.header
    speaker = verifier.enroll(heard)
    attributes = header("speakers", made.fingerprint, made.lineage, made.fingerprint, command="spkv enroll")
    count = add_speaker(speakers, attributes, verifier, system, name, speaker, replace)
    if doubt := doubt_about(speaker.conditions, 0):
        note(f"the enrolment {doubt}, so answers about {name} may be unsure")
    return f"{name}, from {sum(own.seconds for own in heard):.1f} s of speech; {count:,} enrolled in all"
