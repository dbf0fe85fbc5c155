from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.options import DATA, FOLDER, Data
from spkv.cli.stage import Stage, progress


@click.command(cls=Stage)
@options.seed
@options.channel
@options.allow_pipes
@click.argument("data", type=DATA)
@click.argument("out", type=FOLDER)
def command(seed: int, channel: int | None, allow_pipes: bool, data: Data, out: Path) -> str:
    """Copy DATA to the new data directory OUT, with a random band, filter and noise for each session.

    Scoring the copy shows how much of a system's accuracy comes from recognising the channel.

    \b
    Example:
      spkv degrade data/dev degraded-dev
    """
    from spkv.flow.degrading import write_degraded

    with progress(len(data.recordings), "recordings") as advance:
        write_degraded(data.path, data.recordings, out, seed, channel - 1 if channel else None, allow_pipes, advance)
    return f"{len(data.recordings):,} recordings"
