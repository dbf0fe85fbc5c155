"""The kernels that have no fixed expansion."""

import numpy as np
import pytest
from scipy.special import log_expit
from scipy.stats import multivariate_normal

from spkv.gmm.adapt import MapModels
from spkv.kernels import frames as frame_svms
from spkv.kernels import pairs, top
from spkv.kernels.product import product_kernel
from spkv.protocols import Speakers
from tests import naive
from tests.helpers import draw, random_gmm, speakers_of


def adapted(ubm, count, rng):
    return (ubm.means + rng.normal(0, 0.3, (count, *ubm.means.shape))).astype(np.float32)


def spherical(gram):
    return gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))


def test_product_kernel_equation(rng):
    ubm = random_gmm(rng, 5, 3)
    means = adapted(ubm, 3, rng)

    def integral(x, y):
        return sum(
            ubm.weights[g] * ubm.weights[h] * multivariate_normal.pdf(x[g], y[h], ubm.variances[g] + ubm.variances[h])
            for g in range(5)
            for h in range(5)
        )

    expected = np.array([[integral(x, y) for y in means] for x in means])
    np.testing.assert_allclose(product_kernel(ubm, 1).matrix(means, means[:2]), spherical(expected)[:, :2], rtol=1e-5)
    raw = product_kernel(ubm, 1, spherical=False).matrix(means, means)
    np.testing.assert_allclose(raw / raw[0, 0], expected / expected[0, 0], rtol=1e-5)


@pytest.mark.parametrize("d", [1, 2])
def test_product_kernel_against_numerical_integration(d, rng):
    ubm = random_gmm(rng, 4, d)
    means = adapted(ubm, 4, rng)
    grid = np.stack(np.meshgrid(*[np.linspace(-12, 12, 200)] * d), axis=-1).reshape(-1, d)
    densities = np.array([np.exp(naive.log_terms(ubm, grid, own)).sum(axis=1) for own in means])
    np.testing.assert_allclose(
        product_kernel(ubm, 1).matrix(means, means), spherical(densities @ densities.T), rtol=1e-5
    )


def test_pruning_the_product_kernel_keeps_it_symmetric_and_close(rng):
    ubm = random_gmm(rng, 40, 10)
    means, pruned = adapted(ubm, 20, rng), product_kernel(ubm, 0.99)
    values = pruned.matrix(means, means)
    assert len(pruned.pairs) < 0.6 * 40 * 40
    np.testing.assert_allclose(values, values.T, atol=1e-6)
    np.testing.assert_allclose(values, product_kernel(ubm, 1).matrix(means, means), atol=0.01)


@pytest.mark.parametrize("parts", [("means",), ("weights", "means", "variances")])
def test_top_kernel(parts, rng):
    ubm = random_gmm(rng)
    impostors, tests = speakers_of(ubm, 15, rng), speakers_of(ubm, 3, rng)
    speakers = [speakers_of(ubm, 1, rng), speakers_of(ubm, 2, rng)]
    trainer = top.start(impostors, ubm, parts=parts, top=8)
    scores = trainer.scorer.score(trainer.enroll(speakers), tests, np.ones((3, 2), bool))
    for own, column in zip(speakers, scores.T):
        means = naive.map_means(ubm, np.vstack(own), 14)
        rows = np.array(
            [[*naive.gradient(ubm, x, parts, means), *-naive.gradient(ubm, x, parts)] for x in impostors + own + tests]
        )
        rows /= np.sqrt((rows[:15] ** 2).mean(axis=0))
        np.testing.assert_allclose(column, naive.speaker_svm(rows @ rows.T, 15, len(own)), atol=1e-3)


@pytest.mark.parametrize("combine", ["mean", "platt"])
def test_mixture_of_frame_svms(combine, rng):
    ubm = random_gmm(rng, 3, 3)
    target, test = speakers_of(ubm, 2, rng, 150)
    trainer = frame_svms.start(speakers_of(ubm, 6, rng), 0, regions=3, region_frames=80, combine=combine)
    scorer, models = trainer.scorer, trainer.enroll([[target]])
    assert len(scorer.impostors) == 3 * 80

    def inside(frames, region):
        return frames[np.linalg.norm(frames[:, None] - scorer.centres, axis=2).argmin(axis=1) == region]

    values = []
    for region in range(3):
        training = np.vstack([scorer.impostors[scorer.members(region)], inside(target, region)])
        points = np.vstack([training, training, inside(test, region)])
        gram = naive.kernel(scorer.kernel, points, points)
        fitted, own = np.split(naive.speaker_svm(gram, 80, len(training) - 80, frame_svms.COST), [len(training)])
        if combine == "platt":
            count = len(training) - 80
            labels = np.repeat([1 / 82, (count + 1) / (count + 2)], [80, count])
            slope, bias = frame_svms.logistic_regression(fitted[:, None], labels, np.ones(len(labels)))
            own = log_expit(slope * own + bias)
        values += list(own)
    assert scorer.score(models, [test], np.ones((1, 1), bool))[0, 0] == pytest.approx(np.mean(values), abs=5e-3)


def test_a_frame_that_changes_region_does_not_redraw_the_other_impostor_frames(rng):
    corners = 20 * np.eye(3, dtype=np.float32)
    impostors = [corners.repeat(30, axis=0) + rng.normal(size=(90, 3)).astype(np.float32) for _ in range(8)]

    def drawn(seed):
        return set(map(tuple, frame_svms.start(impostors, seed, regions=3, region_frames=40).scorer.impostors))

    before = drawn(0)
    impostors[0][0] += corners[1] - corners[0]
    assert len(before - drawn(0)) <= 2 and len(before - drawn(1)) > 60


@pytest.fixture
def labelled(rng):
    ubm, speaker = random_gmm(rng), np.repeat(np.arange(18), 4)
    voices = rng.normal(0, 0.4, (18, 8, 4))
    enroller = MapModels(ubm, 14, 10)
    means = enroller.enroll([[draw(ubm, 400, rng, voices[own])] for own in speaker])["means"]
    return means, Speakers(speaker, np.arange(72) // 2, speaker % 2), enroller


def test_pairs_are_across_sessions_and_within_a_sex(labelled, rng):
    speakers = labelled[1]
    drawn, labels = pairs.draw_pairs(speakers, np.arange(72), 30, rng)
    speaker, session, sex = (column[drawn[:, 0]] == column[drawn[:, 1]] for column in speakers)
    assert (labels == 1).sum() == 30 and (labels == -1).sum() == 300
    assert (speaker == (labels == 1)).all() and not session.any() and sex.all()


def test_pairs_scores_follow_the_equations_and_are_symmetric(labelled):
    means, speakers, enroller = labelled
    model, ubm = pairs.train(means, speakers, enroller, 0), enroller.ubm
    scores = model.score(model.enroll(means[:, None]), means, np.ones((72, 72), bool))
    np.testing.assert_allclose(scores, scores.T, atol=1e-5)

    def phi(first, second):
        return np.sqrt(((first - second) ** 2 / ubm.variances).sum(axis=1))

    first, second = (ubm.means + (own - ubm.means) / (2 * np.linalg.norm(phi(own, ubm.means))) for own in means[[0, 9]])
    values = naive.kernel(model.kernel, phi(first, second)[None], model.supports + model.origin)[0]
    assert scores[0, 9] == pytest.approx(values @ model.coefficients + model.bias, abs=1e-4)
    same = speakers.speaker[:, None] == speakers.speaker
    assert scores[same].mean() > 0 > scores[~same].mean()
