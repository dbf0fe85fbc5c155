"""The root attributes of an archive, and the rule for which files belong together."""

from dataclasses import dataclass

FORMAT_VERSION = 1

# kind: (how messages call it, the stage that makes it)
KINDS = {
    "features": ("features", "extract"),
    "ubm": ("a UBM", "train-ubm"),
    "gmms": ("adapted GMMs", "adapt"),
    "dictionary": ("a dictionary", "icd"),
    "expansion": ("an expansion", "train-expansion"),
    "vectors": ("vectors", "expand"),
    "svms": ("SVMs", "train-svm"),
    "transform": ("a transform", "train-transform"),
    "backend": ("a back end", "train-backend"),
    "statistics": ("training statistics", "train-ubm --job"),
    "scores": ("scores", "score"),
    "fusion": ("fusion weights", "train-fusion"),
    "system": ("a system", "bundle"),
    "speakers": ("enrolled speakers", "enroll"),
}

COLLECTIONS = ("features", "vectors", "gmms", "svms")  # the kinds with ids
PRIVATE = ("speakers", "gmms", "svms")  # voice models of enrolled people

# The dataset that holds one item per id, for the kinds that stages take as input.
ITEMS = {"features": "frames", "vectors": "vectors", "gmms": "means"}


@dataclass(frozen=True)
class Header:
    kind: str
    fingerprint: str  # of the front end and models that the contents depend on
    lineage: str  # the same in words, such as "lfcc (33) > ubm > supervector"
    accepts: str = ""  # for a model: the fingerprint of what it can be applied to
    command: str = ""
    run: str = ""  # a digest of the options and inputs, the same for all the jobs of a run
    job: str = ""  # "J-of-N.h5" in a shard
    # Older files lack these two. Empty means unknown, which agrees with anything.
    scoring: str = ""  # the method behind the scores that it holds, gives or takes; see origins.py
    source: str = ""  # for statistics, a digest of their features; for a system, of its calibration
