from pathlib import Path

import click

from spkv.cli.options import FOLDER
from spkv.cli.stage import Stage
from spkv.errors import DataError


@click.command(cls=Stage)
@click.option("--allow-pipes", is_flag=True, help="Accept commands in wav.scp. None is run.")
@click.option("--skip-bad", is_flag=True, help="Missing audio is a note, not a problem.")
@click.argument("directory", type=FOLDER)
def command(allow_pipes: bool, skip_bad: bool, directory: Path) -> str:
    """Report every problem in a data directory, or in a folder with world, cohort, dev and eval.

    \b
    Example:
      spkv validate data
    """
    from spkv.corpora.split import SETS
    from spkv.flow.preparing import describe
    from spkv.flow.validation import Validation

    validation = Validation(allow_pipes, skip_bad)
    if not (directory / "wav.scp").exists() and any((directory / name).is_dir() for name in SETS):
        validation.experiment(directory)
    else:
        validation.directory(directory)
    for note in validation.notes:
        click.echo(f"note: {note}", err=True)
    if problems := "\n".join(validation.problems).splitlines():
        raise DataError("\n  ".join([f"{len(problems)} problem{'s' * (len(problems) > 1)}:", *problems]))
    return "\n  ".join(["no problems", *(f"{name}: {describe(data)}" for name, data in validation.sets.items())])
