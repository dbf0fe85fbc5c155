"""Scores as a text list, or as HDF5 shards that remember each trial's place in the list."""

from pathlib import Path

import numpy as np

from spkv.errors import DataError
from spkv.io.atomic import text_output
from spkv.io.header import Header
from spkv.io.origins import Origin, note_origin, noted_origin
from spkv.io.ownership import is_hdf5
from spkv.io.trials import Trials, read_score_list, write_lines
from spkv.protocols import Array


def read_scores(path: Path, column: str = "") -> Trials:
    return read_shards(path)[0] if path.is_dir() or is_hdf5(path) else read_score_list(path, column)


def origin_of(path: Path) -> Origin:
    if not (path.is_dir() or is_hdf5(path)):
        return noted_origin(path) or Origin()
    from spkv.io.archive import Archive

    header = Archive(path, "scores").header
    return Origin(header.scoring, header.lineage)


def read_shards(path: Path) -> tuple[Trials, Array | None]:
    """The scores, and their decisions if the jobs wrote any."""
    from spkv.io.archive import Archive

    shards = [Archive(file).model for file in Archive(path, "scores").files]
    order = np.argsort(np.concatenate([shard["places"] for shard in shards]))
    if not len(order):
        raise DataError(f"{path}: holds no scores")

    def column(name: str) -> Array:
        return np.concatenate([shard[name] for shard in shards])[order]

    models, tests = ([name.decode() for name in shards[0][side].tolist()] for side in ("models", "tests"))
    scores = Trials(models, tests, column("model_index"), column("test_index"), column("scores")).compact()
    return scores, column("decisions") if "decisions" in shards[0] else None


def write_scores(path: Path, scores: Trials, origin: Origin, decisions: Array | None = None) -> None:
    with text_output(path, "scores") as file:
        if decisions is None:
            write_lines(file, scores, "%.9g", scores.values)
        else:
            write_lines(file, scores, "%.9g %s", scores.values, decisions.astype(str))
    note_origin(path, origin)


def save_scores(path: Path, header: Header, scores: Trials, places: Array, decisions: Array | None = None) -> None:
    """A job's shard, whose trials are at `places` in the whole list; or text if there is no job."""
    if not header.job:
        return write_scores(path, scores, Origin(header.scoring, header.lineage), decisions)
    from spkv.io.writer import write_model

    names = {side: np.array([name.encode() for name in getattr(scores, side)]) for side in ("models", "tests")}
    columns = {"model_index": scores.model, "test_index": scores.test, "scores": scores.values, "places": places}
    write_model(path, header, names | columns | {"decisions": decisions})
