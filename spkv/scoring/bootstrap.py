"""Confidence intervals by a bootstrap over speakers, who are the independent draws; trials are not."""

from typing import Any

import numpy as np

from spkv.errors import DataError
from spkv.parallel import slices, thread_map
from spkv.protocols import Array
from spkv.scoring.metrics import Costs, Roc

FIGURES = ("eer", "min_dcf")


def _steps(scores: Array, is_target: Array) -> tuple[Array, int]:
    """Each trial's step of the ROC. Nontargets between two target scores share one, which changes no figure."""
    levels = np.unique(scores[is_target])
    return np.searchsorted(levels, scores) + np.searchsorted(levels, scores, side="right"), 2 * len(levels) + 1


def resampled_figures(
    scores: Array, is_target: Array, model_speaker: Array, test_speaker: Array, costs: Costs, rounds: int, seed: int
) -> Array:
    """EER and minDCF, (rounds, 2). Equal speakers and seed give equal draws, so two systems can be paired.

    A trial counts once for each draw of its speaker, or for each pair of draws of its two speakers.
    """
    count = int(max(model_speaker.max(), test_speaker.max())) + 1
    steps, size = _steps(scores, is_target)
    pairs, pair_of_trial = np.unique(model_speaker.astype(np.int64) * count + test_speaker, return_inverse=True)
    first, second = np.divmod(pairs, count)
    alike, repeats = np.unique(pair_of_trial * 2 * size + steps + size * is_target, return_counts=True)
    pair, cells = np.divmod(alike, 2 * size)  # trials of one pair on one step are counted together

    def figures(number: int) -> tuple[float, float]:
        rng = np.random.default_rng([seed, number])
        for _ in range(1000):
            draws = np.bincount(rng.integers(count, size=count), minlength=count).astype(float)
            weights = draws[first] * np.where(first == second, 1, draws[second])
            nontargets, targets = np.bincount(cells, weights[pair] * repeats, 2 * size).reshape(2, size)
            if targets.any() and nontargets.any():
                roc = Roc.from_counts(np.arange(size), targets, nontargets)
                return roc.eer(), roc.min_dcf(costs)[0]
        raise DataError("too few speakers for a bootstrap")

    def some(part: slice) -> list[tuple[float, float]]:
        return [figures(number) for number in range(part.start, part.stop)]

    step = 50 if len(cells) > 100_000 else rounds  # on short lists, threads only wait for the GIL
    return np.array([row for rows in thread_map(some, slices(rounds, step)) for row in rows])


def intervals(resampled: Array) -> dict[str, list[float]]:
    """The central 95% of each figure."""
    return dict(zip(FIGURES, np.quantile(resampled, [0.025, 0.975], axis=0).T.tolist()))


def comparison(ours: dict[str, Any], theirs: dict[str, Any], differences: Array) -> dict[str, dict[str, Any]]:
    """For each figure: ours minus theirs, its interval, and the share of resamplings in which ours is lower."""
    spans, wins = intervals(differences), (differences < 0).mean(axis=0)
    return {
        name: {"difference": ours[name] - theirs[name], "interval": spans[name], "lower_share": float(share)}
        for name, share in zip(FIGURES, wins)
    }
