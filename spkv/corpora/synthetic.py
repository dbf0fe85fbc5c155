"""Synthetic voices for the demo and the tests: pulses and noise through random vocal tracts. Not speech."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from spkv.corpora.split import Corpus, split
from spkv.io.atomic import replacing
from spkv.io.datadir import DataSet, Labels
from spkv.io.ownership import ANY
from spkv.io.sources import Recording, Source
from spkv.parallel import thread_map
from spkv.protocols import Array

RATE = 8000
SOUND = 1024  # samples; sounds overlap by half
PHONES = np.random.default_rng(0).uniform([280, 900, 2100, 3000], [800, 2000, 2800, 3500], (12, 4))  # formants, Hz
VARIANTS = 8  # of each phone within a recording


@dataclass(frozen=True)
class Voice:
    formants: Array
    pitch: float

    def varied(self, rng: np.random.Generator, amount: float) -> "Voice":
        shift = rng.normal(0, amount, self.formants.shape) + rng.normal(0, amount / 2)
        return Voice(self.formants * np.exp(shift), self.pitch * np.exp(rng.normal(0, 2 * amount)))


def speak(voice: Voice, seconds: float, rng: np.random.Generator) -> Array:
    from scipy import fft

    count = max(4, round(seconds * RATE / (SOUND // 2)))
    hz = np.fft.rfftfreq(SOUND, 1 / RATE)
    formants = np.repeat(voice.formants, VARIANTS, axis=0)[:, :, None]
    formants = formants * np.exp(rng.normal(0, 0.04, formants.shape))
    channel = np.exp(np.interp(hz, np.linspace(0, RATE / 2, 6), rng.normal(0, 0.4, 6)))
    envelopes = (1 / np.sqrt(1 + ((hz - formants) / 60) ** 2)).sum(axis=1) ** 2 * channel / (1 + hz / 800)
    pitches = voice.pitch * np.exp(rng.normal(0, 0.08, (32, 1)))
    pulses = np.diff(np.floor(np.arange(SOUND + 1) * pitches / RATE + rng.random((32, 1))))
    sources = fft.rfft((pulses + rng.normal(0, 0.04, pulses.shape)) * np.hanning(SOUND)).astype(np.complex64)
    spectra = sources[rng.integers(32, size=count)]
    spectra *= envelopes.astype(np.float32)[np.repeat(rng.integers(len(envelopes), size=count), 2)[:count]]
    talking = np.repeat(np.arange(count) % 4 != 3, 6)[:count]
    sounds = fft.irfft(spectra) * (talking * rng.lognormal(0, 0.3, count)).astype(np.float32)[:, None]
    samples = (sounds[:, : SOUND // 2] + np.roll(sounds[:, SOUND // 2 :], 1, axis=0)).ravel()
    samples += (rng.random(len(samples), np.float32) - 0.5) * np.float32(samples.std() * rng.uniform(0.03, 0.1))
    return samples * (0.5 / np.abs(samples).max())


def generate(folder: Path, speakers: int, sessions: int, seconds: float, seed: int) -> DataSet:
    """One mu-law WAV per session, as folder/speaker/session/audio."""

    def make(number: int) -> list[tuple[str, str, str, Path]]:
        rng = np.random.default_rng([seed, number])
        speaker, sex = f"synthetic{number:05d}", "fm"[number % 2]
        voice = (Voice(PHONES * 1.06, 200) if sex == "f" else Voice(PHONES * 0.96, 120)).varied(rng, 0.035)
        made = []
        for session in range(sessions):
            path = folder / speaker / f"session{session}" / "take0.wav"
            with replacing(path, ANY) as temporary:
                soundfile.write(temporary, speak(voice.varied(rng, 0.022), seconds, rng), RATE, "ULAW", format="WAV")
            made.append((f"{speaker}-{session}", speaker, sex, path))
        return made

    data = DataSet([], Labels())
    for made in thread_map(make, range(speakers)):
        for name, speaker, sex, path in made:
            data.recordings.append(Recording(name, Source(str(path))))
            data.labels.speakers[name], data.labels.sexes[speaker] = speaker, sex
    return data


def prepare(folder: Path, speakers: int, sessions: int, seconds: float, seed: int) -> Corpus:
    data = generate(folder / "audio", speakers, sessions, seconds, seed)
    return Corpus(split(data, seed), ["SYNTHETIC voices: error rates on them say nothing about real speech"])
