"""Score normalisation against a cohort (thesis eq. 2.2)."""

import numpy as np

from spkv.protocols import Array


def cohort_moments(scores: Array, groups: Array, count: int, top: int = 0) -> tuple[Array, Array]:
    """The mean and standard deviation of each group's scores, or of its `top` highest."""
    if top:
        order = np.argsort(-scores)
        order = order[np.argsort(groups[order], kind="stable")]
        ranked = groups[order]
        kept = order[np.arange(len(order)) - np.searchsorted(ranked, np.arange(count))[ranked] < top]
        scores, groups = scores[kept], groups[kept]
    sizes = np.bincount(groups, minlength=count).clip(1)
    means = np.bincount(groups, scores, count) / sizes
    return means, np.sqrt(np.bincount(groups, (scores - means[groups]) ** 2, count) / sizes)
