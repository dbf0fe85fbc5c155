"""Folders in the layouts of NIST's discs and keys, with real SPHERE files."""

import gzip
from itertools import count, product, zip_longest
from string import ascii_lowercase

import numpy as np

from tests.helpers import write, write_audio

_names = ("".join(letters) for letters in product("qz", *[ascii_lowercase] * 3))
_conversations = count(1000)


def write_calls(folder, sides, upper_case=False):
    """Pair {key: samples} into two-channel mu-law files; return {key: (segment, side)}."""
    keys, places = list(sides), {}
    half = (len(keys) + 1) // 2
    for pair in zip_longest(keys[:half], keys[half:]):
        segment, own = next(_names), [sides[key] for key in pair if key is not None]
        samples = np.zeros((max(map(len, own)), 2), np.float32)
        for channel, values in enumerate(own):
            samples[: len(values), channel] = values
            places[pair[channel]] = segment, "ab"[channel]
        name = f"{segment}.sph"
        write_audio(folder / (name.upper() if upper_case else name), samples, format="NIST", subtype="ULAW")
    return places


def key_row(model, segment, side, pin, sex):
    return " ".join([model, segment, "ENG", "123", side, pin, "x", "x", sex, *["x"] * 12]) + "\n"


def write_2005(root, keys, layout, audio, speakers, models, trials):
    """`speakers` is {recording: (pin, sex)}, `models` {model: recordings}, and `trials` [(model, recording)]."""
    ldc = layout == "ldc"
    places = write_calls(root / ("data/speech" if ldc else "test/data"), audio, upper_case=not ldc)
    for sex, folder in ("m", "male"), ("f", "female"):
        own = {model: names for model, names in models.items() if speakers[names[0]][1] == sex}
        sides = {model: ",".join(f"{places[n][0]}.sph:{places[n][1].upper()}" for n in own[model]) for model in own}
        write(
            root / ("data" if ldc else "train") / folder / "1conv4w.trn",
            "".join(f"{m} {s}\n" for m, s in sides.items()),
        )
    index = "".join(f"{model} {speakers[models[model][0]][1]} {' '.join(places[test])}\n" for model, test in trials)
    if ldc:
        write(root / "doc/1conv4w-1conv4w.ndx", index)
    else:
        write(root / "trials/1conv4w-1conv4w.ndx", index.partition("\n")[0])
        write(root / "trials/1conv4w-1conv4w-v2.ndx", index)
    rows = [key_row(model, "xxxx", "x", *speakers[names[0]]) for model, names in models.items()]
    model_of = {speakers[names[0]][0]: model for model, names in models.items()}
    rows += [key_row(model_of.get(speakers[n][0], "xxxx"), *places[n], *speakers[n]) for n in places] * 2
    write(keys / "sre05-key-v7b.txt.gz", gzip.compress("".join(rows).encode()))
    return places


def write_2004(root, keys, audio, speakers, training):
    """Mono files; the recordings in `training` become models. Returns {recording: segment}."""
    segments, lists, speaker_map, key = {}, {"m": "", "f": ""}, "", ""
    for number, (name, samples) in enumerate(audio.items()):
        segment, (pin, sex) = segments.setdefault(name, next(_names)), speakers[name]
        if name in training:
            folder = "r93_6_1/sp04-06/train/data"
            lists[sex] += f"{7000 + number} {segment}.sph\n"
            speaker_map += f"{7000 + number} {pin} USE {sex} 1side\n"
        else:
            folder = ("r93_5_1/sp04-05/test/data", "r93_6_1/sp04-06/test/data")[number % 2]
            key += f"{segment} ENG {next(_conversations)} {'ab'[number % 2]} 1s {pin} {sex} 300 USE x x\n"
        write_audio(root / folder / f"{segment}.sph", samples, format="NIST", subtype="ULAW")
    for sex, folder in ("m", "male"), ("f", "female"):
        write(root / f"r93_6_1/sp04-06/train/{folder}/1side.trn", lists[sex])
    write(keys / "model_speaker-map-v2.txt", speaker_map)
    write(keys / "sre04_key-v2.txt", key + "zzzz ENG 1 a 30 1 f 30 USE x x\n")
    return segments
