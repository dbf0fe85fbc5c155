"""Normalising a score list against a list of cohort scores."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from spkv.errors import DataError
from spkv.flow.evaluation import same_speaker
from spkv.io.ids import find_ids
from spkv.io.origins import after_normalising
from spkv.io.scores import origin_of, read_scores, write_scores
from spkv.io.trials import Trials
from spkv.protocols import Array
from spkv.scoring.normalise import cohort_moments


def normalised(scores: Trials, source: Path, cohort: Trials, cohort_path: Path, side: str, top: int) -> Array:
    """(score - mean) / deviation of the cohort scores that share its `side`: "test" or "model"."""
    names, known = getattr(scores, side + "s"), getattr(cohort, side + "s")
    positions = find_ids(names, known, source, f"the {side} column of {cohort_path}")
    means, deviations = (m[positions] for m in cohort_moments(cohort.values, getattr(cohort, side), len(known), top))
    if len(flat := np.flatnonzero(deviations <= 1e-12 * np.abs(means))):
        raise DataError(f"{cohort_path}: the {side} {names[flat[0]]} needs at least two different cohort scores")
    return (scores.values - means[getattr(scores, side)]) / deviations[getattr(scores, side)]


def normalise_file(
    source: Path, cohorts: dict[str, Path], top: int, column: str, output: Path, data: Path | None = None
) -> str:
    """Write the mean of the normalisations by each side in `cohorts`. `data` tells which cohort pairs to leave out."""
    scores, origin = read_scores(source, column), origin_of(source)
    values, members, left_out = np.zeros(len(scores)), dict[str, list[str]](), 0
    for side, path in cohorts.items():
        if origin.method and (other := origin_of(path)).method not in ("", origin.method):
            raise DataError(
                f"{source} [{origin.lineage}] and {path} [{other.lineage}] are scores of different systems; "
                "score the cohort with the same front end, models and impostors"
            )
        cohort = read_scores(path, column)
        members[side] = cohort.models if side == "test" else cohort.tests
        if data:
            same = same_speaker(cohort, path, data)
            cohort, left_out = cohort.subset(~same), left_out + int(same.sum())
        values += normalised(scores, source, cohort, path, side, top) / len(cohorts)
    write_scores(output, replace(scores, values=values), after_normalising(origin, members, top))
    return f"{len(scores):,} trials" + f" ({left_out:,} same-speaker cohort scores left out)" * bool(left_out)
