"""How far a recording lies from those that a system was calibrated on."""

from dataclasses import dataclass, replace

import numpy as np

from spkv.protocols import Array

FOLDS = 5
FAMILIAR = 0.99  # the share of other speakers' recordings that sets the limit,
MARGIN = 1.5  # which lies this many times as far out
SHRINKAGE = 0.05  # the least, of the correlations towards zero


def _with_one(values: Array) -> Array:
    return np.column_stack([np.ones(len(values)), values])


@dataclass(frozen=True, eq=False)
class Region:
    """A Gaussian over measurements, which are biased and more scattered when there is little speech."""

    centre: Array  # (2, D): the mean is [1, seconds^-1/2] @ centre
    spread: Array  # (D,)
    whitening: Array  # (D, D)
    usual: Array  # (2,): the logarithm of a new speaker's usual squared distance is [1, log seconds] @ usual
    limit: float  # the greatest familiar one, as a multiple of that

    def whitened(self, values: Array, seconds: Array) -> Array:
        return (values - _with_one(seconds**-0.5) @ self.centre) / self.spread @ self.whitening

    def position(self, values: Array, seconds: Array) -> Array:
        """Rows whose squared length is the squared Mahalanobis distance, as a multiple of the usual one."""
        usual = np.exp(_with_one(np.log(seconds)) @ self.usual) * values.shape[1]
        return self.whitened(values, seconds) / np.sqrt(usual)[:, None]

    def surprise(self, position: Array, seconds: Array) -> Array:
        """Minus twice the log density, per dimension and less a constant. A broad region pays for its breadth."""
        volume = np.log(self.spread).mean() - np.linalg.slogdet(self.whitening)[1] / len(self.spread)
        return np.vecdot(position, position) + _with_one(np.log(seconds)) @ self.usual + 2 * volume


def _trend(inputs: Array, values: Array) -> Array:
    """The intercept and slope of least squares; the slope fades if the inputs hardly vary."""
    centred = inputs - inputs.mean()
    slope = centred @ values / (centred @ centred + 1e-3 * len(inputs))
    return np.array([values.mean(axis=0) - slope * inputs.mean(), slope])


def _gaussian(values: Array, seconds: Array) -> Region:
    count, size = values.shape
    centre = _trend(seconds**-0.5, values)
    residuals = values - _with_one(seconds**-0.5) @ centre
    spread = residuals.std(axis=0) + 1e-3 * residuals.std() + 1e-9
    shrinkage = max(SHRINKAGE, size / (size + count))
    scaled = residuals / spread
    variances, axes = np.linalg.eigh((1 - shrinkage) * scaled.T @ scaled / count + shrinkage * np.eye(size))
    return Region(centre, spread, (axes / np.sqrt(variances)) @ axes.T, np.zeros(2), 1.0)


def fit_region(values: Array, seconds: Array, speaker: Array) -> Region:
    """The limit comes from each recording's distance to a Gaussian that never saw its speaker."""
    fold, logs = np.unique(speaker, return_inverse=True)[1] % FOLDS, np.empty(len(values))
    for held in (fold == number for number in np.unique(fold)):
        positions = _gaussian(values[~held], seconds[~held]).position(values[held], seconds[held])
        logs[held] = np.log(np.vecdot(positions, positions) + 1e-9)
    usual = _trend(np.log(seconds), logs)
    limit = MARGIN * np.exp(np.quantile(logs - _with_one(np.log(seconds)) @ usual, FAMILIAR))
    return replace(_gaussian(values, seconds), usual=usual, limit=float(limit))
