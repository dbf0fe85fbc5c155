import os
import sys
from pathlib import Path

import click

from spkv.cli.stage import plain_errors
from spkv.errors import note


@click.command(hidden=True)
@click.option("--config", type=click.Path(path_type=Path), help="The user's settings file, which is never replaced.")
@click.option("--flags", help="The run's other options that bear on results. Leave it out if the run only reports.")
@click.option("--deploy", default="", help="The system to deploy, or none.")
@click.argument("settings")
@click.argument("exp", type=click.Path(path_type=Path))
def command(config: Path | None, flags: str | None, deploy: str, settings: str, exp: Path) -> None:
    """Record a recipe's SETTINGS in EXP, and move away the results of any others.

    Stdin has the stage calls that the run skips. Each word ends with a NUL, and each call with an empty word.

    \b
    Example:
      spkv begin --flags '' "$settings" exp </dev/null
    """
    from spkv.report.experiment import begin_run
    from spkv.report.skipped import check_skipped

    calls = [call.split("\0") for call in os.fsdecode(sys.stdin.buffer.read()).split("\0\0") if call]
    with plain_errors("begin"):
        if doubt := check_skipped(exp, calls):
            note(doubt)
        begin_run(exp, config, settings + "\n", flags, deploy != "none", {Path(call[-1]) for call in calls}, doubt)
