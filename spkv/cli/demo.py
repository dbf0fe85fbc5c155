import os
import shlex
import subprocess
import sys
from pathlib import Path

import click

from spkv.cli.options import FOLDER
from spkv.cli.recipes import recipes_folder


@click.command()
@click.argument("directory", type=FOLDER)
def command(directory: Path) -> None:
    """Generate a small corpus of synthetic voices in DIRECTORY, and run the main recipe on it.

    \b
    Example:
      spkv demo demo-dir
    """
    recipe, corpus, exp = recipes_folder() / "nist05", directory / "corpus", directory / "exp"
    program = os.path.abspath(sys.argv[0])
    steps = [["bash", recipe / "run.sh", "--data", corpus, "--exp", exp, "--config", recipe / "conf" / "demo.conf"]]
    if not (corpus / "eval" / "trials").exists():
        steps.insert(0, [sys.executable, "-m", "spkv", "prepare", "synthetic", corpus])
    for step in steps:
        if subprocess.run(list(map(str, step)), env=os.environ | {"SPKV": program}).returncode:
            sys.exit(1)
    audio = corpus / "audio" / (corpus / "eval" / "utt2spk").read_text().split()[1]
    example = [exp / "system.h5", audio / "session0" / "take0.wav", audio / "session1" / "take0.wav"]
    click.echo(
        f"\nNow open {exp / 'report.html'}, or try:\n  {shlex.join(map(str, [sys.argv[0], 'verify', *example]))}"
    )
