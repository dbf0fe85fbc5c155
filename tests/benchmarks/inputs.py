"""Generated workloads: synthetic voices, and mixtures trained on their features."""

from functools import cache
from pathlib import Path

import numpy as np

from spkv.corpora.synthetic import PHONES, Voice, speak
from spkv.features.frontend import FrontEnd
from spkv.features.presets import PRESETS
from spkv.gmm.em import initial_ubm
from spkv.io.header import Header
from spkv.io.writer import write_items, write_model
from tests.helpers import write, write_audio


@cache
def audio(seconds, speaker=0):
    rng = np.random.default_rng(speaker)
    return speak(Voice(PHONES, 160).varied(rng, 0.05), seconds, rng)


@cache
def frames(preset="lfcc"):
    """200,000 frames of 100 voices."""
    front_end = FrontEnd(**PRESETS[preset])
    return np.concatenate([front_end.extract(audio(40, speaker))[:2000] for speaker in range(100)])


@cache
def ubm(components):
    model = initial_ubm(frames(), components, 0.5, 10, 0, 0)
    return model.update(model.accumulate([[frames()]]))


def recordings(count, length, preset="lfcc"):
    starts = np.random.default_rng(count).integers(len(frames(preset)) - length, size=count)
    return [frames(preset)[start : start + length] for start in starts]


def save_features(path, items):
    with write_items(Path(path), Header("features", "generated", "generated")) as writer:
        for number, item in enumerate(items):
            writer.append([f"r{number:06d}"], {"frames": [item]})


def save_vectors(path, vectors):
    with write_items(Path(path), Header("vectors", "generated", "generated")) as writer:
        writer.append([f"r{number:06d}" for number in range(len(vectors))], {"vectors": vectors.astype(np.float32)})


def save_model(path, kind, model):
    write_model(Path(path), Header(kind, "model", "generated", "generated"), model)


def save_audio(folder, count, seconds):
    """A data directory of 16-bit WAV files."""
    paths = [write_audio(f"{folder}/r{i:06d}.wav", audio(seconds, i % 10)).absolute() for i in range(count)]
    write(f"{folder}/wav.scp", "".join(f"{path.stem} {path}\n" for path in paths))
