"""The Python interface: read archives, compute metrics, and verify, with the stages' own code."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spkv.deploy import verifier
from spkv.deploy.verifier import PathLike, Verdict
from spkv.errors import DataError
from spkv.flow.batches import batches
from spkv.flow.evaluation import scores_for
from spkv.io.archive import Archive
from spkv.io.header import ITEMS
from spkv.io.trials import read_key
from spkv.parallel import one_blas_thread
from spkv.protocols import Array
from spkv.scoring import metrics
from spkv.scoring.metrics import Costs

__all__ = ["Costs", "DataError", "Verdict", "Verifier", "evaluate", "read_archive", "read_scores"]


def read_archive(path: PathLike) -> Iterator[tuple[str, Array]]:
    """Stream (id, array) from features, vectors or adapted GMMs, in a file or a directory of shards."""
    archive = Archive(Path(path), *ITEMS)
    for batch in batches(np.arange(len(archive.ids)), archive.item_bytes, 1024) if archive.ids else []:
        yield from zip((archive.ids[position] for position in batch), archive.items(batch))


def read_scores(scores: PathLike, key: PathLike) -> tuple[Array, Array]:
    """The score of each trial of the key, and whether it is a target."""
    trials, values = scores_for(read_key(Path(key)), Path(key), Path(scores))
    return values, trials.values


def evaluate(
    scores: ArrayLike, is_target: ArrayLike, costs: Costs | None = None, threshold: float | None = None
) -> dict[str, Any]:
    """The figures of `spkv eval --json`."""
    values, labels = np.asarray(scores, float), np.asarray(is_target)
    if (
        values.ndim != 1
        or labels.shape != values.shape
        or not np.isfinite(values).all()
        or not np.isin(labels, (0, 1)).all()
    ):
        raise DataError("expected one finite score and one true or false label per trial")
    return metrics.evaluate(values, labels.astype(bool), [costs or Costs()], threshold)


class Verifier(verifier.Verifier):
    """Verifier(path, costs=None, min_speech=0.0, channel=None): a system file, loaded once."""

    def verify(self, enrolment: PathLike | Sequence[PathLike], test: PathLike) -> Verdict:
        with one_blas_thread():
            return super().verify(enrolment, test)
