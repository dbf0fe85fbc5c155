"""Sizes that nothing was tuned to. A steady cost per unit of work shows that none falls off a cliff."""

import numpy as np

from tests.benchmarks import inputs
from tests.benchmarks.timing import heads, row, stage

HEADS = heads("Input", "Stage", "Seconds", "Peak MB", "Cost")


def lengths():
    for count, seconds in (5400, 2), (360, 30), (3, 3600):
        inputs.save_audio(f"audio{count}", count, seconds)
        for name, command in {
            "extract lfcc": f"extract audio{count} feats.h5",
            "extract mfcc": f"extract --preset mfcc audio{count} mfcc.h5",
            "train-ubm": "train-ubm --iterations 2 feats.h5 ubm.h5",
            "train-expansion fisher": "train-expansion fisher --ubm ubm.h5 feats.h5 expansion.h5",
            "expand fisher": "expand expansion.h5 feats.h5 vectors.h5",
        }.items():
            taken, peak = stage(command)
            row(f"{count:,} x {seconds:,} s", name, f"{taken:.2f}", peak, f"{taken / 3:.2f} s per hour")


def sizes():
    rng = np.random.default_rng(0)
    for d, components in (13, 64), (20, 300), (60, 1024), (39, 4096):
        mixing = rng.normal(size=(66, d)).astype(np.float32) / 8
        inputs.save_features(
            "feats.h5", [np.hstack([x, np.roll(x, 5, 0)]) @ mixing for x in inputs.recordings(100, 5000)]
        )
        stage(f"train-ubm --components {components} --iterations 0 feats.h5 start.h5")
        pairs = 500_000 * components
        for name, command, work, unit in (
            ("train-ubm", "train-ubm --init start.h5 --iterations 3 feats.h5 ubm.h5", 3 * pairs, "frame and component"),
            ("adapt", "adapt ubm.h5 feats.h5 gmms.h5", pairs, "frame and component"),
            ("score", "score gmms.h5 feats.h5 scores", 500_000 * 100, "frame and model"),
            ("train-expansion glds", "train-expansion glds feats.h5 glds.h5", 200_000, "frame"),
            ("expand glds", "expand glds.h5 feats.h5 vectors.h5", 500_000, "frame"),
        ):
            taken, peak = stage(command)
            row(f"d={d}, G={components:,}", name, f"{taken:.2f}", peak, f"{1e9 * taken / work:.1f} ns per {unit}")


WORKLOADS = [lengths, sizes]
