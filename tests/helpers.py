"""Running stages and recipes, and making small inputs."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile
from click.testing import CliRunner

from spkv.cli import main
from spkv.corpora.synthetic import PHONES, Voice, speak
from spkv.gmm.model import Gmm
from spkv.io.scores import read_scores

ROOT = Path(__file__).parent.parent
PROGRAM = str(Path(sys.executable).with_name("spkv"))
PATH = os.pathsep.join([str(Path(PROGRAM).parent), str(ROOT / "tests"), os.environ["PATH"]])
ENVIRONMENT = os.environ | {"SPKV": PROGRAM, "PATH": PATH}
LIGHT = "--cmd", "launch.sh"  # for recipes whose test is not about launching
# Options of Popen for a job as a terminal starts it: in a process group of its own, and open to Ctrl-C.
FOREGROUND = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}


def spkv(*parts, status=0):
    """Run a stage in this process. Strings are split like a shell's words; anything else is one argument."""
    words = [word for part in parts for word in (shlex.split(part) if isinstance(part, str) else [str(part)])]
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def refusal(*parts):
    return spkv(*parts, status=1).stderr


def recipe_command(*arguments, script="nist05/run.sh"):
    return [str(word) for word in (ROOT / "recipes" / script, "--config", ROOT / "tests/small.conf", *arguments)]


def run_recipe(*arguments, script="nist05/run.sh", status=0, **options):
    options.setdefault("env", ENVIRONMENT)
    done = subprocess.run(recipe_command(*arguments, script=script), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


def scores_of(path):
    scores = read_scores(Path(path))
    return {scores.name(trial): value for trial, value in enumerate(scores.values.tolist())}


def assert_same_scores(first, second, tolerance=2e-4):
    """The same trials in the same order, and scores within `tolerance` of their spread."""
    ours, theirs = scores_of(first), scores_of(second)
    assert list(ours) == list(theirs)
    values = np.array([list(ours.values()), list(theirs.values())])
    np.testing.assert_allclose(*values, rtol=0, atol=tolerance * values.std())


def voice(seconds=2.0, seed=0):
    return speak(Voice(PHONES, 150), seconds, np.random.default_rng(seed))


def write_audio(path, samples=None, rate=8000, **options):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, voice() if samples is None else samples, rate, **options)
    return path


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def sphere_bytes(data, **fields):
    lines = [f"{k} -i {v}" if isinstance(v, int) else f"{k} -s{len(v)} {v}" for k, v in fields.items()]
    return "\n".join(["NIST_1A", "   1024", *lines, "end_head\n"]).encode().ljust(1024) + data


def random_gmm(rng, size=8, d=4, spread=1.0):
    return Gmm(rng.dirichlet(np.full(size, 5)), spread * rng.normal(size=(size, d)), rng.uniform(0.4, 1.5, (size, d)))


def draw(gmm, count, rng, shift=0.0):
    chosen = rng.choice(len(gmm.weights), count, p=gmm.weights)
    return rng.normal((gmm.means + shift)[chosen], np.sqrt(gmm.variances[chosen])).astype(np.float32)


def speakers_of(gmm, count, rng, frames=200):
    return [draw(gmm, frames, rng, rng.normal(0, 0.3, gmm.means.shape)) for _ in range(count)]
