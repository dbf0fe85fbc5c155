from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize

from spkv.scoring import fusion
from spkv.scoring.metrics import Costs, Roc
from tests.helpers import refusal, scores_of, spkv, write


def write_matrix(name, rows, columns, values):
    write(name, "".join(f"{rows}{i} {columns}{j} {value}\n" for (i, j), value in np.ndenumerate(values)))


@pytest.mark.parametrize("top", [None, 4])
def test_t_z_and_s_norm(top, rng):
    raw, by_cohort, on_cohort = rng.normal(size=(3, 5)), rng.normal(2, 3, (9, 5)), rng.normal(1, 2, (3, 8))
    write_matrix("raw", "m", "t", raw)
    write_matrix("t", "c", "t", by_cohort)
    write_matrix("z", "m", "c", on_cohort)
    t_best, z_best = -np.sort(-by_cohort, axis=0)[:top], -np.sort(-on_cohort, axis=1)[:, :top]
    t = (raw - t_best.mean(axis=0)) / t_best.std(axis=0)
    z = (raw - z_best.mean(axis=1, keepdims=True)) / z_best.std(axis=1, keepdims=True)
    for stage, expected in (
        ("tnorm --cohort t", t),
        ("znorm --cohort z", z),
        ("snorm --z-cohort z --t-cohort t", (t + z) / 2),
    ):
        spkv(stage, f"--top {top}" if top else "", "raw out")
        np.testing.assert_allclose(list(scores_of("out").values()), expected.ravel(), rtol=1e-7)


def test_a_cohort_that_cannot_normalise():
    write("raw", "m t 1\nm u 2\n")
    assert "not in the test column of c: u" in refusal("tnorm --cohort", write("c", "a t 1\nb t 2\n"), "raw out")
    assert "u needs at least two different" in refusal("tnorm --cohort", write("c", "a t 1\nb t 2\na u 1\n"), "raw out")


def test_logistic_regression_finds_the_minimum(rng):
    inputs, weights = rng.normal(5, [1, 30], (300, 2)), rng.random(300)
    labels = (inputs[:, 0] + rng.normal(size=300) > 5).astype(float)

    def loss(at):
        logits = inputs @ at[:2] + at[2]
        return weights @ (np.logaddexp(0, logits) - labels * logits)

    np.testing.assert_allclose(
        fusion.logistic_regression(inputs, labels, weights), minimize(loss, np.zeros(3)).x, atol=1e-3
    )


@pytest.mark.parametrize("costs", [Costs(), Costs(1, 1, 0.5)])
def test_calibration_recovers_true_likelihood_ratios(costs, rng):
    labels = rng.random(200_000) < 0.2
    llrs = rng.normal(np.where(labels, 2, -2), 2)  # a Gaussian LLR has variance twice its mean
    model = fusion.train_fusion((llrs[:, None] - 7) / 3, labels, costs, "logistic")
    assert (model.weights[0], model.bias) == pytest.approx((3, 7), rel=0.02)
    assert model.threshold == costs.bayes_threshold


def test_separable_scores_give_bounded_ratios():
    scores = np.r_[np.linspace(1, 2, 20), np.linspace(-2, -1, 200)][:, None]
    llrs = fusion.train_fusion(scores, np.arange(220) < 20, Costs(), "logistic").apply(scores)
    assert llrs[:20].min() > 0 > llrs[20:].max() and np.abs(llrs).max() < 12


def test_the_thesis_fusion_beats_its_parts(rng):
    labels = rng.random(5000) < 0.2
    scores = rng.normal(2 * labels[:, None], 1, (5000, 2)) * [1, 100]
    model = fusion.train_fusion(scores, labels, Costs(), "min-dcf")
    fused = Roc.of(model.apply(scores), labels).actual_dcf(Costs(), model.threshold)
    assert fused < 0.8 * min(Roc.of(column, labels).min_dcf(Costs())[0] for column in scores.T)


def test_cross_fitting_hides_a_speakers_own_labels(rng):
    model, test = rng.integers(10, size=(2, 3000))
    labels, involved = model == test, (model == 3) | (test == 3)
    scores = rng.normal(2 * labels, 1)[:, None]
    honest, flipped = (fusion.cross_fitted(scores, own, model, test, Costs()) for own in (labels, labels ^ involved))
    assert np.array_equal(honest[involved], flipped[involved]) and not np.allclose(honest, flipped)


def test_fuse_aligns_lists_and_decides():
    write("key", "m a target\nm b nontarget\nm c nontarget\n")
    write("one.dev", "m a 2\nm b 3\nm c 0\n")
    write("two.dev", "m c 3\nm b 0\nm a 2\n")
    spkv("train-fusion --method min-dcf --key key one.dev two.dev fusion.h5")
    spkv("fuse --decisions fusion.h5 one.dev two.dev out")
    assert [line.split()[3] for line in Path("out").read_text().splitlines()] == ["accept", "reject", "reject"]
    assert "0.00%" in spkv("eval out key").stdout
    assert "in that order" in refusal("fuse fusion.h5 two.dev one.dev out")
    assert "fuses 2 lists" in refusal("fuse fusion.h5 one.dev out")
    assert "no score for 1" in refusal("fuse fusion.h5 one.dev", write("short", "m a 1\nm b 1\n"), "out")
