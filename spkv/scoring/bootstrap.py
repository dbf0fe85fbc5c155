"""Confidence intervals by a bootstrap over speakers, who are the independent draws; trials are not."""

from typing import Any

import numpy as np

from spkv.errors import DataError
from spkv.parallel import slices, thread_map
from spkv.protocols import Array
from spkv.scoring.metrics import Costs, equal_error_rate, error_rates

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
    repeats = repeats.astype(float)
    pair, cells = np.divmod(alike, 2 * size)  # trials of one pair on one step are counted together

    def cell_counts(rngs: list[np.random.Generator]) -> Array:
        """(rounds, 2, steps): nontargets and targets."""
        draws = np.array([np.bincount(rng.integers(count, size=count), minlength=count) for rng in rngs], float)
        weights = draws.take(first, axis=1) * np.where(first == second, 1, draws.take(second, axis=1))
        return np.array([np.bincount(cells, own.take(pair) * repeats, 2 * size) for own in weights]).reshape(
            -1, 2, size
        )

    def figures(part: slice) -> Array:
        rngs = [np.random.default_rng([seed, number]) for number in range(part.start, part.stop)]
        counts = cell_counts(rngs)
        for _ in range(1000):
            if not len(lacking := np.flatnonzero(~counts.sum(axis=2).all(axis=1))):
                rates = error_rates(counts[:, 1], counts[:, 0])
                return np.column_stack([equal_error_rate(*rates), costs.dcf(*rates).min(axis=1)])
            counts[lacking] = cell_counts([rngs[i] for i in lacking])
        raise DataError("too few speakers for a bootstrap")

    return np.concatenate(list(thread_map(figures, slices(rounds, max(1, 2**16 // max(size, len(pairs)))))))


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
