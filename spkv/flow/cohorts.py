"""Normalising a score list against a list of cohort scores."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from spkv.errors import DataError
from spkv.io.ids import find_ids
from spkv.io.scores import read_scores, write_scores
from spkv.io.trials import Trials
from spkv.protocols import Array
from spkv.scoring.normalise import cohort_moments


def normalised(scores: Trials, source: Path, cohort_path: Path, side: str, top: int) -> Array:
    """(score - mean) / deviation of the cohort scores that share its `side`: "test" or "model"."""
    cohort = read_scores(cohort_path)
    names, known = getattr(scores, side + "s"), getattr(cohort, side + "s")
    positions = find_ids(names, known, source, f"the {side} column of {cohort_path}")
    means, deviations = (m[positions] for m in cohort_moments(cohort.values, getattr(cohort, side), len(known), top))
    if len(flat := np.flatnonzero(deviations <= 1e-12 * np.abs(means))):
        raise DataError(f"{cohort_path}: the {side} {names[flat[0]]} needs at least two different cohort scores")
    return (scores.values - means[getattr(scores, side)]) / deviations[getattr(scores, side)]


def normalise_file(source: Path, cohorts: dict[str, Path], top: int, output: Path) -> int:
    """Write the mean of the normalisations by each side in `cohorts`; return the number of trials."""
    scores = read_scores(source)
    values = sum(normalised(scores, source, path, side, top) for side, path in cohorts.items()) / len(cohorts)
    write_scores(output, replace(scores, values=np.asarray(values)))
    return len(scores)
