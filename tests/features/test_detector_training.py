import numpy as np

from spkv.features import detector
from tests.helpers import voice
from tools.detector.scenes import OTHER, SPEECH, STEPS, Stock, scene


def test_scenes_are_seeded_and_labelled(rng):
    notes = [("note", np.sin(np.arange(9000) / 3).astype(np.float32), 8000)]
    stock = Stock([[voice(12)]], notes, notes, [rng.normal(size=9000).astype(np.float32)])
    cues, labels, lengths = map(np.array, zip(*(scene(stock, np.random.default_rng(seed)) for seed in range(8))))
    assert cues.shape == (8, 2 * STEPS, detector.CUES) and np.isfinite(cues).all()
    assert {OTHER, SPEECH} <= set(labels.ravel()) and not labels[np.arange(STEPS) >= lengths[:, None]].any()
    assert np.array_equal(scene(stock, np.random.default_rng(0))[0], cues[0])
