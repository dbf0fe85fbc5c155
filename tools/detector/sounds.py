"""Random sounds that are not speech, at 8 kHz. Each function gives `n` samples at any level."""

import struct
from pathlib import Path

import numpy as np
import soxr
from scipy import signal

RATE = 8000


def spread(rng, low, high, size=None):
    """Uniform in the logarithm."""
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def wander(rng, n, per_second):
    """A random curve of about unit variance."""
    knots = rng.normal(size=int(n / RATE * per_second) + 2)
    return np.interp(np.arange(n) * per_second / RATE, np.arange(len(knots)), knots)


def coloured(rng, samples, decibels=8, tilt=1.0):
    """Through a random smooth filter."""
    knots = rng.normal(0, rng.uniform(0, decibels), rng.integers(3, 24))
    gain = 10 ** (np.interp(np.linspace(0, len(knots) - 1, 65), np.arange(len(knots)), knots) / 20)
    gain *= np.arange(2, 67) ** (tilt * rng.uniform(-1.3, 0.4))
    return signal.oaconvolve(samples, np.fft.fftshift(np.fft.irfft(gain)) * np.hanning(128), "same")


def repeated(rng, n, make, period):
    """Events from `make()`, in a strict or a loose rhythm."""
    out, at, looseness = np.zeros(n), int(rng.uniform(0, min(0.2 * RATE, n / 4))), rng.choice([0, 0.1, 0.6])
    while at < n:
        event = make()[: n - at]
        out[at : at + len(event)] += event * np.exp(looseness * rng.normal())
        at += max(40, int(period * RATE * np.exp(looseness * rng.normal())))
    return out


def harmonics(rng, hz):
    """A random waveform that follows the pitch contour `hz`."""
    count = int(np.clip(3900 / hz.max(), 1, 60))
    spectrum = np.zeros(513, complex)
    levels = np.arange(1, count + 1) ** -rng.uniform(0, 1.5) * np.exp(rng.normal(0, rng.uniform(0, 1), count))
    spectrum[1 : count + 1] = levels * np.exp(2j * np.pi * rng.random(count))
    cycle = np.fft.irfft(spectrum)
    return cycle[(np.cumsum(hz) * (1024 / RATE)).astype(int) % 1024] / cycle.std()


def tones(rng, n):
    """Steady, pulsed or keypad tones, pure or buzzing."""
    count, changing, pure = rng.integers(1, 4), rng.random() < 0.5, rng.random() < 0.7
    pitches = spread(rng, 150, 3400, count)

    def beep(length):
        own = spread(rng, 300, 2500, count) if changing else pitches
        if pure:
            return np.sin(2 * np.pi * own[:, None] * np.arange(length) / RATE).sum(axis=0)
        return harmonics(rng, np.full(length, own[0]))

    if rng.random() < 0.25:
        return beep(n)
    on = spread(rng, 0.03, 2)
    return repeated(rng, n, lambda: beep(int(on * RATE)), on * rng.choice([1, spread(rng, 1.1, 4)]))


def sweeps(rng, n):
    """Sirens, whistles and chirps."""
    cycles = np.arange(n) / RATE * spread(rng, 0.2, 12)
    shape = [np.sin(2 * np.pi * cycles), 2 * (cycles % 1) - 1, wander(rng, n, spread(rng, 1, 20))][rng.integers(3)]
    hz = np.minimum(spread(rng, 350, 2800) * np.exp(shape * spread(rng, 0.02, 0.5)), 3900)
    sound = harmonics(rng, hz) if rng.random() < 0.5 else np.sin(2 * np.pi * np.cumsum(hz) / RATE)
    return sound * np.exp(rng.choice([0, 1.5]) * wander(rng, n, spread(rng, 1, 15)))


def noise(rng, n):
    """Hiss, wind, waves and rotors."""
    depth, pace = rng.choice([0, rng.uniform(0, 1.5)]), spread(rng, 0.3, 25)
    swell = wander(rng, n, pace) if rng.random() < 0.6 else np.sin(2 * np.pi * pace * np.arange(n) / RATE)
    sound = coloured(rng, rng.normal(size=n)) * np.exp(depth * swell)
    return sound + noise(rng, n) * sound.std() if rng.random() < 0.3 else sound / sound.std()


def knocks(rng, n):
    """Clicks, ticks, steps and crackle."""
    decay, same = spread(rng, 0.002, 0.15) * RATE, rng.random() < 0.6

    def knock():
        time = np.arange(int(5 * decay) + 130)
        ring = np.sin(2 * np.pi * spread(rng, 100, 3500, (3, 1)) * time / RATE).sum(axis=0) * rng.choice([0, 0.3])
        return (coloured(rng, rng.normal(size=len(time))) + ring) * np.exp(-time / decay)

    stock = [knock() for _ in range(2 if same else 8)]
    return repeated(rng, n, lambda: stock[rng.integers(len(stock))], spread(rng, 0.04, 1.2))


def motor(rng, n):
    """Hum, engines and saws."""
    revving = rng.choice([0, spread(rng, 0.01, 0.4)]) * wander(rng, n, spread(rng, 0.3, 3))
    sound = harmonics(rng, spread(rng, 25, 400) * np.exp(revving)) + rng.normal(size=n) * spread(rng, 0.01, 1)
    return coloured(rng, sound * np.exp(2 * revving))


def calls(rng, n):
    """Barks, cries, crows and lowing: a gliding pitch through a throat that hardly moves."""
    length = spread(rng, 0.08, 2) if rng.random() < 0.6 else rng.uniform(0.12, 0.35)
    pitch = spread(rng, 280, 1400) if rng.random() < 0.7 else spread(rng, 80 if length > 0.6 else 170, 400)
    arch, rough, onset = rng.uniform(-0.1, 0.9), spread(rng, 0.01, 1.5), rng.uniform(0.3, 1)

    def call():
        size = int(length * RATE * np.exp(rng.normal(0, 0.25)))
        hump = np.sin(np.pi * np.linspace(0, 0.999, size) ** onset)
        contour = arch * (hump - 0.7) + spread(rng, 0.005, 0.12) * wander(rng, size, spread(rng, 3, 40))
        voice = harmonics(rng, np.minimum(pitch * np.exp(contour + rng.normal(0, 0.1)), 3500))
        return (voice + rough * rng.normal(size=size)) * hump ** rng.uniform(0.2, 2)

    sound = repeated(rng, n, call, length * spread(rng, 1.1, 4))
    for hz in spread(rng, 400, 3000, rng.integers(0, 3)):
        sound = 0.1 * sound + signal.lfilter(*signal.iirpeak(hz, rng.uniform(1.5, 6), RATE), sound)
    return coloured(rng, sound)


def read_soundfont(path):
    """The recordings in a SoundFont 2 file: (name, samples, rate)."""
    data = Path(path).read_bytes()
    samples, table = np.frombuffer(data, "<i2", offset=data.index(b"smpl") + 8), data.rindex(b"shdr")
    heads = data[table + 8 :][: int.from_bytes(data[table + 4 : table + 8], "little") - 46]
    return [
        (name.partition(b"\0")[0].decode("latin-1"), samples[start:end].astype(np.float32), rate)
        for name, start, end, _, _, rate, *_ in struct.iter_unpack("<20s5IBbHH", heads)
        if end - start > rate / 20
    ]


def played(rng, recording, semitones):
    _, samples, rate = recording
    sound = soxr.resample(samples[: 3 * rate], rate * 2 ** (semitones / 12), RATE, "LQ")
    return sound / (sound.std() + 1e-3)


def music(rng, n, instruments):
    """Up to four parts on one beat, from recorded or synthesised notes."""
    beat, out = spread(rng, 0.08, 0.6), np.zeros(n)
    for _ in range(rng.integers(1, 5)):
        period, decay, pitch = beat * rng.choice([1, 1, 2, 4]), spread(rng, 0.08, 5), spread(rng, 100, 900)
        size, recording = int(period * RATE * rng.uniform(0.6, 2)), instruments[rng.integers(len(instruments))]
        time, recorded = np.arange(size) / RATE, rng.random() < 0.7
        envelope = np.exp(-time / decay) * np.minimum(1, np.minimum(time / spread(rng, 0.002, 0.1), 50 * time[::-1]))
        vibrato = 1 + rng.choice([0, rng.uniform(0, 0.03)]) * np.sin(2 * np.pi * rng.uniform(4, 7) * time)
        notes = [
            played(rng, recording, step)[:size] if recorded else harmonics(rng, pitch * 2 ** (step / 12) * vibrato)
            for step in rng.integers(-9, 10, 7)
        ]
        notes = [note * envelope[: len(note)] for note in notes]
        out += repeated(rng, n, lambda notes=notes: notes[rng.integers(7)], period) * spread(rng, 0.3, 1)
    return out


def effect(rng, n, recordings):
    """One recording, over and over, at a changing speed."""
    recording, shift = recordings[rng.integers(len(recordings))], rng.uniform(-7, 7)
    takes = [played(rng, recording, shift + rng.normal(0, 1.5)) for _ in range(4)]
    return repeated(rng, n, lambda: takes[rng.integers(4)], len(takes[0]) / RATE * spread(rng, 0.7, 2.5))
