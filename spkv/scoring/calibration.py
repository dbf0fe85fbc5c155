"""Log-likelihood ratios that allow for the conditions of each side of a trial.

A score is first standardised by the mean and deviation that strangers have in its conditions; strangers' trials
are plentiful and need no labels. The ratio is then linear in that, with a slope and offset that vary a little.

A side is Rows of: seconds, files, noise (n, 2), bandwidth, cohort (how strangers usually score it) and channel (n, J).
"""

from dataclasses import dataclass, replace

import numpy as np

from spkv.protocols import Array, Rows, select
from spkv.scoring.fusion import logistic_fusion
from spkv.scoring.metrics import Costs

# These three are divided by the square of the number of speakers, as the trials among them grow with it.
RIDGE = 2.0  # on the strangers' terms
PENALTY = 1.5  # on the terms that need true pairs
FEW = 7.0  # the share by which the strangers' deviation is widened
MIXED = 0.35  # deviations of margin without labels, since pairs of unlike sex make the strangers look easier
EXTREME = 6  # deviations; a stranger farther out is more likely a wrong label
FOREIGN = 1.5  # deviations under the usual level at which cohort scores start to lose their say; one more ends it


def _filled(seconds: Array, half: float) -> Array:
    """From 0 to 1, as a model fills with speech. It is bounded, so long recordings cannot run away."""
    return seconds / (seconds + half)


def _losses(side: Rows) -> list[Array]:
    """The shares of the spectrum that are lost in noise, or missing."""
    return [*side["noise"].T, 1 - side["bandwidth"]]


def stranger_terms(model: Rows, test: Rows) -> Array:
    """(trials, K). What two strangers share counts in proportion to how much of each is heard."""
    enrolled, tested, alone = _filled(model["seconds"], 15), _filled(test["seconds"], 15), 1 / model["files"]
    heard = np.sqrt(enrolled * tested)
    terms = [np.ones(len(heard)), enrolled, tested, heard, _filled(model["seconds"], 3), _filled(test["seconds"], 3)]
    terms += [enrolled * tested, alone, alone * heard, np.sqrt(alone), np.sqrt(alone) * enrolled]
    terms += [model["cohort"], model["cohort"] * tested, model["cohort"] * alone]
    terms += [test["cohort"], test["cohort"] * enrolled]
    for ours, theirs in zip(_losses(model), _losses(test)):
        terms += [ours, theirs, ours * theirs, ours * theirs * heard]
    shared = np.vecdot(model["channel"], test["channel"]) / model["channel"].shape[1]
    return np.column_stack([*terms, shared, shared * alone])


def _cohort_level(model: Rows, test: Rows) -> tuple[Array, Array]:
    """The higher of the two sides' cohort scores, and the other terms, from which its usual value follows."""
    none = {"cohort": np.zeros(len(model["cohort"]))}
    return np.maximum(model["cohort"], test["cohort"]), stranger_terms(model | none, test | none)


def spread_terms(model: Rows, test: Rows) -> Array:
    """(trials, L): what makes scores scatter, and voices hard to tell apart."""
    both = _filled(model["seconds"], 15) * _filled(test["seconds"], 15)
    terms = [np.ones(len(both)), 1 / model["files"], both, *map(np.multiply, _losses(model), _losses(test))]
    for side in model, test:
        terms += [_filled(side["seconds"], 3), _filled(side["seconds"], 15), *_losses(side)]
    distance = [np.log1p(np.mean(side["channel"] ** 2, axis=1)) for side in (model, test)]
    return np.column_stack([*terms, *distance, np.minimum(*distance)])


@dataclass(frozen=True, eq=False)
class Calibration:
    mean: Array  # (K,)
    log_deviation: Array  # (L,), as are the next two
    slope: Array
    offset: Array
    level: Array | None = None  # (K,): the usual cohort level
    level_deviation: float = 1.0

    def _expected(self, model: Rows, test: Rows) -> Array:
        """Two voices that are both unlike the cohort's, as women are if it is of men, may be like each other.
        So their low cohort scores give way to usual ones."""
        expected = stranger_terms(model, test) @ self.mean
        if self.level is None:
            return expected
        level, terms = _cohort_level(model, test)
        lack = terms @ self.level - level
        lift = lack * (lack / self.level_deviation - FOREIGN).clip(0, 1)
        lifted = stranger_terms(*(side | {"cohort": side["cohort"] + lift} for side in (model, test)))
        return np.maximum(expected, lifted @ self.mean)

    def standardised(self, scores: Array, model: Rows, test: Rows) -> Array:
        return (scores - self._expected(model, test)) / np.exp(spread_terms(model, test) @ self.log_deviation)

    def apply(self, scores: Array, model: Rows, test: Rows) -> Array:
        """Whatever the conditions, a score that is usual for strangers is no evidence for the same speaker."""
        terms = spread_terms(model, test)
        slopes, offsets = (terms @ self.slope).clip(min=0.01), (terms @ self.offset).clip(max=0)
        return self.standardised(scores, model, test) * slopes + offsets


def _regress(terms: Array, values: Array, weights: Array, ridge: float) -> Array:
    """Weighted least squares, with a ridge on all terms but the first, which is constant."""
    weighted = terms.T * (weights / weights.sum())
    penalties = ridge * np.append(0, terms[:, 1:].var(axis=0) + 1e-3)
    return np.linalg.solve(weighted @ terms + np.diag(penalties), weighted @ values)


@dataclass(frozen=True)
class Examples:
    scores: Array
    model: Rows
    test: Rows
    speakers: Array  # (trials, 2): numbers for the two sides' speakers

    def subset(self, mask: Array) -> "Examples":
        rows = np.flatnonzero(mask)
        return Examples(self.scores[rows], select(self.model, rows), select(self.test, rows), self.speakers[rows])

    def standardised(self, calibration: Calibration) -> Array:
        return calibration.standardised(self.scores, self.model, self.test)


def _fit_strangers(strangers: Examples) -> Calibration:
    """Maximum likelihood for a Gaussian whose mean and log deviation are linear, by Fisher scoring."""
    scores, ridge = strangers.scores, RIDGE / len(np.unique(strangers.speakers)) ** 2
    terms, spread = stranger_terms(strangers.model, strangers.test), spread_terms(strangers.model, strangers.test)
    first = np.eye(spread.shape[1])[0]
    log_deviation = first * np.log(scores.std() + 1e-12)
    for _ in range(6):
        logs = spread @ log_deviation
        mean = _regress(terms, scores, np.exp(-2 * logs), ridge)
        squares = (((scores - terms @ mean) / np.exp(logs)) ** 2).clip(max=EXTREME**2)
        log_deviation = _regress(spread, logs + (squares - 1) / 2, np.ones(len(scores)), 10 * ridge)
    return Calibration(mean, log_deviation, first, 0 * first)


def _bounded(fitted: Calibration, strangers: Examples) -> Calibration:
    """A slope of 1, and the offset that makes the mean likelihood ratio of unseen strangers 1.

    By Markov's inequality at most exp(-t) of them then pass any threshold t, and in practice far fewer do.
    """
    folds = strangers.speakers % 3
    splits = [((folds != fold).all(axis=1), (folds == fold).all(axis=1)) for fold in range(3)]
    unseen = [strangers.subset(b).standardised(_fit_strangers(strangers.subset(a))) for a, b in splits if a.any()]
    samples = strangers.standardised(fitted), np.concatenate([[0.0], *unseen])
    excess = max(np.log(np.exp(own.clip(max=EXTREME)).mean()) for own in samples)
    return replace(fitted, offset=-fitted.slope * (excess + MIXED))


def _logistic(fitted: Calibration, examples: Examples, is_target: Array, repeated: int, costs: Costs) -> Calibration:
    """The slope and offset for scores that `fitted` standardises."""
    standard, terms = examples.standardised(fitted), spread_terms(examples.model, examples.test)[:, 1:]
    centre = terms.mean(axis=0)
    inputs = np.column_stack([standard, standard[:, None] * (terms - centre), terms])
    fusion = logistic_fusion(inputs, is_target, costs, np.append(0, np.full(2 * len(centre), PENALTY / repeated**2)))
    slope, offset = np.split(fusion.weights[1:], 2)
    slope, offset = np.append(fusion.weights[0] - slope @ centre, slope), np.append(fusion.bias, offset)
    return replace(fitted, slope=slope, offset=offset)


def fit_calibration(examples: Examples, costs: Costs) -> Calibration:
    """Logistic regression if at least two speakers have true pairs, and otherwise a bound on false accepts."""
    is_target = examples.speakers[:, 0] == examples.speakers[:, 1]
    strangers, people = examples.subset(~is_target), len(np.unique(examples.speakers))
    fitted, repeated = _fit_strangers(strangers), len(np.unique(examples.speakers[is_target]))
    fitted = _bounded(fitted, strangers) if repeated < 2 else _logistic(fitted, examples, is_target, repeated, costs)
    widening = np.zeros(len(fitted.slope))  # a few people understate how much strangers vary
    widening[0] = np.log1p(FEW / people**2)
    levels, terms = _cohort_level(strangers.model, strangers.test)
    level = _regress(terms, levels, np.ones(len(levels)), RIDGE / people**2)
    deviation = float((levels - terms @ level).std()) + 1e-12
    return replace(fitted, log_deviation=fitted.log_deviation + widening, level=level, level_deviation=deviation)
