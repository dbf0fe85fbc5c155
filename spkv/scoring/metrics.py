"""Detection metrics. A trial is accepted when its score is at least the threshold."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from spkv.errors import DataError
from spkv.protocols import Array


@dataclass(frozen=True)
class Costs:
    miss: float = 10.0
    false_alarm: float = 1.0
    prior: float = 0.01

    @property
    def weights(self) -> tuple[float, float]:
        """Of the miss rate and the false-alarm rate."""
        return self.miss * self.prior, self.false_alarm * (1 - self.prior)

    @property
    def trivial(self) -> float:
        """The DCF of always giving the same answer, by which a DCF is normalised."""
        return min(self.weights)

    @property
    def bayes_threshold(self) -> float:
        return float(np.log(self.weights[1] / self.weights[0]))

    def dcf(self, miss_rate: Array, false_alarm_rate: Array) -> Array:
        return self.weights[0] * miss_rate + self.weights[1] * false_alarm_rate


def error_rates(targets: Array, nontargets: Array) -> tuple[Array, Array]:
    """Miss and false-alarm rates (..., k + 1), from the number of each kind of trial (..., k) at ascending scores."""
    miss, rejected = np.zeros((2, *targets.shape[:-1], targets.shape[-1] + 1))
    np.cumsum(targets, axis=-1, out=miss[..., 1:])
    np.cumsum(nontargets, axis=-1, out=rejected[..., 1:])
    return miss / miss[..., -1:], 1 - rejected / rejected[..., -1:]


def equal_error_rate(miss: Array, false_alarm: Array) -> Array:
    """Where the two rates cross along the last axis, interpolated linearly between neighbouring thresholds."""
    pair = np.argmax(miss >= false_alarm, axis=-1, keepdims=True) + np.array([-1, 0])
    miss, false_alarm = (np.take_along_axis(rates, pair, axis=-1).T for rates in (miss, false_alarm))
    before, after = miss - false_alarm
    return miss[1] - (miss[1] - miss[0]) * after / (after - before)


@dataclass(frozen=True, eq=False)
class Roc:
    """Error rates with the threshold at each distinct score, and then above them all."""

    scores: Array  # (k,), ascending
    miss: Array  # (k + 1,), from 0 to 1
    false_alarm: Array  # (k + 1,), from 1 to 0

    @classmethod
    def of(cls, scores: Array, is_target: Array) -> Self:
        distinct, counts = np.unique(scores, return_counts=True)
        targets = np.bincount(np.searchsorted(distinct, np.sort(scores[is_target])), minlength=len(distinct))
        return cls(distinct, *error_rates(targets, counts - targets))

    def eer(self) -> float:
        return float(equal_error_rate(self.miss, self.false_alarm))

    def min_dcf(self, costs: Costs) -> tuple[float, float]:
        """The lowest raw DCF, and a threshold that gives it: midway between two scores, or beyond them."""
        values = costs.dcf(self.miss, self.false_alarm)
        best = int(values.argmin())
        if best == len(self.scores):
            return float(values[best]), float(self.scores[-1] + max(1, abs(self.scores[-1])))
        below, above = self.scores[max(best - 1, 0)], self.scores[best]
        middle = below / 2 + above / 2
        return float(values[best]), float(middle if middle > below else above)

    def rates(self, threshold: float) -> tuple[Array, Array]:
        point = np.searchsorted(self.scores, threshold)
        return self.miss[point], self.false_alarm[point]

    def actual_dcf(self, costs: Costs, threshold: float) -> float:
        return float(costs.dcf(*self.rates(threshold)))

    def cllr(self) -> float:
        """In bits, reading the scores as natural log-likelihood ratios."""
        surprise = np.log1p(np.exp(-np.abs(self.scores)))
        targets = np.diff(self.miss) @ (surprise + (-self.scores).clip(0))
        nontargets = -np.diff(self.false_alarm) @ (surprise + self.scores.clip(0))
        return float((targets + nontargets) / (2 * np.log(2)))

    def min_cllr(self) -> float:
        """Cllr after the best monotonic calibration, whose pools are the sides of the ROC's convex hull."""
        miss, accepted = self.miss, self.false_alarm
        while True:
            targets, nontargets = np.diff(miss), -np.diff(accepted)
            if (empty := (targets == 0) & (nontargets == 0)).any():
                corners = np.concatenate([[True], ~empty])
            else:
                rising = targets[1:] * nontargets[:-1] > targets[:-1] * nontargets[1:]
                corners = np.concatenate([[True], rising, [True]])
            if corners.all():
                break
            miss, accepted = miss[corners], accepted[corners]
        both = targets + nontargets
        return float(sum(p[p > 0] @ np.log2(both[p > 0] / p[p > 0]) for p in (targets, nontargets)) / 2)


def require_both(is_target: Array) -> int:
    """The number of targets."""
    if not 0 < (targets := int(is_target.sum())) < len(is_target):
        raise DataError(
            f"there are {targets:,} target and {len(is_target) - targets:,} nontarget trials; both are needed"
        )
    return targets


def evaluate(scores: Array, is_target: Array, costs: Sequence[Costs], threshold: float | None = None) -> dict[str, Any]:
    """All the figures by name. Those of the first operating point stand at the top level too.

    The actual DCF is at `threshold` for the first point; the `bayes` figures read scores as log-likelihood ratios.
    """
    targets = require_both(is_target)
    roc = Roc.of(scores, is_target)
    points = []
    for cost in costs:
        lowest, best = roc.min_dcf(cost)
        points.append(
            {
                "costs": asdict(cost),
                "min_dcf": lowest,
                "min_dcf_normalised": lowest / cost.trivial,
                "min_dcf_threshold": best,
                "bayes_threshold": cost.bayes_threshold,
                "bayes_dcf": roc.actual_dcf(cost, cost.bayes_threshold),
            }
        )
    figures = {"targets": targets, "nontargets": len(scores) - targets, "eer": roc.eer(), **points[0]}
    if threshold is not None:
        actual = roc.actual_dcf(costs[0], threshold)
        figures |= {"threshold": threshold, "act_dcf": actual, "act_dcf_normalised": actual / costs[0].trivial}
    return figures | {"cllr": roc.cllr(), "min_cllr": roc.min_cllr(), "operating_points": points}


def evaluate_groups(
    scores: Array, is_target: Array, groups: Array, costs: Sequence[Costs], threshold: float | None
) -> dict[str, dict[str, Any]]:
    """`evaluate` for each named group of trials; only the counts for one that lacks a kind of trial."""
    figures = {}
    for name in filter(None, np.unique(groups).tolist()):
        own, labels = scores[groups == name], is_target[groups == name]
        figures[name] = {"targets": int(labels.sum()), "nontargets": int((~labels).sum())}
        if all(figures[name].values()):
            figures[name] = evaluate(own, labels, costs, threshold)
    return figures
