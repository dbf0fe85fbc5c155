import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from spkv.errors import DataError
from spkv.features import detector, traits
from spkv.features.cepstra import cepstra
from spkv.features.frontend import FrontEnd
from spkv.features.presets import PRESETS
from spkv.features.silence import loud_frames
from spkv.features.speech import find_speech
from spkv.io.audio import decode
from spkv.io.sources import read_data
from tests import conditions as c
from tests import naive
from tests.helpers import voice

SOUNDS = {
    "ringing": lambda rng: c.ringing(4),
    "busy": lambda rng: c.busy(4),
    "keypad": lambda rng: c.keypad(4, rng),
    "hum": lambda rng: c.hum(4),
    "hiss": lambda rng: c.hiss(4, rng),
    "knocks": lambda rng: c.knocks(4, rng),
    "music": lambda rng: c.music(4, rng),
}


def masks(samples):
    """The frames that the three Gaussians alone keep, and those that are kept."""
    samples = samples.astype(np.float32)
    energy = cepstra(samples, 160, 80, 0.97, 1, FrontEnd().bank(), 1)[:, -1]
    return loud_frames(energy), find_speech(samples, 8000).frames(energy, 160, 80)


def real(folder, step=1):
    return [decode(recording.source, 8000).cut(recording) for recording in read_data(folder)[::step]]


@pytest.mark.parametrize(("rate", "seconds"), [(8000, 40), (8000, 0.1), (16000, 3), (44100, 3)])
def test_the_detector_matches_its_equations(rate, seconds, rng):
    samples = soxr.resample(np.append(voice(seconds), 0.05 * c.music(2, rng)).astype(np.float32), 8000, rate)
    expected = naive.speech_odds(samples.astype(float), rate, detector.weights())
    np.testing.assert_allclose(detector.speech_odds(samples, rate), expected, atol=5e-3)


@pytest.mark.parametrize("name", SOUNDS)
def test_a_sound_alone_has_no_speech(name, rng):
    for preset in "lfcc", "wide-mfcc":
        with pytest.raises(DataError, match="too little speech"):
            FrontEnd(**PRESETS[preset]).extract(0.1 * SOUNDS[name](rng).astype(np.float32))


@pytest.mark.parametrize("name", SOUNDS)
def test_a_sound_around_speech_is_left_out(name, rng):
    speech = voice(8)
    sound = c.under(speech, SOUNDS[name](rng))
    kept, start, stop = masks(np.concatenate([sound, speech, sound]))[1], 400, 400 + len(speech) // 80
    assert kept[:start].sum() + kept[stop:].sum() <= 2
    assert kept[start:stop].sum() == pytest.approx(masks(speech)[0].sum(), rel=0.1)


def test_long_pauses_and_faint_hiss_are_left_out(rng):
    speech = voice(8)
    for tail in c.pauses(speech, 60, rng), 1e-3 * c.hiss(30, rng), np.zeros(80_000):
        assert masks(np.append(speech, tail))[1].sum() == pytest.approx(masks(speech)[0].sum(), rel=0.1)


@pytest.mark.parametrize("rate", [7000, 16000, 44100])
def test_rate_and_level_make_no_difference(rate, rng):
    samples = np.append(voice(6), 0.05 * c.music(4, rng)).astype(np.float32)
    ours, theirs = (
        find_speech(samples, 8000).present,
        find_speech(soxr.resample(samples, 8000, rate) / 300, rate).present,
    )
    assert 0.5 < ours.mean() < 0.62 and np.mean(ours[:150] == theirs[:150]) > 0.95


@given(length=st.integers(1, 20_000), scale=st.sampled_from([0, 1e-20, 1, 1e9]), gap=st.integers(0, 8000))
def test_any_samples_give_finite_frames_and_traits_or_a_refusal(length, scale, gap):
    samples = np.append(voice(3)[:length], np.zeros(gap, np.float32)) * np.float32(scale)
    speech = find_speech(samples, 8000)
    try:
        frames = FrontEnd().extract(samples, speech)
    except DataError:
        return
    measured = traits.measure(samples, 8000, speech)
    assert np.isfinite(frames).all() and np.isfinite(measured).all() and len(measured) == sum(traits.GROUPS.values())


def test_traits_follow_noise_and_bandwidth_and_ignore_level_and_ringing(rng):
    def measured(samples):
        samples = samples.astype(np.float32)
        return traits.measure(samples, 8000, find_speech(samples, 8000))[None]

    speech = voice(20)
    plain, noisy = measured(speech), measured(c.behind(speech, c.hiss(20, rng), 12))
    assert traits.noise(noisy)[0, 1] > traits.noise(plain)[0, 1] + 0.1
    assert traits.bandwidth(measured(c.telephone_band(speech))) < traits.bandwidth(plain) - 0.05
    np.testing.assert_allclose(measured(speech / 64), plain, atol=1e-3)
    assert np.abs(measured(np.append(c.under(speech, c.ringing(2.048)), speech)) - plain).mean() < 0.05


@pytest.mark.parametrize(("corpus", "least"), [("libritel/dev", 0.98), ("libriwide/dev", 0.98), ("learners", 0.9)])
def test_real_speech_keeps_nearly_the_same_frames(corpus, least, shared):
    before, after = map(np.concatenate, zip(*map(masks, real(shared / corpus, 12))))
    assert (before & after).sum() > least * before.sum() and (~before & after).sum() < 0.01 * before.sum()


def test_real_sounds_keep_nearly_none(shared):
    assert np.concatenate([masks(samples)[1] for samples in real(shared / "sounds")]).mean() < 0.01
