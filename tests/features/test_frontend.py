import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch

from spkv.errors import DataError
from spkv.features import augment
from spkv.features.frontend import FrontEnd
from spkv.features.normalise import warp
from spkv.features.presets import PRESETS
from spkv.features.silence import loud_frames
from tests import naive
from tests.helpers import voice


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("deltas", [1, 2])
def test_cepstra_and_deltas_match_their_equations(preset, deltas):
    front_end = FrontEnd(**PRESETS[preset] | {"vad": False, "normalise": "none", "deltas": deltas})
    samples = voice(12)  # longer than one block
    orders = [naive.cepstra(samples, front_end)]
    for _ in range(deltas):
        orders.append(naive.delta(orders[-1], front_end.delta_window))
    np.testing.assert_allclose(front_end.extract(samples), np.hstack([orders[0][:, :-1], *orders[1:]]), atol=2e-3)


@pytest.mark.parametrize(("preset", "dimension"), [("lfcc", 33), ("mfcc", 25)])
def test_the_thesis_front_ends_are_normalised_and_ignore_gain(preset, dimension):
    front_end = FrontEnd(**PRESETS[preset])
    frames = front_end.extract(voice(10))
    assert frames.shape[1] == front_end.dimension == dimension
    np.testing.assert_allclose([frames.mean(axis=0) + 1, frames.std(axis=0)], 1, atol=1e-4 if preset == "lfcc" else 0.2)
    np.testing.assert_allclose(front_end.extract(voice(10) / 8), frames, atol=0.05)


@given(length=st.integers(1, 700), half=st.integers(1, 200), levels=st.sampled_from([3, 10**6]))
def test_warping_is_exact_with_ties_and_short_recordings(length, half, levels):
    frames = np.random.default_rng(length).integers(levels, size=(length, 3)).astype(np.float32)
    np.testing.assert_allclose(warp(frames, 2 * half + 1), naive.warp(frames, 2 * half + 1), atol=1e-6)


def test_silence_removal_drops_the_quietest_gaussian_whatever_the_padding(rng):
    energy = np.concatenate([rng.normal(mean, 0.7, 1000) for mean in (-12, -5, -1)])
    kept = loud_frames(np.concatenate([energy, np.full(5000, np.log(1e-12))]))
    assert kept[:1000].mean() < 0.01 and kept[1000:3000].mean() > 0.99 and not kept[3000:].any()


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.ones(100), "shorter than one window"),
        (np.zeros(8000), "digital silence"),
        (np.sin(np.arange(8000)), "after speech detection"),
        (np.random.default_rng(0).normal(size=80000), "after speech detection"),
        (np.full(8000, np.nan), "NaN"),
    ],
)
def test_unusable_samples_are_refused(samples, cause):
    with pytest.raises(DataError, match=cause):
        FrontEnd().extract(samples.astype(np.float32))


def test_augmentation_depends_on_seed_and_name_alone():
    def copy(seed, name):
        return augment.augment(voice(), 8000, augment.generator(seed, name))

    assert np.array_equal(copy(0, "a"), copy(0, "a"))
    assert not np.array_equal(copy(0, "a"), copy(0, "b")) and not np.array_equal(copy(0, "a"), copy(1, "a"))


def test_distortions_do_what_they_say(rng):
    tone = np.sin(2 * np.pi * 1000 * np.arange(16000) / 8000).astype(np.float32)
    hz, power = welch(augment.change_speed(tone, 8000, 1.1), 8000, nperseg=800)
    assert hz[power.argmax()] == 1100
    assert 10 <= 20 * np.log10(tone.std() / (augment.add_noise(tone, rng, rng) - tone).std()) <= 30
    hz, power = welch(augment.handset(rng.normal(size=80000).astype(np.float32), 8000, rng), 8000)
    assert power[0] < np.median(power) / 10
    echo = augment.reverberate(np.eye(1, 8000, dtype=np.float32)[0], 8000, rng)
    assert echo[0] == pytest.approx(1) and 0.05 < (echo[1:] ** 2).sum() <= 1


@pytest.mark.parametrize(("length", "taps"), [(1, 5), (100, 256), (769, 256), (770, 256), (20_000, 256), (9000, 4000)])
def test_convolution(length, taps, rng):
    samples, response = rng.normal(size=length).astype(np.float32), rng.normal(size=taps) / taps**0.5
    np.testing.assert_allclose(augment._convolve(samples, response), np.convolve(samples, response)[:length], atol=1e-5)
