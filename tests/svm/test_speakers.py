import numpy as np
import pytest

from spkv.errors import DataError
from spkv.svm import speakers
from tests import naive


def scores_for(impostors, targets, tests, **options):
    trainer = speakers.start(impostors, **options)
    return trainer, trainer.scorer.score(trainer.enroll(targets), tests, np.ones((len(tests), len(targets)), bool))


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "cauchy", "laplace"])
@pytest.mark.parametrize("cost", [1000, 0.5])
def test_scores_are_libsvms_own(kernel, cost, rng):
    impostors, tests, *targets = (rng.normal(0.5, 1, (n, 30)).astype(np.float32) for n in (40, 6, 1, 3, 1))
    trainer, scores = scores_for(impostors, targets, tests, kernel=kernel, cost=cost)
    for own, column in zip(targets, scores.T):
        points = np.vstack([impostors, own, tests])
        expected = naive.speaker_svm(naive.kernel(trainer.kernel, points, points), 40, len(own), cost)
        np.testing.assert_allclose(column, expected, atol=1e-3)


@pytest.mark.parametrize(("scale", "offset"), [(1e-5, 0), (1e5, 0), (1, 300)])
def test_the_margin_is_hard_at_any_scale(scale, offset, rng):
    points = (rng.normal(size=(31, 50)) * scale + offset).astype(np.float32)
    scores = scores_for(points[:30], [points[30:]], points)[1][:, 0]
    assert scores[30] == pytest.approx(1, abs=1e-3) and scores[:30].max() == pytest.approx(-1, abs=1e-3)


def test_identical_impostors_are_refused():
    with pytest.raises(DataError, match="all alike"):
        scores_for(np.ones((5, 3), np.float32), [np.zeros((1, 3), np.float32)], np.ones((1, 3)))
