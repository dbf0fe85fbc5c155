"""Training scenes for the speech detector: speech and other sounds in turn, through random channels."""

import io
from dataclasses import dataclass

import numpy as np
import soundfile
import soxr
from scipy import ndimage, signal

from spkv.corpora.synthetic import PHONES, Voice, speak
from spkv.features import augment, detector
from spkv.features.cepstra import cepstra
from spkv.features.frontend import FrontEnd
from spkv.features.silence import loud_frames
from tools.detector import sounds
from tools.detector.sounds import RATE, spread

STEPS = 256  # decisions in a scene
STEP = 2 * detector.window_size(RATE)
SHIFT = 80
OTHER, UNKNOWN, SPEECH = -1, 0, 1  # a pause within speech may go either way


def loud(samples):
    """For each 10 ms, whether the three-Gaussian step keeps it."""
    return loud_frames(cepstra(samples, 160, SHIFT, 0.97, 1, FrontEnd().bank(), 1)[:, -1])


def stretched(samples, factor):
    """Slower or faster at the same pitch: overlap-add of the grains that best continue each other (WSOLA)."""
    hop, window, at = 128, np.hanning(257)[:-1], 0
    out = np.zeros(int((len(samples) - 6 * hop) * factor) // hop * hop + hop)
    for start in range(0, len(out) - hop, hop):
        earliest = int(start / factor)
        at = earliest + np.correlate(samples[earliest:][: 3 * hop], samples[at + hop :][: 2 * hop]).argmax()
        out[start : start + 2 * hop] += window * samples[at:][: 2 * hop]
    return out


def halting(rng, samples):
    """With longer pauses between words, as when a speaker hesitates or dictates."""
    level = ndimage.uniform_filter1d(samples**2, 400)
    dips = signal.find_peaks(-level, -level.mean() / 20, distance=int(RATE * rng.uniform(0.25, 1)))[0]
    room = samples[max(0, level.argmin() - 200) :][:400].std()
    pauses = (room * rng.normal(size=int(RATE * spread(rng, 0.05, 0.9))) for _ in range(len(dips) + 1))
    return np.concatenate([part for pair in zip(np.split(samples, dips), pauses) for part in pair])


def revoiced(rng, samples):
    """The same words on another pitch, which may be flat or as high as a shout; or whispered."""

    def spectra(sound):
        return signal.stft(sound, nperseg=256, noverlap=192)[2]

    def envelope(values):
        return np.sqrt(ndimage.gaussian_filter1d(np.abs(values) ** 2, 4, axis=0)) + 1e-9

    n, own = len(samples), spectra(samples)
    hz = spread(rng, 90, 420) * np.exp(spread(rng, 0.003, 0.15) * sounds.wander(rng, n, spread(rng, 0.5, 5)))
    breath = 100 if rng.random() < 0.08 else spread(rng, 0.02, 0.3)
    source = spectra(sounds.harmonics(rng, hz) + breath * rng.normal(size=n))
    voiced = np.abs(own[:32]).sum(axis=0) > np.abs(own[64:]).sum(axis=0)
    made = np.where(voiced, source / envelope(source) * envelope(own), own)
    return signal.istft(made, nperseg=256, noverlap=192)[1][:n]


@dataclass
class Stock:
    corpora: list  # each a list of recordings; the corpora are drawn equally often
    instruments: list
    effects: list
    field: list  # recordings of animals and machines; if there are any, they are half of the other sounds

    def recording(self, rng):
        corpus = self.corpora[rng.integers(len(self.corpora))]
        return corpus[rng.integers(len(corpus))]

    def speech(self, rng, n):
        """Samples and their labels."""
        if rng.random() < 0.07:  # the demo's voices
            voice = Voice(PHONES * rng.uniform(0.93, 1.1), rng.uniform(100, 230)).varied(rng, 0.04)
            whole = speak(voice, n / RATE + 2, rng)
        else:
            speed = np.exp(rng.uniform(-0.2, 0.35)) if rng.random() < 0.5 else 1
            whole = self.recording(rng)
            whole = whole[rng.integers(max(1, len(whole) - 10 * RATE)) :][: 14 * RATE]
            whole = soxr.resample(whole, RATE * speed, RATE, "LQ")
            if rng.random() < 0.35:
                whole = stretched(whole, spread(rng, 0.75, 2.4) * speed)
            if rng.random() < 0.25:
                whole = revoiced(rng, whole[: 14 * RATE])
            if rng.random() < 0.25:
                whole = halting(rng, whole)
        kept = loud(whole)
        labels = ndimage.binary_dilation(ndimage.binary_closing(kept, np.ones(30)) | kept, np.ones(7)).repeat(SHIFT)
        start = rng.integers(max(1, len(labels) - n))
        samples, labels = whole[start : len(labels)][:n] / whole.std(), labels[start:][:n]
        if rng.random() < 0.1:  # a noise gate
            samples = samples * ndimage.uniform_filter1d(labels.astype(np.float32), 80)
        if rng.random() < 0.3:
            behind = self.other(rng, len(samples)) if rng.random() < 0.5 else self.speech(rng, len(samples))[0]
            samples = samples + np.resize(behind, len(samples)) * 10 ** (-rng.uniform(10, 30) / 20)
        return samples, np.where(labels, SPEECH, UNKNOWN)

    def pauses(self, rng, n):
        """What the three-Gaussian step drops of a recording, joined up."""
        whole = self.recording(rng)
        quiet = ndimage.binary_erosion(~loud(whole), np.ones(rng.choice([1, 3, 9]))).repeat(SHIFT)
        return np.resize(whole[: len(quiet)][quiet], n) / whole.std()

    def other(self, rng, n):
        """At unit level."""
        makers = [sounds.tones, sounds.sweeps, sounds.noise, sounds.knocks, sounds.motor, sounds.calls]
        makers += [
            lambda rng, n: sounds.music(rng, n, self.instruments),
            lambda rng, n: sounds.effect(rng, n, self.effects if rng.random() < 0.6 else self.instruments),
            lambda rng, n: np.resize(soxr.resample(self.recording(rng), RATE * spread(rng, 2.6, 6), RATE, "QQ"), n),
            lambda rng, n: np.resize(soxr.resample(self.recording(rng)[:n], RATE / spread(rng, 3, 6), RATE, "QQ"), n),
        ]
        sound = rng.choice(makers, p=np.array([11, 5, 9, 8, 8, 24, 16, 15, 2, 2]) / 100)(rng, max(n, 512))[:n]
        if self.field and rng.random() < 0.5:
            sound = soxr.resample(self.field[rng.integers(len(self.field))], RATE * spread(rng, 0.65, 1.4), RATE, "LQ")
            sound = sounds.coloured(rng, np.resize(np.roll(sound, -rng.integers(len(sound))), max(n, 512)))[:n]
        sound = sound / (sound.std() + 1e-9)
        if rng.random() < 0.4:
            sound = augment.reverberate(sound, RATE, rng)
        if rng.random() < 0.4:
            sound = sound + self.other(rng, n) * spread(rng, 0.01, 1)
        return sound / (sound.std() + 1e-9)


def through_a_channel(rng, samples):
    if rng.random() < 0.25:
        samples = augment.reverberate(samples, RATE, rng)
    if rng.random() < 0.5:
        samples = samples + _hiss(rng, len(samples))
    if rng.random() < 0.6:
        samples = sounds.coloured(rng, samples, 7, 0.6)
    if rng.random() < 0.3:
        band = rng.uniform(60, 450), rng.uniform(2400, 3900)
        samples = signal.sosfilt(signal.butter(rng.integers(2, 9), band, "bandpass", fs=RATE, output="sos"), samples)
    samples = samples / (np.abs(samples).max() + 1e-9)
    if rng.random() < 0.1:
        samples = np.clip(samples * spread(rng, 1, 10), -1, 1)
    if (draw := rng.random()) < 0.35:
        file = io.BytesIO()
        soundfile.write(file, samples * spread(rng, 0.1, 0.9), RATE, "GSM610" if draw < 0.25 else "ULAW", format="WAV")
        samples = soundfile.read(io.BytesIO(file.getvalue()))[0][: len(samples)]
    return samples


def _hiss(rng, n):
    hiss = sounds.coloured(rng, rng.normal(size=n), 4)
    return hiss / hiss.std() * 10 ** (-rng.uniform(4, 45) / 20)


def scene(stock, rng):
    """Cues (2 STEPS, CUES) and labels (STEPS,). Some scenes are short, and padded with zeros."""
    length = STEP * (STEPS if rng.random() < 0.7 else rng.integers(12, 100))
    parts, marks, talking, share = [], [], rng.random() < 0.5, rng.choice([0, 0.85, 0.85, 0.85])
    while sum(map(len, parts)) < length:
        if talking and share:
            samples, labels = stock.speech(rng, int(RATE * spread(rng, 0.8, 12)))
            samples = samples * spread(rng, 0.6, 1.6)
        else:
            n, draw = int(RATE * (spread(rng, 0.15, 2) if rng.random() < 0.25 else rng.uniform(1.5, 8))), rng.random()
            if draw < 0.15:
                samples = stock.pauses(rng, n) * rng.choice([0, 1, 1, 1, 1, 5])
            else:
                samples = stock.other(rng, n) * (spread(rng, 0.3, 3) if draw < 0.85 else spread(rng, 0.003, 0.3))
            labels = np.full(n, UNKNOWN if n < RATE / 2 and samples.std() < 0.1 else OTHER)
        parts.append(samples)
        marks.append(labels)
        talking = rng.random() < (0.2 if talking else share)
    samples, labels = through_a_channel(rng, np.concatenate(parts)[:length]), np.concatenate(marks)[:length]
    # A step that another sound touches, or comes within 32 ms of, is not speech: frames overlap, and deltas reach out.
    touched = ndimage.maximum_filter1d(labels == OTHER, STEP).reshape(-1, STEP).any(axis=1)
    steps = np.where(touched, OTHER, (labels.reshape(-1, STEP).mean(axis=1) > 0.3) * SPEECH)
    cues = np.pad(detector.cues(detector.amplitude_spectra(samples, RATE)), ((0, 2 * (STEPS - len(steps))), (0, 0)))
    return cues.astype(np.float16), np.pad(steps, (0, STEPS - len(steps))).astype(np.int8), len(steps)
