"""Ordinary things that happen to recordings at 8 kHz. They share no code with the product's own distortions."""

import io

import numpy as np
import soundfile
from scipy import signal

RATE = 8000


def time(seconds):
    return np.arange(round(seconds * RATE)) / RATE


def tone(seconds, *pitches):
    return sum(np.sin(2 * np.pi * hz * time(seconds)) for hz in pitches)


def ringing(seconds):
    return tone(seconds, 440, 480)


def busy(seconds):
    return tone(seconds, 480, 620) * (time(seconds) % 1 < 0.5)


def keypad(seconds, rng):
    keys = zip(rng.choice([697, 770, 852, 941], 5 * seconds), rng.choice([1209, 1336, 1477], 5 * seconds))
    return np.concatenate([np.append(tone(0.12, *pair), 0 * time(0.08)) for pair in keys])


def hum(seconds):
    return signal.sawtooth(2 * np.pi * 60 * time(seconds))


def hiss(seconds, rng):
    return rng.normal(size=round(seconds * RATE))


def knocks(seconds, rng):
    """Hiss with three knocks."""
    samples = 0.01 * hiss(seconds, rng)
    for start in rng.integers(len(samples) - 1600, size=3):
        samples[start : start + 1600] += hiss(0.2, rng) * np.exp(-30 * time(0.2))
    return samples


def music(seconds, rng):
    """A plucked tune over chords."""

    def note(step, length):
        partials = (np.sin(2 * np.pi * 220 * 2 ** (step / 12) * k * time(length)) / k for k in range(1, 5))
        return sum(partials) * np.exp(-3 * time(length) / length)

    tune = [note(step, 0.25) for step in rng.choice([12, 14, 16, 19, 21], 4 * seconds)]
    chords = [note(root, 1) + note(root + 4, 1) + note(root + 7, 1) for root in rng.choice([0, 5, 7], seconds)]
    return np.concatenate(tune) + 0.5 * np.concatenate(chords)


def under(samples, sound, decibels=0):
    """`sound`, that far under the level of `samples`."""
    return sound * samples.std() / sound.std() * 10 ** (-decibels / 20)


def behind(samples, sound, decibels):
    return samples + under(samples, np.resize(sound, len(samples)), decibels)


def pauses(samples, seconds, rng):
    """The recording's own quietest tenths of a second, in a random order."""
    tenths = samples[: len(samples) // 800 * 800].reshape(-1, 800)
    quietest = tenths[np.argsort(tenths.std(axis=1))[: len(tenths) // 6]]
    return quietest[rng.integers(len(quietest), size=10 * seconds)].ravel()


def telephone_band(samples):
    return signal.sosfilt(signal.butter(8, (300, 3400), "bandpass", fs=RATE, output="sos"), samples)


def in_one_room(samples):
    response = np.random.default_rng(0).normal(0, 0.04, 3200) * np.exp(-17 * time(0.4))
    return samples + signal.oaconvolve(samples, response)[: len(samples)]


def clipped(samples):
    return samples.clip(-1.5 * samples.std(), 1.5 * samples.std())


def coded(samples, codec="NMS_ADPCM_16"):
    file = io.BytesIO()
    soundfile.write(file, 0.7 * samples / np.abs(samples).max(), RATE, codec, format="WAV")
    return soundfile.read(io.BytesIO(file.getvalue()))[0]
