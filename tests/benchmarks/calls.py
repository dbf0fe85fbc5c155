"""Calls against calls: one thread, imports excluded, each peer in float32 at its best chunk size."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from spkv import api, exponentials, parallel
from spkv.features import cepstra
from spkv.features.frontend import FrontEnd
from spkv.features.normalise import warp
from spkv.features.presets import PRESETS
from spkv.gmm.adapt import MapModels
from spkv.kernels import fsns, glds, icd
from spkv.kernels.vector import VectorKernel
from spkv.svm import solver
from tests import naive
from tests.benchmarks import inputs
from tests.benchmarks.timing import RATIO_HEADS, compare, difference, fastest, row, timed
from tests.helpers import write

HEADS = RATIO_HEADS
RBF = VectorKernel("rbf", 5.0)


def ours(function, repeats=5):
    parallel.set_threads(1)
    exponentials.expect(np.inf)  # as in a long job: compiling is left out, like imports
    return timed(function, repeats)


def chunks(values, size):
    return (values[start : start + size] for start in range(0, len(values), size))


def share_of_peak(work, operations, seconds):
    square = np.ones((2048, 2048), np.float32)
    peak = 2 * 2048**3 / timed(lambda: square @ square, 5)[0]
    row(
        work, f"float32 product, {peak / 1e9:.0f} GFLOP/s", "", "", f"{operations / seconds / peak:.0%} of peak", "", ""
    )


def mfcc():
    import librosa

    front_end = FrontEnd(**PRESETS["mfcc"] | {"vad": False, "normalise": "none"})
    calls = [inputs.audio(300, speaker) for speaker in range(12)]
    settings = {
        "sr": 8000,
        "n_fft": 128,
        "hop_length": 80,
        "window": np.hamming(128).astype(np.float32),
        "center": False,
    }
    settings |= {"n_mels": 22, "fmin": 300, "fmax": 3400, "htk": True, "norm": None}

    def peer(count):
        rows = []
        for samples in calls:
            emphasised = samples - np.float32(0.97) * np.append(samples[0], samples[:-1])
            parts = [emphasised[start : start + 80 * count + 48] for start in range(0, len(samples) - 127, 80 * count)]
            bands = (librosa.feature.melspectrogram(y=part, **settings) for part in parts)
            static = np.hstack(
                [librosa.feature.mfcc(S=librosa.power_to_db(own, top_db=None), n_mfcc=13) for own in bands]
            )
            rows.append(np.vstack([static[1:], librosa.feature.delta(static, width=5, mode="nearest")[1:]]).T)
        return rows

    peer_seconds, theirs = fastest(peer, [3000, 10000, 30000])
    seconds, _ = ours(lambda: [front_end.extract(samples) for samples in calls])
    # librosa's triangles are straight in Hz and ours in mels, so the check gives spkv's routine its filters.
    bank = librosa.filters.mel(sr=8000, n_fft=128, n_mels=22, fmin=300, fmax=3400, htk=True, norm=None).T
    alike = cepstra.cepstra(calls[0], 128, 80, 0.97, 1, np.column_stack([bank, bank.sum(axis=1)]), 12)[:, :12]
    gap = difference(np.hstack([alike, cepstra.delta(alike, 2)]), theirs[0] * np.log(10) / 10)
    compare("MFCC and deltas, 1 h", "librosa", peer_seconds, seconds, 2, gap, 1e-3)


def warping():
    frames = inputs.frames()[:90_000, :25].copy()
    (peer_seconds, theirs), (seconds, found) = (
        timed(lambda: naive.warp(frames, 301), 1),
        ours(lambda: warp(frames, 301)),
    )
    compare("Warping, 90,000 x 25", "a sort per window", peer_seconds, seconds, 30, difference(found, theirs), 1e-6)


def sklearn_sums(ubm, frames, chunk, orders):
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(len(ubm.weights), covariance_type="diag")
    parameters = ubm.weights, ubm.means, ubm.variances**-0.5
    mixture.weights_, mixture.means_, mixture.precisions_cholesky_ = (own.astype(np.float32) for own in parameters)
    sums = np.zeros((len(ubm.weights), 1 + orders * frames.shape[1]))
    for part in chunks(frames, chunk):
        posteriors = np.exp(mixture._estimate_log_prob_resp(part)[1])  # predict_proba, without its checks
        sums += posteriors.T @ np.hstack([np.ones((len(part), 1), np.float32), part, part * part][: 1 + orders])
    return sums[:, :1], sums[:, 1:]


def em():
    frames = inputs.frames()
    for size in 512, 2048:
        ubm = inputs.ubm(size)
        peer_seconds, (counts, sums) = fastest(
            lambda chunk, ubm=ubm: sklearn_sums(ubm, frames, chunk, 2), [256, 1024, 4096]
        )
        seconds, found = ours(
            lambda ubm=ubm: replace(ubm).update(ubm.accumulate([own] for own in chunks(frames, 8192)))
        )
        gap = difference(found.means, sums[:, :33] / counts)
        compare(f"EM step, 200,000 x 33, G={size}", "scikit-learn", peer_seconds, seconds, 2, gap, 1e-4)
        share_of_peak(f"EM step, G={size}", 4 * len(frames) * 67 * size, seconds)


def adaptation():
    ubm, speakers = inputs.ubm(512), inputs.recordings(20, 9000)
    peer_seconds, sums = fastest(
        lambda chunk: [sklearn_sums(ubm, own, chunk, 1) for own in speakers], [256, 1024, 4096]
    )
    seconds, found = ours(lambda: MapModels(ubm, 14, 10).enroll([[own] for own in speakers]))
    gap = difference(found["means"], [(first + 14 * ubm.means) / (counts + 14) for counts, first in sums])
    compare("MAP, 20 x 9,000 frames, G=512", "scikit-learn", peer_seconds, seconds, 2, gap, 1e-4)


def polynomials():
    from sklearn import config_context
    from sklearn.preprocessing import PolynomialFeatures

    frames = inputs.frames("mfcc")[:9000]
    expander = PolynomialFeatures(3, order="F").fit(frames)
    with config_context(assume_finite=True):
        peer_seconds, theirs = fastest(
            lambda chunk: sum(np.ones(len(own), np.float32) @ expander.transform(own) for own in chunks(frames, chunk)),
            [250, 500, 1000, 3000, 9000],
        )
    seconds, found = ours(lambda: glds.monomial_sums(frames, 3), 20)
    compare(
        "GLDS, 9,000 frames",
        "scikit-learn",
        peer_seconds,
        seconds,
        4,
        difference(np.sort(found), np.sort(theirs)),
        1e-4,
    )


def rbf_map():
    from sklearn import config_context
    from sklearn.metrics.pairwise import rbf_kernel

    frames, entries = inputs.frames("mfcc")[:9000], inputs.frames("mfcc")[-5000:]
    with config_context(assume_finite=True, skip_parameter_validation=True):
        peer_seconds, theirs = fastest(
            lambda chunk: sum(rbf_kernel(own, entries, 1 / 50).sum(axis=0) for own in chunks(frames, chunk)) / 9000,
            [128, 512, 2048, 9000],
        )
    seconds, found = ours(lambda: fsns.Fsns(entries, RBF, 0, False).mean_map(frames), 10)
    compare("Mean RBF map, 9,000 x 5,000", "scikit-learn", peer_seconds, seconds, 4, difference(found, theirs), 1e-4)
    share_of_peak("Mean RBF map", 2 * 9000 * 5000 * 27, seconds)


def cholesky():
    points = inputs.frames("mfcc")[::4].astype(float)
    norms = (points**2).sum(axis=1)
    seconds, found = ours(lambda: icd.icd(RBF, points, 5000), 2)
    peer_seconds, (pivots, _) = timed(
        lambda: naive.icd(
            np.ones(len(points)), lambda j: np.exp((2 * (points @ points[j]) - norms - norms[j]) / 50), 5000
        ),
        1,
    )
    compare("ICD, 5,000 of 50,000", "a column at a time", peer_seconds, seconds, 5, np.mean(found != pivots), 0)


def svms():
    from libsvm import svm

    vectors = glds.Glds(3, "none").apply(np.split(inputs.frames("mfcc")[: 768 * 250], 768)).astype(float)
    vectors = np.random.default_rng(0).permutation(vectors - vectors.mean(axis=0))
    gram = vectors @ vectors.T
    gram /= gram[:396, :396].diagonal().mean() - gram[:396, :396].mean()
    problem = svm.svm_problem(
        [-1] * 396 + [1], [dict(enumerate([i, *own])) for i, own in enumerate(gram[:397, :397], 1)], True
    )
    parameter = svm.svm_parameter(f"-t 4 -c {solver.HARD_MARGIN} -e {solver.TOLERANCE} -h 0 -q")
    svm.libsvm.svm_set_print_string_function(parameter.print_func)

    def peer():
        biases = []
        for target in range(396, 768):
            for i, value in enumerate(gram[target, :396].tolist()):
                problem.x_space[i][397].value = problem.x_space[396][i + 1].value = value
            problem.x_space[396][397].value = gram[target, target]
            biases.append(-svm.toPyModel(svm.libsvm.svm_train(problem, parameter)).rho[0])
        return biases

    def own():
        against = solver.AgainstImpostors(gram[:396, :396], solver.HARD_MARGIN)
        return [against.train(gram[t : t + 1, :396], gram[t : t + 1, t : t + 1]).bias for t in range(396, 768)]

    (peer_seconds, theirs), (seconds, found) = timed(peer, 5), ours(own)
    compare(
        "372 SVMs, 396 impostors", "libsvm, nodes reused", peer_seconds, seconds, 1, difference(found, theirs), 1e-3
    )


def evaluation():
    import pandas
    from llreval.pav_rocch import PAV, ROCCH

    rng = np.random.default_rng(0)
    labels = rng.random(10**6) < 0.05
    names = [f"model{i // 1000:05d} segment{i % 1000:05d}" for i in range(10**6)]
    write("key", "".join(f"{name} {'target' if label else 'nontarget'}\n" for name, label in zip(names, labels)))
    lines = [f"{name} {score:.6f}\n" for name, score in zip(names, rng.normal(3 * labels))]

    def with_dictionary():
        scores = dict(line.rsplit(" ", 1) for line in Path("scores").read_text().splitlines())
        key = [line.rsplit(" ", 1) for line in Path("key").read_text().splitlines()]
        return np.array([float(scores[name]) for name, _ in key]), np.array([label == "target" for _, label in key])

    def with_pandas():
        ids = {"model": "category", "test": "category"}
        scores = pandas.read_csv("scores", sep=" ", names=[*ids, "score"], dtype=ids)
        joined = pandas.read_csv("key", sep=" ", names=[*ids, "label"], dtype="category").merge(scores, on=list(ids))
        return joined["score"].to_numpy(), (joined["label"] == "target").to_numpy()

    def peer(read):
        scores, is_target = read()
        hull = ROCCH(PAV(scores, is_target.astype(int)))
        return hull.EER(), hull.Bayes_error_rate(np.log(0.1 / 0.99)) * 1.09

    for order, shuffled in ("in the key's order", lines), ("shuffled", rng.permutation(lines)):
        write("scores", "".join(shuffled))
        seconds, found = ours(lambda: api.evaluate(*api.read_scores("scores", "key")))
        for name, read in (
            ("llreval, files read in plain Python", with_dictionary),
            ("llreval with pandas", with_pandas),
        ):
            peer_seconds, (eer, dcf) = timed(lambda read=read: peer(read))
            gap = max(abs(found["eer"] / eer - 1), abs(found["min_dcf"] / dcf - 1))  # its EER is the convex hull's
            compare(f"EER and minDCF, 1M trials, {order}", name, peer_seconds, seconds, 2, gap, 5e-3)


WORKLOADS = [mfcc, warping, em, adaptation, polynomials, rbf_map, cholesky, svms, evaluation]
