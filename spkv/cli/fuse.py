from pathlib import Path

import click

from spkv.cli.options import INPUT, OUTPUT
from spkv.cli.stage import Stage
from spkv.errors import DataError


@click.command(cls=Stage)
@click.option("--decisions", is_flag=True, help="End each line with accept or reject, at the fusion's threshold.")
@click.argument("fusion", type=INPUT)
@click.argument("scores", type=INPUT, nargs=-1, required=True)
@click.argument("output", metavar="OUT", type=OUTPUT)
def command(decisions: bool, fusion: Path, scores: tuple[Path, ...], output: Path) -> str:
    """Combine score lists, given in the order that `train-fusion` had them.

    \b
    Example:
      spkv fuse --decisions fusion.h5 fsns.eval supervector.eval fusion.eval
    """
    from dataclasses import replace

    import numpy as np

    from spkv.io.archive import Archive
    from spkv.io.scores import read_scores, write_scores

    file = Archive(fusion, "fusion")
    if len(scores) != len(file.model.weights):
        raise DataError(f"{fusion}: fuses {len(file.model.weights)} lists ({file.header.lineage}), not {len(scores)}")
    trained, given = (
        [Path(name).stem for name in names] for names in (file.header.lineage.split(" + "), map(str, scores))
    )
    if trained != given and sorted(trained) == sorted(given):
        raise DataError(f"{fusion}: was trained on {file.header.lineage}; give the lists in that order")
    lists = [read_scores(path) for path in scores]
    longest = max(range(len(lists)), key=lambda i: len(lists[i]))
    table = np.column_stack([own.values_for(lists[longest], path, scores[longest]) for own, path in zip(lists, scores)])
    fused = replace(lists[longest], values=file.model.apply(table))
    write_scores(
        output, fused, np.where(fused.values >= file.model.threshold, "accept", "reject") if decisions else None
    )
    return f"{len(fused):,} trials"
