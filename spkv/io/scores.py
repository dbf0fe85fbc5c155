"""Scores as a text list, or as HDF5 shards that remember each trial's place in the list."""

from pathlib import Path

import numpy as np

from spkv.errors import DataError
from spkv.io.atomic import is_hdf5, text_output
from spkv.io.header import Header
from spkv.io.trials import Trials, read_score_list, write_lines
from spkv.protocols import Array


def read_scores(path: Path) -> Trials:
    if not (path.is_dir() or is_hdf5(path)):
        return read_score_list(path)
    from spkv.io.archive import Archive

    shards = [Archive(file).model for file in Archive(path, "scores").files]
    order = np.argsort(np.concatenate([shard["places"] for shard in shards]))
    models, tests = ([name.decode() for name in shards[0][side].tolist()] for side in ("models", "tests"))
    columns = (
        np.concatenate([shard[name] for shard in shards])[order] for name in ("model_index", "test_index", "scores")
    )
    if not len(order):
        raise DataError(f"{path}: holds no scores")
    return Trials(models, tests, *columns).compact()


def write_scores(path: Path, scores: Trials, threshold: float | None = None) -> None:
    """With a threshold, each line ends with its decision."""
    with text_output(path) as file:
        if threshold is None:
            write_lines(file, scores, "%.9g", scores.values)
        else:
            write_lines(
                file, scores, "%.9g %s", scores.values, np.where(scores.values >= threshold, "accept", "reject")
            )


def save_scores(path: Path, header: Header, scores: Trials, places: Array) -> None:
    """A job's shard, whose trials are at `places` in the whole list; or text if there is no job."""
    if not header.job:
        return write_scores(path, scores)
    from spkv.io.writer import write_model

    names = {side: np.array([name.encode() for name in getattr(scores, side)]) for side in ("models", "tests")}
    columns = {"model_index": scores.model, "test_index": scores.test, "scores": scores.values, "places": places}
    write_model(path, header, names | columns)
