from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.options import INPUT, Output
from spkv.cli.stage import Stage
from spkv.io.shards import Job


@click.command(cls=Stage)
@options.job
@click.argument("expansion", type=INPUT)
@click.argument("feats", type=INPUT)
@click.argument("output", metavar="VECTORS", type=Output("vectors"))
def command(job: Job | None, expansion: Path, feats: Path, output: Path) -> str:
    """Turn each recording into one vector; dot products of these are the sequence kernel.

    \b
    Example:
      spkv expand fsns.h5 dev.h5 dev-vectors.h5
    """
    from spkv.cli.outputs import save_mapped
    from spkv.io.archive import Archive

    return save_mapped(output, Archive(expansion, "expansion"), Archive(feats, "features"), job)
