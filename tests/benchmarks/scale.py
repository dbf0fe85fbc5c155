"""The recipe at the thesis's size, and the stages at ten times libritel's, on generated audio and all CPUs."""

import random
from collections import defaultdict
from pathlib import Path

import numpy as np

from spkv import parallel
from spkv.corpora.split import Corpus, by_speaker
from spkv.corpora.synthetic import generate
from spkv.flow.preparing import write_corpus
from spkv.io import stamps
from spkv.io.datadir import DataSet
from spkv.io.trials import make_trials
from tests.benchmarks import inputs
from tests.benchmarks.timing import heads, row, shell, stage, timed
from tests.helpers import ROOT, write

HEADS = heads("Input", "Stage", "Seconds", "Peak MB")


def thesis():
    """The thesis's 2,604 sides and 24,856 trials."""
    parallel.set_threads(2)
    data, rng = generate(Path("audio"), 530, 5, 300, 0), random.Random(0)
    groups, sets = iter(by_speaker(data).values()), {}
    for name, size, models, trials in (
        ("world", 283, 0, 0),
        ("cohort", 113, 0, 0),
        ("dev", 549, 181, 7062),
        ("eval", 1659, 372, 17794),
    ):
        own = [recording for _ in range(-(-size // 5)) for recording in next(groups)][:size]
        sets[name] = DataSet(own, data.labels)
        if models:
            names, speaker = rng.sample([recording.id for recording in own], size), data.labels.speakers
            pairs = [(m, t, speaker[m] == speaker[t]) for m in names[:models] for t in names[models:]]
            rows = [pair for pair in pairs if pair[2]]
            rows += rng.sample([pair for pair in pairs if not pair[2]], trials - len(rows))
            sets[name] = DataSet(own, data.labels, {model: [model] for model in names[:models]}, make_trials(rows))
    write_corpus(Corpus(sets), Path("data"), [])
    seconds = timed(lambda: shell(f"'{ROOT}/recipes/nist05/run.sh' --data data --exp exp", OMP_NUM_THREADS=""), 1)[0]
    stages = defaultdict(list)
    for note in stamps.recorded(Path("exp")):
        stages[note["stage"]].append(note)
    for name, notes in stages.items():
        row(
            "2,604 x 300 s",
            name,
            f"{sum(n['seconds'] for n in notes):.1f}",
            f"{max(n['megabytes'] for n in notes):,.0f}",
        )
    row("2,604 x 300 s", "the whole recipe", f"{seconds:.0f}", "")
    shell("rm -r audio exp")


def measure(label, commands):
    for command in commands:
        seconds, peak = stage(command)
        row(label, command.split()[0], f"{seconds:.1f}", peak)


def recordings():
    """Libritel has 1,816 recordings; each here is a model too, with 25 trials."""
    inputs.save_audio("clips", 10, 30)
    for count in 1816, 18160:
        Path(f"links{count}").mkdir()
        for i in range(count):  # a path each: recordings that share a path are cut from one decoding
            Path(f"links{count}/{i}.wav").symlink_to(f"../clips/r{i % 10:06d}.wav")
        write("wav.scp", "".join(f"r{i} links{count}/{i}.wav\n" for i in range(count)))
        write("trials", "".join(f"r{i} r{(i + 7 * k) % count}\n" for i in range(count) for k in range(25)))
        measure(f"{count:,} x 30 s", ["extract wav.scp feats.h5", "train-ubm --iterations 2 feats.h5 ubm.h5"])
        shell("spkv train-expansion supervector --ubm ubm.h5 feats.h5 e.h5")
        shell("spkv extract --augment 50 clips copies.h5; spkv expand e.h5 copies.h5 impostors.h5")
        measure(
            f"{count:,} x 30 s",
            [
                "adapt ubm.h5 feats.h5 gmms.h5",
                "expand e.h5 feats.h5 vectors.h5",
                "train-svm --impostors impostors.h5 vectors.h5 svms.h5",
                "score --trials trials svms.h5 vectors.h5 scores",
            ],
        )


def trials():
    """Sparse lists: 100 trials for each model."""
    rng = np.random.default_rng(0)
    for models in 10_000, 100_000:
        inputs.save_vectors("v.h5", rng.normal(size=(models, 200)))
        steps = rng.choice(models, 100, replace=False)
        with open("key", "w") as file:
            for m in range(models):
                file.writelines(
                    f"r{m:06d} r{t:06d} {'non' * bool(k)}target\n"
                    for k, t in enumerate(((m + steps) % models).tolist())
                )
        commands = [
            "score --backend cosine --trials key v.h5 v.h5 scores",
            "tnorm --cohort scores scores out",
            "eval scores key",
        ]
        measure(f"{100 * models:,} trials", commands)


WORKLOADS = [thesis, recordings, trials]
