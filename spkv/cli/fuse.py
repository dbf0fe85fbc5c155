from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.options import INPUT, Output
from spkv.cli.stage import Stage
from spkv.errors import DataError


@click.command(cls=Stage)
@click.option("--decisions", is_flag=True, help="End each line with accept or reject, at the fusion's threshold.")
@options.score_column
@click.argument("fusion", type=INPUT)
@click.argument("scores", type=INPUT, nargs=-1, required=True)
@click.argument("output", metavar="OUT", type=Output("scores"))
def command(decisions: bool, score_column: str, fusion: Path, scores: tuple[Path, ...], output: Path) -> str:
    """Combine score lists, given in the order that `train-fusion` had them.

    \b
    Example:
      spkv fuse --decisions fusion.h5 fsns.eval supervector.eval fusion.eval
    """
    from dataclasses import replace

    import numpy as np

    from spkv.io.archive import Archive
    from spkv.io.origins import Origin, require_methods
    from spkv.io.scores import origin_of, read_scores, write_scores

    file = Archive(fusion, "fusion")
    if len(scores) != len(file.model.weights):
        raise DataError(f"{fusion}: fuses {len(file.model.weights)} lists ({file.header.lineage}), not {len(scores)}")
    trained, given = (
        [Path(name).stem for name in names] for names in (file.header.lineage.split(" + "), map(str, scores))
    )
    origins = list(map(origin_of, scores))
    require_methods(fusion, file.header.scoring, file.header.lineage, origins, "list")
    checked = file.header.scoring.split() == [origin.method for origin in origins]
    if not checked and trained != given and sorted(trained) == sorted(given):
        raise DataError(f"{fusion}: was trained on {file.header.lineage}; give the lists in that order")
    lists = [read_scores(path, score_column) for path in scores]
    longest = max(range(len(lists)), key=lambda i: len(lists[i]))
    table = np.column_stack([own.values_for(lists[longest], path, scores[longest]) for own, path in zip(lists, scores)])
    fused = replace(lists[longest], values=file.model.apply(table))
    answers = np.where(fused.values >= file.model.threshold, "accept", "reject") if decisions else None
    write_scores(output, fused, Origin(file.header.fingerprint, file.header.lineage), answers)
    return f"{len(fused):,} trials"
