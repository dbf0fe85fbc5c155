"""Whole processes against Kaldi's, on one CPU, with files read and written by both."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from spkv import api
from spkv.io.archive import Archive
from spkv.io.kaldi import read_ark
from spkv.kernels import ivector
from tests.benchmarks import inputs
from tests.benchmarks.timing import RATIO_HEADS, MissingPeer, compare, difference, one_cpu, shell, timed
from tests.helpers import ENVIRONMENT, scores_of, write

HEADS = RATIO_HEADS


def kaldi(command):
    if not (found := shutil.which("copy-feats", path=os.environ.get("KALDI_BIN"))):
        raise MissingPeer("Kaldi (set KALDI_BIN)")
    with one_cpu():
        return timed(lambda: shell(command, PATH=f"{Path(found).parent}:{ENVIRONMENT['PATH']}"), 2)[0]


def ours(*commands):
    with one_cpu():
        return timed(lambda: shell("; ".join(f"spkv {command}" for command in commands)))[0]


def text(array):
    return (
        "[\n" * (array.ndim - 1)
        + "[" * (2 - array.ndim)
        + "\n".join(" " + " ".join(map(str, r)) for r in np.atleast_2d(array))
        + " ]\n"
    )


def save_gmm(path, ubm, means):
    parts = {"WEIGHTS": ubm.weights, "MEANS_INVVARS": means / ubm.variances, "INV_VARS": 1 / ubm.variances}
    write("gmm.txt", "<DiagGMM> " + "".join(f"<{name}> {text(array)}" for name, array in parts.items()) + "</DiagGMM> ")
    kaldi(f"gmm-global-copy gmm.txt {path}")


def means_of(path):
    kaldi(f"gmm-global-copy --binary=false {path} gmm.txt")
    scaled, precisions = (
        np.array(own.split(), float) for own in re.findall(r"\[(.*?)\]", Path("gmm.txt").read_text(), re.S)[2:]
    )
    return scaled / precisions


def prepare(count, length, components=512):
    kaldi("true")
    ubm = replace(inputs.ubm(components), floor=1e-6)
    inputs.save_features("feats.h5", inputs.recordings(count, length))
    inputs.save_model("ubm.h5", "ubm", ubm)
    save_gmm("ubm.mdl", ubm, ubm.means)
    shell("spkv copy feats.h5 feats.ark")
    return ubm


def extraction():
    kaldi("true")
    inputs.save_audio("audio", 240, 300)
    options = "--sample-frequency=8000 --dither=0 --frame-length=16 --num-mel-bins=22 --low-freq=300 --high-freq=3400"
    options += " --window-type=hamming --cepstral-lifter=0 --remove-dc-offset=false"
    peer = kaldi(
        f"compute-mfcc-feats {options} scp:audio/wav.scp ark:- | add-deltas --delta-order=1 ark:- ark:mfcc.ark"
    )
    seconds = ours("extract --preset mfcc --no-vad --normalise none audio mfcc.h5")
    found, theirs = next(api.read_archive("mfcc.h5"))[1], next(read_ark(Path("mfcc.ark")))[1]
    gap = difference(found[:, :24], np.delete(theirs, [0, 13], axis=1))  # Kaldi pre-emphasises each window alone
    compare("MFCC and deltas, 20 h", "compute-mfcc-feats, add-deltas", peer, seconds, 3, gap, 0.03)


def em():
    prepare(400, 10_000)
    peer = kaldi(
        "gmm-global-acc-stats ubm.mdl ark:feats.ark acc; "
        "gmm-global-est --remove-low-count-gaussians=false ubm.mdl acc new.mdl"
    )
    seconds = ours("train-ubm --init ubm.h5 --iterations 1 --sample 0 feats.h5 new.h5")
    gap = difference(Archive(Path("new.h5")).model.means.ravel(), means_of("new.mdl"))
    compare("EM step, 4M x 33, G=512", "gmm-global-acc-stats, -est", peer, seconds, 8, gap, 1e-3)


def adaptation():
    prepare(400, 9000)
    peer = kaldi(
        "gmm-global-acc-stats --update-flags=mw ubm.mdl ark:feats.ark acc"
    )  # all in one process, which favours it
    seconds = ours("adapt ubm.h5 feats.h5 gmms.h5")
    write("all", "all " + " ".join(Archive(Path("feats.h5")).ids))
    shell("spkv adapt --relevance 1e-9 --enroll all ubm.h5 feats.h5 all.h5")
    kaldi("gmm-global-est --update-flags=mw --remove-low-count-gaussians=false ubm.mdl acc new.mdl")
    gap = difference(next(api.read_archive("all.h5"))[1].ravel(), means_of("new.mdl"))
    compare("MAP, 400 x 9,000 frames", "gmm-global-acc-stats", peer, seconds, 2, gap, 1e-3)


def top_ten():
    ubm = prepare(200, 9000)
    inputs.save_features("speakers.h5", inputs.recordings(128, 9000))
    shell("spkv adapt ubm.h5 speakers.h5 gmms.h5")
    names = []
    for name, means in api.read_archive("gmms.h5"):
        save_gmm(f"{name}.mdl", ubm, means)
        names.append(name)
    likes = "gmm-global-get-frame-likes --average=true --gselect=ark:{} $m.mdl ark:feats.ark ark,t:$m.txt"
    select = "gmm-gselect --n=10 ubm.mdl ark:feats.ark ark"
    peer = kaldi(f"{select}:best.ark; for m in ubm {' '.join(names)}; do {likes.format('best.ark')}; done")
    seconds = ours("score gmms.h5 feats.h5 scores")
    # Kaldi takes a frame's list, which is in order of likelihood, for a range if its ends are nine apart,
    # and then scores the wrong components. So the check gives it sorted lists.
    kaldi(f"{select},t:best.txt")
    with open("best.txt") as lines, open("sorted.txt", "w") as file:
        for name, _, lists in (line.partition(" ") for line in lines):
            print(name, *(" ".join([*sorted(own.split(), key=int), ";"]) for own in lists.split(";")[:-1]), file=file)
    kaldi(f"for m in ubm {' '.join(names)}; do {likes.format('sorted.txt')}; done")
    means = np.array([np.loadtxt(f"{name}.txt", usecols=1) for name in ["ubm", *names]])
    gap = difference(list(scores_of("scores").values()), (means[1:] - means[0]).ravel())
    compare("Top-10 scores, 200 tests x 128 models", "gmm-gselect, -get-frame-likes", peer, seconds, 20, gap, 1e-3)


def ivectors():
    ubm = prepare(1000, 2000, 256)
    start = ivector.start(ubm, 1000, 0, 200, 1)
    offset = 1e4  # Kaldi's first dimension carries the means, with this prior mean
    matrices = np.concatenate(
        [ubm.means[:, :, None] / offset, start.loadings * np.sqrt(ubm.variances)[:, :, None]], axis=2
    )
    packed = ["[\n" + "".join("0 " * i + f"{1 / v}\n" for i, v in enumerate(own)) + "]\n" for own in ubm.variances]
    write(
        "extractor.txt",
        f"<IvectorExtractor> <w> [ ]\n<w_vec> {text(ubm.weights)}<M> 256 {''.join(map(text, matrices))}"
        f"<SigmaInv> {''.join(packed)}<IvectorOffset> {offset} </IvectorExtractor> ",
    )
    kaldi("ivector-extractor-copy extractor.txt 0.ie")
    posteriors = "gmm-global-get-post --n=20 ubm.mdl ark:feats.ark ark:-"
    training = f"{posteriors} | ivector-extractor-acc-stats --update-variances=false --compute-auxf=false"
    training += " 0.ie ark:feats.ark ark:- acc"
    peer_training = kaldi(f"{training}; ivector-extractor-est --gaussian-min-count=0 0.ie acc 1.ie")
    seconds_training = ours("train-expansion ivector --ubm ubm.h5 --rank 200 --iterations 1 feats.h5 ivector.h5")
    peer = kaldi(
        f"{posteriors} | ivector-extract --compute-objf-change=false 1.ie ark:feats.ark ark:- ark:ivectors.ark"
    )
    seconds = ours("expand ivector.h5 feats.h5 ivectors.h5")
    sets = (
        np.array([own for _, own in items])
        for items in (api.read_archive("ivectors.h5"), read_ark(Path("ivectors.ark")))
    )
    gap = difference(*(own @ own.T for own in (own - own.mean(axis=0) for own in sets)))  # equal up to a rotation
    compare(
        "I-vector EM step, 1,000 x 2,000 frames, rank 200",
        "ivector-extractor-acc-stats, -est",
        peer_training,
        seconds_training,
        2,
        gap,
        0.1,
    )
    compare("I-vector extraction, the same", "ivector-extract", peer, seconds, 2, gap, 0.1)


def back_ends():
    kaldi("true")
    rng = np.random.default_rng(0)
    speaker = np.sort(rng.integers(5000, size=200_000))
    inputs.save_vectors(
        "v.h5", rng.normal(0, np.geomspace(2, 0.2, 200), (5000, 200))[speaker] + rng.normal(size=(200_000, 200))
    )
    write("d/utt2spk", "".join(f"r{i:06d} s{own:04d}\n" for i, own in enumerate(speaker)))
    write(
        "spk2utt",
        "".join(f"s{s:04d} {' '.join(f'r{i:06d}' for i in np.flatnonzero(speaker == s))}\n" for s in range(5000)),
    )
    write("trials", "".join(f"r{m:06d} r{t:06d}\n" for m in range(1000) for t in range(1000, 3000)))
    write("tested", "".join(f"r{i:06d}\n" for i in range(3000)))
    shell("spkv copy v.h5 v.ark; spkv copy --ids tested v.h5 t.h5; spkv copy t.h5 t.ark")
    peer_training = kaldi("ivector-compute-plda ark:spk2utt ark:v.ark plda.mdl")
    seconds_training = ours("train-backend plda --data d v.h5 plda.h5")
    peer = kaldi("ivector-plda-scoring --normalize-length=false plda.mdl ark:t.ark ark:t.ark trials theirs")
    seconds = ours("score --backend plda.h5 --trials trials t.h5 t.h5 scores")
    gap = difference(*(list(scores_of(name).values()) for name in ("scores", "theirs")))
    compare("PLDA training, 200,000 x 200", "ivector-compute-plda", peer_training, seconds_training, 2, gap, 0.01)
    compare("PLDA scores, 2M trials", "ivector-plda-scoring", peer, seconds, 2, gap, 0.01)


WORKLOADS = [extraction, em, adaptation, top_ten, ivectors, back_ends]
