import numpy as np
import pytest
from scipy.linalg import subspace_angles

from spkv.gmm.model import Gmm
from spkv.kernels import fisher, fsns, glds, ivector, supervector
from spkv.kernels.icd import Dictionary, icd
from spkv.kernels.vector import VectorKernel, default_rho
from tests import naive
from tests.helpers import draw, random_gmm, speakers_of

KERNELS = [
    VectorKernel("rbf", 2.0),
    VectorKernel("cauchy", 1.5),
    VectorKernel("laplace", 3.0),
    VectorKernel("poly", degree=5, offset=0.5),
    VectorKernel("poly", degree=6, offset=0.0),
    VectorKernel("poly", degree=7, spherical=True),
]


@pytest.fixture
def ubm(rng):
    return random_gmm(rng, spread=0.6)


@pytest.fixture
def background(ubm, rng):
    return speakers_of(ubm, 12, rng)


@pytest.fixture
def tests(ubm, rng):
    return speakers_of(ubm, 4, rng, 900)


def trained(expansion, recordings):
    while expansion.learns_from:
        expansion = expansion.update(expansion.accumulate([recordings[:5], recordings[5:]]))
    return expansion


def assert_gram(vectors, expected, tolerance=1e-4):
    np.testing.assert_allclose(vectors @ vectors.T, expected, rtol=0, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize("kernel", [*KERNELS, VectorKernel("linear")], ids=repr)
def test_vector_kernels(kernel, rng):
    x, y = rng.normal(size=(9, 5)), rng.normal(size=(7, 5))
    np.testing.assert_allclose(kernel.matrix(x, y), naive.kernel(kernel, x, y), rtol=1e-9)
    np.testing.assert_allclose(kernel.diagonal(x), naive.kernel(kernel, x, x).diagonal())


def test_default_rho(rng):
    x = rng.normal(3, [1, 2, 5], (500, 3))
    assert default_rho(x) == pytest.approx(np.sqrt(3 * x.var(axis=0).mean()))


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_icd_has_the_greedy_pivots(kernel, rng):
    points = rng.normal(size=(5000, 8)).astype(np.float32)
    diagonal = kernel.diagonal(points.astype(float))
    pivots, sums = naive.icd(diagonal, lambda j: naive.kernel(kernel, points, points[[j]])[:, 0], 400)
    assert icd(kernel, points, 400).tolist() == pivots
    residual = (sums[299] + sums[300]) / 2 / diagonal.sum()
    assert icd(kernel, points, 400, residual).tolist() == pivots[:301]


def test_icd_stops_at_the_rank(rng):
    points = rng.normal(size=(2000, 3))
    assert len(icd(VectorKernel("poly", degree=3), points, 100)) == 20
    assert len(icd(VectorKernel("rbf"), np.tile(points[:7], (300, 1)), 100)) == 7


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
@pytest.mark.parametrize("normaliser", ["diagonal", "centred", "sequences", "none", "full"])
def test_glds(degree, normaliser, background, tests):
    terms = naive.monomials(np.vstack(background), degree)
    means = np.array([naive.monomials(frames, degree).mean(axis=0) for frames in tests])
    moments = {
        "diagonal": np.diag((terms**2).mean(axis=0)),
        "centred": np.diag(terms.var(axis=0)),
        "sequences": np.diag(np.mean([naive.monomials(own, degree).mean(axis=0) ** 2 for own in background], axis=0)),
        "none": np.eye(terms.shape[1]),
        "full": terms.T @ terms / len(terms),
    }[normaliser]
    means -= terms.mean(axis=0) * (normaliser == "centred")
    vectors = trained(glds.start(4, degree, normaliser), background).apply(tests)
    assert_gram(vectors, means @ np.linalg.pinv(moments) @ means.T)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@pytest.mark.parametrize(("centred", "epsilon"), [(False, 0), (True, 0), (False, 0.01), (True, 0.01)])
def test_fsns_and_fsms(kernel, centred, epsilon, background, tests):
    frames = np.vstack(background)
    entries = frames[icd(kernel, frames, 40)]
    psi = naive.kernel(kernel, frames, entries)
    origin = psi.mean(axis=0) * centred
    moments = (psi - origin).T @ (psi - origin) / len(psi) + epsilon * naive.kernel(kernel, entries, entries)
    means = np.array([naive.kernel(kernel, own, entries).mean(axis=0) - origin for own in tests])
    vectors = trained(fsns.start(Dictionary(entries, kernel), epsilon, centred), background).apply(tests)
    assert_gram(vectors, means @ np.linalg.solve(moments, means.T))


@pytest.mark.parametrize("repeats", [1, 2])
def test_cubic_fsns_with_a_full_rank_dictionary_is_glds(repeats, background, tests):
    kernel, frames = VectorKernel("poly", degree=3), np.vstack(background)
    entries = np.tile(frames[icd(kernel, frames, 1000)], (repeats, 1))  # repeats make the moments singular
    assert len(entries) == 35 * repeats
    expected = trained(glds.start(4, 3, "full"), background).apply(tests)
    assert_gram(trained(fsns.start(Dictionary(entries, kernel)), background).apply(tests), expected @ expected.T)


@pytest.mark.parametrize("dmap", [False, True])
def test_supervector_distance(dmap, ubm, tests):
    def distance(first, second):
        return np.sqrt((ubm.weights[:, None] * (first - second) ** 2 / ubm.variances).sum())

    means = [naive.map_means(ubm, frames, 14) for frames in tests]
    if dmap:
        means = [ubm.means + (own - ubm.means) / distance(own, ubm.means) for own in means]
    vectors = supervector.start(ubm, 14, dmap).apply(tests)
    assert np.linalg.norm(vectors[0] - vectors[1]) == pytest.approx(distance(means[0], means[1]), rel=1e-4)
    assert np.linalg.norm(vectors[2]) == pytest.approx(distance(means[2], ubm.means), rel=1e-4)


@pytest.mark.parametrize("parts", [("weights",), ("means",), ("variances",), ("weights", "means", "variances")])
def test_fisher(parts, ubm, background, tests):
    rms = np.sqrt(np.mean([naive.gradient(ubm, frames, parts) ** 2 for frames in background], axis=0))
    expected = np.array([naive.gradient(ubm, frames, parts) / rms for frames in tests])
    assert_gram(trained(fisher.start(ubm, parts), background).apply(tests), expected @ expected.T)


def test_ivector_is_the_posterior_mean(ubm, tests, rng):
    loadings = rng.normal(0, 0.2, (8, 4, 40)).astype(np.float32)
    model = ivector.Ivector(ubm, loadings, 1)
    matrix, squares = (loadings * np.sqrt(ubm.variances)[:, :, None]).reshape(32, 40), 0
    for frames, vector in zip(tests, model.apply(tests)):
        gamma = naive.posteriors(ubm, frames)
        counts = gamma.sum(axis=0)[:, None]
        covariance = np.linalg.inv(np.eye(40) + matrix.T @ np.diag((counts / ubm.variances).ravel()) @ matrix)
        mean = covariance @ matrix.T @ ((gamma.T @ frames - counts * ubm.means) / ubm.variances).ravel()
        np.testing.assert_allclose(vector, mean, atol=2e-4)
        squares += covariance + np.outer(mean, mean)
    np.testing.assert_allclose(model.accumulate([tests])["prior"], squares[np.tril_indices(40)], atol=1e-3)


def test_ivector_training_recovers_planted_loadings(rng):
    ubm = random_gmm(rng, 6, 5, spread=8)
    ubm = Gmm(ubm.weights, ubm.means, np.ones((6, 5)))
    planted = rng.normal(0, 0.3, (6, 5, 3))
    recordings = [draw(ubm, 300, rng, planted @ rng.normal(size=3)) for _ in range(800)]
    found = trained(ivector.start(ubm, len(recordings), 0, 3, 8), recordings).loadings.reshape(30, 3)
    planted = planted.reshape(30, 3)
    assert subspace_angles(found, planted).max() < 0.05
    assert np.linalg.norm(found @ found.T - planted @ planted.T) < 0.12 * np.linalg.norm(planted @ planted.T)
