from dataclasses import replace

import numpy as np
import pytest

from spkv.scoring.calibration import Examples, fit_calibration
from spkv.scoring.familiarity import fit_region
from spkv.scoring.metrics import Costs, Roc


def side(rng, count):
    return {
        "seconds": np.exp(rng.uniform(0.5, 4, count)),
        "files": rng.choice([1.0, 1.0, 5.0], count),
        "noise": rng.choice([0.1, 0.7], (count, 1)) * np.ones(2),
        "bandwidth": np.ones(count),
        "cohort": np.zeros(count),
        "channel": rng.normal(size=(count, 3)),
    }


def examples(rng, count, true_share):
    """Gaussian scores whose mean, spread and separation follow the conditions; and their exact LLRs."""
    model, test = side(rng, count), side(rng, count)
    heard = np.sqrt(np.prod([own["seconds"] / (own["seconds"] + 15) for own in (model, test)], axis=0))
    is_target, separation, first = rng.random(count) < true_share, 1.5 + 4 * heard, rng.integers(60, size=count)
    standard = rng.normal(size=count) + separation * is_target
    shift = 3 * heard + 6 * model["noise"][:, 0] * test["noise"][:, 0] - 2 / model["files"]
    speakers = np.column_stack([first, np.where(is_target, first, (first + rng.integers(1, 60, count)) % 60)])
    made = Examples(shift + standard * np.exp(heard**2), model, test, speakers)
    return made, is_target, separation * standard - separation**2 / 2


def test_it_finds_the_exact_ratios_in_every_condition(rng):
    fitted = fit_calibration(examples(rng, 30_000, 0.2)[0], Costs())
    new, is_target, exact = examples(rng, 60_000, 0.2)
    llrs = fitted.apply(new.scores, new.model, new.test)
    assert np.abs(llrs - exact)[np.abs(exact) < 4].mean() < 0.35
    for own in new.test["seconds"] < 5, new.test["seconds"] > 30, new.model["files"] > 1, new.test["noise"][:, 0] > 0.5:
        ours, ideal = (Roc.of(values[own], is_target[own]).actual_dcf(Costs(), 2.29) for values in (llrs, exact))
        assert ours < 1.1 * ideal < 0.9 * Roc.of(new.scores[own], is_target[own]).min_dcf(Costs())[0]


def test_without_true_pairs_it_bounds_false_accepts_at_every_threshold(rng):
    fitted = fit_calibration(examples(rng, 10_000, 0)[0], Costs())
    new, is_target, _ = examples(rng, 30_000, 0.2)
    llrs = fitted.apply(new.scores, new.model, new.test)
    assert 0.5 < np.exp(llrs[~is_target]).mean() < 1
    assert np.mean(llrs[~is_target] > 2.29) < 0.003 and np.mean(llrs[is_target] > 2.29) > 0.4


def test_two_strangers_who_are_both_unlike_the_cohort_are_not_taken_for_one(rng):
    def with_cohort(count, true_share, shift):
        """Each side's pull on scores shows in its cohort score, which is `shift` lower for foreign voices."""
        made, is_target, _ = examples(rng, count, true_share)
        pulls = rng.normal(0, 0.5, (2, count))
        model, test = (own | {"cohort": pull - shift} for own, pull in zip((made.model, made.test), pulls))
        return Examples(made.scores + pulls.sum(axis=0), model, test, made.speakers), is_target

    fitted = fit_calibration(with_cohort(20_000, 0.2, 0)[0], Costs())
    for shift, least in (0, 0.6), (3, 0.3):
        new, is_target = with_cohort(20_000, 0.2, shift)
        accepted = fitted.apply(new.scores, new.model, new.test) > 2.29
        assert accepted[~is_target].mean() < 0.04 and accepted[is_target].mean() > least
    unguarded = replace(fitted, level=None).apply(new.scores, new.model, new.test) > 2.29
    assert unguarded[~is_target].mean() > 0.5


def test_a_region_holds_new_speakers_and_little_else(rng):
    mixing = rng.normal(size=(6, 6)) * [3, 3, 2, 1, 1, 0.5]

    def draw(people):
        speaker, seconds = np.arange(people).repeat(10), np.exp(rng.uniform(0, 4, 10 * people))
        values = rng.normal(size=(people, 6))[speaker] + rng.normal(2, 2, (len(speaker), 6)) / np.sqrt(seconds)[:, None]
        return values @ mixing, seconds, speaker

    region, (values, seconds, _) = fit_region(*draw(100)), draw(300)
    distances = np.sum(region.position(values, seconds) ** 2, axis=1)
    assert np.mean(distances > region.limit) < 0.01
    for own in seconds < 3, seconds > 20:
        assert np.median(distances[own]) == pytest.approx(1, abs=0.35)
    assert np.mean(np.sum(region.position(values + 10 * mixing.sum(axis=0), seconds) ** 2, axis=1) > region.limit) > 0.9
