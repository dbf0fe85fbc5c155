from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.options import INPUT, Output
from spkv.cli.stage import Stage
from spkv.io.shards import Job


@click.command(cls=Stage)
@options.job
@click.argument("transform", type=INPUT)
@click.argument("vectors", type=INPUT)
@click.argument("output", metavar="OUT", type=Output("vectors"))
def command(job: Job | None, transform: Path, vectors: Path, output: Path) -> str:
    """Apply a transform to vectors.

    \b
    Example:
      spkv transform nap.h5 dev-vectors.h5 dev-nap.h5
    """
    from spkv.cli.outputs import save_mapped
    from spkv.io.archive import Archive

    return save_mapped(output, Archive(transform, "transform"), Archive(vectors, "vectors"), job)
