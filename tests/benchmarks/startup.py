"""What a shell loop pays on each call."""

import shlex
import shutil
import subprocess
import sys

from tests.benchmarks.timing import heads, row, shell, timed, verdict
from tests.helpers import ENVIRONMENT, PROGRAM, run_recipe

HEADS = heads("Command", "ms", "Baseline imports", "Baseline ms", "Ratio", "Target")
# Each command, and the libraries beyond numpy and h5py that it cannot do without.
STAGES = [
    ("extract d/dev feats.h5", "soundfile"),
    ("train-ubm --components 4 --iterations 2 feats.h5 ubm.h5", ""),
    ("adapt ubm.h5 feats.h5 gmms.h5", ""),
    ("icd --size 10 --sample 100 feats.h5 dictionary.h5", "scipy.linalg"),
    ("train-expansion supervector --ubm ubm.h5 feats.h5 expansion.h5", ""),
    ("expand expansion.h5 feats.h5 v.h5", ""),
    ("train-transform nap --rank 2 --data d/dev v.h5 nap.h5", "scipy.linalg"),
    ("transform nap.h5 v.h5 out.h5", ""),
    ("train-backend plda --data d/dev v.h5 plda.h5", ""),
    ("copy --ids d/dev/utt2spk v.h5 out.h5", ""),
    ("train-svm --impostors impostors.h5 v.h5 svms.h5", "libsvm.svm"),
    ("score gmms.h5 feats.h5 scores", ""),
    ("tnorm --cohort scores scores out", ""),
    ("znorm --cohort scores scores out", ""),
    ("snorm --z-cohort scores --t-cohort scores scores out", ""),
    ("train-fusion --key d/dev/trials scores fusion.h5", ""),
    ("fuse fusion.h5 scores out", ""),
    ("eval scores d/dev/trials", ""),
    ("plot det --key d/dev/trials scores det.png", "matplotlib.figure"),
    ("report exp glds", "matplotlib.figure"),
    ("bundle feats.h5 gmms.h5 system.h5", ""),
    ("verify exp/system.h5 a.wav a.wav", "soundfile"),
    ("enroll --replace --name a exp/system.h5 a.wav speakers.h5", "soundfile"),
    ("identify exp/system.h5 speakers.h5 a.wav", "soundfile"),
    ("apply exp/system.h5 d/dev out", "soundfile"),
    ("degrade d/dev fresh", "soundfile"),
    ("prepare data d fresh", ""),
    ("run log true", ""),
    ("info feats.h5", ""),
    ("validate d", "soundfile"),
]


def milliseconds(*command):
    environment = {name: value for name, value in ENVIRONMENT.items() if name != "OMP_NUM_THREADS"}

    def once():
        shutil.rmtree("fresh", ignore_errors=True)
        return timed(lambda: subprocess.run(command, env=environment, check=True, capture_output=True), 1)[0]

    return 1000 * min(once() for _ in range(7))


def measure(command, imports, target):
    own, baseline = (
        milliseconds(PROGRAM, *shlex.split(command)),
        milliseconds(sys.executable, "-c", f"import {imports}"),
    )
    ratio = own / baseline
    row(command.split()[0], f"{own:.0f}", imports, f"{baseline:.0f}", f"{ratio:.2f}x", verdict(target, ratio <= target))


def stages():
    measure("--help", "click", 3)
    shell("spkv prepare synthetic --speakers 16 --sessions 2 --seconds 2 d; spkv extract d/eval other.h5")
    run_recipe("--data", "d", "--exp", "exp", "--systems", "glds ubm-gmm", "--deploy", "ubm-gmm")
    shutil.copy("d/audio/synthetic00000/session0/take0.wav", "a.wav")
    for command, extra in STAGES:
        if command.startswith("train-svm"):
            shell("spkv expand expansion.h5 other.h5 impostors.h5")
        measure(command, f"numpy, h5py, {extra}".strip(", "), 2)


WORKLOADS = [stages]
