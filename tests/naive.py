"""Each equation as written, in float64, with no regard for speed."""

from itertools import combinations_with_replacement

import numpy as np
from libsvm import svmutil
from scipy.fft import dct
from scipy.special import logsumexp, ndtri


def log_terms(gmm, frames, means=None):
    """log w_g N(x_t; mu_g, S_g), (T, G)."""
    deviations = frames.astype(float)[:, None] - (gmm.means if means is None else means)
    return np.log(gmm.weights) - 0.5 * (deviations**2 / gmm.variances + np.log(2 * np.pi * gmm.variances)).sum(axis=2)


def posteriors(gmm, frames, means=None):
    terms = log_terms(gmm, frames, means)
    return np.exp(terms - logsumexp(terms, axis=1, keepdims=True))


def map_means(gmm, frames, relevance):
    gamma = posteriors(gmm, frames)
    return (gamma.T @ frames + relevance * gmm.means) / (gamma.sum(axis=0) + relevance)[:, None]


def top_llr(gmm, means, frames, top):
    background, own = log_terms(gmm, frames), log_terms(gmm, frames, means)
    best = np.argsort(-background, axis=1)[:, :top]
    return np.mean([logsumexp(o[b]) - logsumexp(u[b]) for o, u, b in zip(own, background, best)])


def gradient(gmm, frames, parts, means=None):
    """Eq. 5.17 to 5.19, averaged over frames."""
    gamma = posteriors(gmm, frames, means)[:, :, None]
    deviations = frames[:, None] - (gmm.means if means is None else means)
    blocks = {
        "weights": gamma / gmm.weights[:, None],
        "means": gamma * deviations / gmm.variances,
        "variances": gamma / (2 * gmm.variances) * (deviations**2 / gmm.variances - 1),
    }
    return np.concatenate([blocks[part].mean(axis=0).ravel() for part in parts])


def cepstra(samples, front_end):
    """c1..cN and the log energy."""
    x = samples.astype(float)
    y = x - front_end.preemphasis * np.append(x[0], x[:-1])
    size = 2 ** int(np.ceil(np.log2(front_end.window)))
    hz = np.arange(size // 2 + 1) * front_end.rate / size
    scale = (lambda f: 1127 * np.log(1 + f / 700)) if front_end.scale == "mel" else (lambda f: f)
    edges = np.linspace(scale(front_end.low_hz), scale(front_end.high_hz), front_end.filters + 2)
    bank = np.array([np.interp(scale(hz), edges[i : i + 3], [0, 1, 0]) for i in range(front_end.filters)])
    count, times = front_end.tapers, np.arange(1, front_end.window + 1) / (front_end.window + 1)
    sines = [np.sqrt((1 + np.cos(np.pi * k / count)) / 2) * np.sin(np.pi * (k + 1) * times) for k in range(count)]
    rows, windows = [], np.array(sines if count > 1 else [np.hamming(front_end.window)])
    for start in range(0, len(y) - front_end.window + 1, front_end.shift):
        power = (np.abs(np.fft.rfft(y[start : start + front_end.window] * windows, size)) ** 2).sum(axis=0)
        energy = power[(hz >= front_end.low_hz) & (hz <= front_end.high_hz)].sum()
        rows.append([*dct(np.log(bank @ power), norm="ortho")[1 : front_end.cepstra + 1], np.log(energy)])
    return np.array(rows)


def delta(values, reach):
    times, lags = np.arange(len(values)), np.arange(-reach, reach + 1)
    return sum(lag * values[np.clip(times + lag, 0, len(values) - 1)] for lag in lags) / (lags**2).sum()


def warp(frames, size):
    """Sort each window, and look the frame up in it."""
    size, out = min(size, len(frames)), np.empty(frames.shape)
    for t, frame in enumerate(frames):
        start = np.clip(t - size // 2, 0, len(frames) - size)
        rank = 1 + (np.sort(frames[start : start + size], axis=0) > frame).sum(axis=0)
        out[t] = ndtri((size + 0.5 - rank) / size)
    return out


def kernel(k, x, y):
    x, y = x.astype(float), y.astype(float)
    if k.name in ("rbf", "cauchy", "laplace"):
        r = np.linalg.norm(x[:, None] - y, axis=2) / k.rho
        return {"rbf": np.exp(-(r**2) / 2), "cauchy": 1 / (1 + r**2), "laplace": np.exp(-r)}[k.name]
    if k.name == "linear":
        return x @ y.T
    values = (k.offset + x @ y.T) ** k.degree
    own = [(k.offset + (v * v).sum(axis=1)) ** k.degree for v in (x, y)]
    return values / np.sqrt(np.outer(*own)) if k.spherical else values


def icd(diagonal, column, size):
    """Table A.6, a column at a time: the pivots, and the sum of residuals after each."""
    residuals, factor, pivots, sums = diagonal.copy(), np.empty((size, len(diagonal))), [], []
    for step in range(size):
        pivots.append(pivot := int(residuals.argmax()))
        factor[step] = (column(pivot) - factor[:step, pivot] @ factor[:step]) / np.sqrt(residuals[pivot])
        residuals -= factor[step] ** 2
        sums.append(residuals.sum())
    return pivots, np.array(sums)


def monomials(frames, degree):
    subsets = [s for power in range(degree + 1) for s in combinations_with_replacement(range(frames.shape[1]), power)]
    return np.array([frames.astype(float)[:, list(subset)].prod(axis=1) for subset in subsets]).T


def svm_decisions(gram, labels, test_kernel, cost):
    """libsvm's own Python interface on a precomputed kernel; positive for the +1 class."""

    def numbered(matrix):
        return [dict(enumerate([i, *row])) for i, row in enumerate(matrix.tolist(), 1)]

    problem = svmutil.svm_problem(list(labels), numbered(gram), isKernel=True)
    model = svmutil.svm_train(problem, f"-t 4 -c {cost} -e 1e-7 -q")
    values = svmutil.svm_predict([0] * len(test_kernel), numbered(test_kernel), model, "-q")[2]
    return np.array(values)[:, 0] * model.get_labels()[0]


def speaker_svm(gram, impostors, targets, cost=1000):
    """`gram` covers the impostors, the targets, then the tests."""
    training, own = impostors + targets, gram[:impostors, :impostors]
    labels = [-1] * impostors + [1] * targets
    spread = own.diagonal().mean() - own.mean()
    return svm_decisions(gram[:training, :training], labels, gram[training:, :training], cost / spread)


def error_rates(scores, is_target):
    thresholds = [*sorted(set(scores)), np.inf]
    return np.array([[(scores[is_target] < t).mean(), (scores[~is_target] >= t).mean()] for t in thresholds]).T


def speech_odds(samples, rate, weights):
    w, size = {name: value.astype(float) for name, value in weights.items()}, round(0.032 * rate)
    count, taper = len(samples) // (2 * size), np.hanning(size + 2)[1:-1]
    spectra = [np.abs(np.fft.rfft(samples[t * size :][:size] * taper))[4:116] for t in range(2 * count)]
    hidden = []
    for t, own in enumerate(spectra):
        change = np.tanh(np.log(own @ own / (spectra[t - 1] @ spectra[t - 1])) / 4) if t else 0
        earlier = [spectra[t - lag] / np.linalg.norm(spectra[t - lag]) if t >= lag else 0 * own for lag in (1, 2, 4)]
        cues = [*(own**2 / (own @ own)) ** 0.25, change, *(own @ other / np.linalg.norm(own) for other in earlier)]
        hidden.append(np.maximum(cues @ w["window"] + w["window_bias"], 0))
    state = [np.maximum(np.append(*hidden[2 * t : 2 * t + 2]) @ w["pair"] + w["pair_bias"], 0) for t in range(count)]
    for dilation, taps, bias in zip((1, 2, 4, 8, 16), w["context"], w["context_bias"]):
        reach = [[(k, t + (k - 1) * dilation) for k in range(3)] for t in range(count)]
        sums = [sum(state[u] @ taps[k] for k, u in own if 0 <= u < count) for own in reach]
        state = [own + np.maximum(total + bias, 0) for own, total in zip(state, sums)]
    return np.array(state) @ w["output"] + w["output_bias"]
