"""Linear fusion of scores. With one system, logistic fusion is calibration."""

from dataclasses import dataclass

import numpy as np

from spkv.errors import depart
from spkv.protocols import Array
from spkv.scoring.metrics import Costs, Roc, require_both


@dataclass(frozen=True, eq=False)
class Fusion:
    weights: Array
    bias: float
    threshold: float  # accept from here up
    costs: Costs
    calibrated: bool  # whether the result is a log-likelihood ratio, and the threshold Bayes's

    def apply(self, scores: Array) -> Array:
        """`scores` is (trials, systems)."""
        return scores @ self.weights + self.bias


def logistic_regression(inputs: Array, labels: Array, weights: Array, penalties: Array | float = 0.0) -> Array:
    """Coefficients, then the intercept, that minimise the weighted cross-entropy with `labels` in [0, 1].

    `penalties` hold each standardised coefficient towards zero.
    """
    mean, deviation = inputs.mean(axis=0), inputs.std(axis=0)
    deviation[deviation == 0] = 1
    design = np.column_stack([(inputs - mean) / deviation, np.ones(len(inputs))])
    weights = weights / weights.sum()
    ridge = np.diag(np.append(np.zeros(len(mean)) + penalties, 0) + 1e-9)  # a little, for inputs that repeat each other

    def loss(at: Array) -> float:
        logits = design @ at
        return float(weights @ (np.logaddexp(0, logits) - labels * logits) + at @ ridge @ at / 2)

    solution = np.zeros(design.shape[1])
    current = loss(solution)
    for _ in range(100):  # Newton's method, halving steps that overshoot
        probabilities = 0.5 + 0.5 * np.tanh(design @ solution / 2)
        gradient = (weights * (probabilities - labels)) @ design + ridge @ solution
        step = np.linalg.solve((design.T * (weights * probabilities * (1 - probabilities))) @ design + ridge, gradient)
        if gradient @ step < 1e-14:
            break
        while (lower := loss(solution - step)) > current:
            step /= 2
        solution, current = solution - step, lower
    slopes = solution[:-1] / deviation
    return np.append(slopes, solution[-1] - slopes @ mean)


def logistic_fusion(scores: Array, is_target: Array, costs: Costs, penalties: Array | float = 0.0) -> Fusion:
    """Each class is weighted as the costs weigh it; the prior log-odds that this brings are then removed.

    Each class also lends one trial's weight to the other, so that scores which separate perfectly
    do not give boundless ratios.
    """
    counts = np.where(is_target, is_target.sum(), (~is_target).sum())
    as_target, as_nontarget = (
        weight * np.where(own, 1, 1 / counts) / (own.sum() + 1)
        for weight, own in zip(costs.weights, (is_target, ~is_target))
    )
    both = as_target + as_nontarget
    solution = logistic_regression(scores, as_target / both, both, penalties)
    return Fusion(solution[:-1], float(solution[-1]) + costs.bayes_threshold, costs.bayes_threshold, costs, True)


def _lowest_dcf(scores: Array, is_target: Array, costs: Costs) -> Fusion:
    """The thesis's fusion: weights on standardised scores, searched for the lowest minDCF.

    The search starts at the best single system and mixes in one system at a time, so it is never worse.
    """
    scale = 1 / np.where(scores.std(axis=0) > 0, scores.std(axis=0), np.inf)

    def outcome(weights: Array) -> tuple[float, float]:
        return Roc.of(scores @ weights, is_target).min_dcf(costs)

    corners = np.diag(scale)
    best = min(corners, key=outcome)
    for _ in range(len(corners) - 1):
        mixes = [best + share * (corner - best) for corner in corners for share in np.arange(50) / 50]
        best = min(mixes, key=lambda weights: outcome(weights)[0])
    return Fusion(best, 0.0, outcome(best)[1], costs, False)


def train_fusion(scores: Array, is_target: Array, costs: Costs, method: str) -> Fusion:
    require_both(is_target)
    return (logistic_fusion if method == "logistic" else _lowest_dcf)(scores, is_target, costs)


def cross_fitted(
    scores: Array, is_target: Array, model_speaker: Array, test_speaker: Array, costs: Costs, folds: int = 5
) -> Array:
    """Each trial's log-likelihood ratio from a fusion that saw no trial of either of its speakers."""
    model_fold, test_fold = model_speaker % folds, test_speaker % folds
    low, high = np.minimum(model_fold, test_fold), np.maximum(model_fold, test_fold)
    fused = np.empty(len(scores))
    for pair in zip(*np.divmod(np.unique(low * folds + high), folds)):
        seen = ~np.isin(model_fold, pair) & ~np.isin(test_fold, pair)
        if not 0 < is_target[seen].sum() < seen.sum():
            depart("too few speakers to cross-fit the fusion, so its scores on these trials are optimistic")
            return logistic_fusion(scores, is_target, costs).apply(scores)
        held = (low == pair[0]) & (high == pair[1])
        fused[held] = logistic_fusion(scores[seen], is_target[seen], costs).apply(scores[held])
    return fused
