import numpy as np
import pytest
from scipy.linalg import eigh, subspace_angles
from scipy.stats import multivariate_normal

from spkv.backends import plda, transforms
from spkv.backends.cosine import Cosine
from spkv.protocols import Speakers


def planted(rng, speakers, size):
    between, within = (np.cov(rng.normal(size=(size, 2 * size))) for _ in range(2))
    speaker = np.repeat(np.arange(speakers), rng.integers(1, 6, speakers))
    voices = rng.multivariate_normal(np.full(size, 3), between, speakers)
    vectors = voices[speaker] + rng.multivariate_normal(np.zeros(size), within, len(speaker))
    return vectors.astype(np.float32), Speakers(speaker, speaker, speaker), between, within


def deviations(vectors, speaker):
    return np.array([x - vectors[speaker == own].mean(axis=0, dtype=float) for x, own in zip(vectors, speaker)])


def covariances(model):
    back = np.linalg.inv(model.basis)
    return back.T @ np.diag(model.between) @ back, back.T @ back


def test_plda_recovers_planted_covariances(rng):
    vectors, speakers, between, within = planted(rng, 8000, 4)
    model = plda.train(vectors, speakers, iterations=30)
    np.testing.assert_allclose(covariances(model), [between, within], atol=0.07)
    np.testing.assert_allclose(model.mean, 3, atol=0.05)


@pytest.mark.parametrize("count", [1, 3])
def test_plda_scores_are_the_ratio_of_gaussians(count, rng):
    vectors, speakers, _, _ = planted(rng, 100, 4)
    model = plda.train(vectors, speakers)
    between, within = covariances(model)

    def log_density(rows):
        joint = np.kron(np.ones((len(rows), len(rows))), between) + np.kron(np.eye(len(rows)), within)
        return multivariate_normal.logpdf((rows - model.mean).ravel(), cov=joint)

    own, tests = vectors[:count], vectors[-5:]
    expected = [log_density(np.vstack([own, x])) - log_density(own) - log_density(x[None]) for x in tests]
    np.testing.assert_allclose(
        model.score(model.enroll([own]), tests, np.ones((5, 1), bool))[:, 0], expected, atol=1e-8
    )


@pytest.mark.parametrize(("speakers", "size"), [(10, 60), (100, 12)])
def test_nap_removes_the_largest_within_speaker_directions(speakers, size, rng):
    vectors, labels, _, _ = planted(rng, speakers, size)
    axes = np.linalg.svd(deviations(vectors, labels.speaker))[2][:4]
    np.testing.assert_allclose(
        transforms.train_nap(vectors, labels, 4).apply(vectors), vectors - vectors @ axes.T @ axes, atol=2e-3
    )


def test_wccn_and_lda(rng, monkeypatch):
    monkeypatch.setattr(transforms, "SHRINKAGE", 0)
    vectors, labels, _, _ = planted(rng, 200, 6)
    within = deviations(vectors, labels.speaker)
    whitened = deviations(transforms.train_wccn(vectors, labels).apply(vectors), labels.speaker)
    np.testing.assert_allclose(whitened.T @ whitened / (len(vectors) - 200), np.eye(6), atol=1e-4)
    between = vectors - within - vectors.mean(axis=0)
    best = eigh(between.T @ between, within.T @ within)[1][:, -2:]
    assert subspace_angles(transforms.train_lda(vectors, labels, 2).matrix, best).max() < 1e-3


def test_length_normalisation_and_cosine(rng):
    vectors = rng.normal(2, 1, (20, 5)).astype(np.float32)
    centred = vectors - vectors.mean(axis=0)
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    np.testing.assert_allclose(transforms.train_length(vectors).apply(vectors), unit, atol=1e-6)
    np.testing.assert_allclose(
        Cosine().score(Cosine().enroll(centred[:, None]), centred, np.ones((20, 20), bool)), unit @ unit.T, atol=1e-6
    )
