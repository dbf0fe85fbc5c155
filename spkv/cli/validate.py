from pathlib import Path

import click

from spkv.cli.options import FOLDER
from spkv.cli.stage import Stage
from spkv.errors import DataError, note


@click.command(cls=Stage)
@click.option("--allow-pipes", is_flag=True, help="Accept commands in wav.scp. None is run.")
@click.option("--skip-bad", is_flag=True, help="Missing audio is a note, not a problem.")
@click.argument("directory", type=FOLDER)
def command(allow_pipes: bool, skip_bad: bool, directory: Path) -> str:
    """Report every problem in a data directory, or in a folder with world, cohort, dev and eval.

    Audio counts by its samples: none may be in two sets, or on both sides of a trial.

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
        validation.leaks(directory)
    else:
        validation.directory(directory)
        validation.leaks(directory.parent)
    for text in validation.notes:
        note(text)
    if problems := "\n".join(validation.problems).splitlines():
        raise DataError("\n  ".join([f"{len(problems)} problem{'s' * (len(problems) > 1)}:", *problems]))
    return "\n  ".join(["no problems", *(f"{name}: {describe(data)}" for name, data in validation.sets.items())])
