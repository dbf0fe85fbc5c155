import numpy as np
import pytest
from scipy.special import logsumexp

from spkv.gmm.adapt import MapModels
from spkv.gmm.em import Ubm, initial_ubm
from spkv.gmm.model import Gmm
from spkv.gmm.statistics import statistics
from tests import naive
from tests.helpers import draw, random_gmm, speakers_of


def step(ubm, frames):
    return ubm.update(ubm.accumulate([piece] for piece in np.array_split(frames, 3)))


@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.parametrize(("floor", "ceiling"), [(1e-6, 1e6), (0.45, 0.6)])
def test_em_step(rng, offset, floor, ceiling):
    gmm = random_gmm(rng)
    gmm = Gmm(gmm.weights, gmm.means + offset, gmm.variances)
    frames = draw(gmm, 15000, rng, 0.2)
    updated = step(Ubm(gmm.weights, gmm.means, gmm.variances, floor, ceiling, 0), frames)
    gamma, x = naive.posteriors(gmm, frames), frames.astype(float)
    means = gamma.T @ x / gamma.sum(axis=0)[:, None]
    variances = np.array([np.average((x - mean) ** 2, axis=0, weights=own) for mean, own in zip(means, gamma.T)])
    np.testing.assert_allclose(updated.weights, gamma.mean(axis=0), rtol=1e-5)
    np.testing.assert_allclose(updated.means, means, rtol=0, atol=1e-5)
    np.testing.assert_allclose(
        updated.variances, variances.clip(floor * x.var(axis=0), ceiling * x.var(axis=0)), rtol=1e-4
    )
    assert updated.log_likelihood == pytest.approx(logsumexp(naive.log_terms(gmm, frames), axis=1).mean(), abs=1e-5)


def test_statistics_of_far_outliers_and_sharp_components(rng):
    gmm = random_gmm(rng, 6, 60, spread=4)
    frames = np.vstack([draw(gmm, 300, rng), rng.normal(0, 12, (50, 60)).astype(np.float32)])
    stats, gamma = statistics(gmm, [frames], second_order=True), naive.posteriors(gmm, frames)
    np.testing.assert_allclose(stats.counts, gamma.sum(axis=0), rtol=1e-4)
    np.testing.assert_allclose(stats.first, gamma.T @ frames - gamma.sum(axis=0)[:, None] * gmm.means, atol=0.01)
    assert stats.log_likelihood == pytest.approx(logsumexp(naive.log_terms(gmm, frames), axis=1).sum(), rel=1e-5)


def test_training_finds_the_mixture_and_stops(rng):
    truth = random_gmm(rng, 4, 6, spread=6)
    frames = draw(truth, 20000, rng)
    ubm = initial_ubm(frames, 4, 1e-3, 10, 1e-4, seed=0)
    for _ in range(30):
        ubm = step(ubm, frames) if ubm.learns_from else ubm
    assert not ubm.learns_from
    np.testing.assert_allclose(ubm.means[ubm.means[:, 0].argsort()], truth.means[truth.means[:, 0].argsort()], atol=0.1)


def test_a_dead_component_is_revived(rng):
    frames = rng.normal(size=(2000, 2)).astype(np.float32)
    ubm = Ubm(np.array([0.5, 0.5]), np.array([[0, 0], [500.0, 500]]), np.ones((2, 2)), 0.1, 10, 0)
    assert naive.posteriors(step(step(ubm, frames), frames), frames).mean(axis=0).min() > 0.3


def test_map_from_several_recordings(rng):
    ubm = random_gmm(rng)
    recordings = speakers_of(ubm, 3, rng)
    means = MapModels(ubm, 14, 10).enroll([recordings[:1], recordings])["means"]
    np.testing.assert_allclose(means[0], naive.map_means(ubm, recordings[0], 14), atol=1e-5)
    np.testing.assert_allclose(means[1], naive.map_means(ubm, np.vstack(recordings), 14), atol=1e-5)


@pytest.mark.parametrize(("size", "top", "share"), [(40, 10, 1.0), (40, 10, 0.4), (6, 10, 1.0), (40, 1, 1.0)])
def test_top_n_likelihood_ratios(rng, size, top, share):
    ubm = random_gmm(rng, size)
    scorer = MapModels(ubm, 14, top)
    models = scorer.enroll([[frames] for frames in speakers_of(ubm, 5, rng)])
    tests = [draw(ubm, count, rng, 0.1) for count in (1, 300, 4200)]
    wanted = (rng.random((3, 5)) < share) | np.eye(3, 5, dtype=bool)
    expected = [naive.top_llr(ubm, models["means"][m], tests[t], top) for t, m in np.argwhere(wanted)]
    np.testing.assert_allclose(scorer.score(models, tests, wanted)[wanted], expected, atol=2e-5)
