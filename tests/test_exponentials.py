import subprocess
import sys

import numpy as np
import pytest

from spkv import api, exponentials
from tests.helpers import ROOT, scores_of, spkv

ORACLE_TESTS = ["tests/gmm", "tests/kernels", "tests/svm", "-k", "not top_n or 0.4"]  # one top-N case: they are slow
# What other CPUs, or larger jobs, would use.
CHOICES = {
    "AVX-512": ("X86_V4", "pass"),
    "NumPy's exp": ("baseline", "pass"),
    "compiled": ("baseline", "e.WORTH_COMPILING = 0; e.expect(1)"),
}


def test_the_compiled_loop(rng):
    x = np.concatenate([rng.uniform(-87, 88, 10**5), rng.normal(size=10**5)]).astype(np.float32)
    edges = np.array([0, -88, -1e30, -np.inf, 89, 1e30, np.inf, np.nan], np.float32)
    found = np.concatenate([x, edges])
    exponentials.compiled_exp()(found, -88, 89)
    errors = np.abs(found[: len(x)] / np.exp(x.astype(float)) - 1)
    assert (errors < 2.5e-7 + np.abs(np.spacing(x)) / 2).all()  # float32's own error, in the result and in x
    np.testing.assert_array_equal(found[len(x) :], [1, 0, 0, 0, np.inf, np.inf, np.inf, np.nan])


@pytest.mark.parametrize("loop", [lambda: None, exponentials.compiled_exp])
def test_limits_clip_before_the_power(loop, monkeypatch):
    monkeypatch.setattr(exponentials, "_loop", loop())
    found = exponentials.exp(np.array([-np.inf, -4, 1, 3, 200], np.float32), (-3, 2))
    np.testing.assert_array_equal(found, exponentials.exp(np.array([-3, -3, 1, 2, 2], np.float32)))


@pytest.mark.parametrize("choice", CHOICES)
def test_every_choice_passes_the_oracle_tests(choice):
    target, setup = CHOICES[choice]
    script = f"""
import numpy.lib.introspect, pytest
numpy.lib.introspect.opt_func_info = lambda name: {{"exp2": {{"ff": {{"current": "{target}"}}}}}}
import spkv.exponentials as e
{setup}
raise SystemExit(pytest.main(["-qx", "-p", "no:cacheprovider", *{ORACLE_TESTS}]))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_stages_say_how_much_work_they_have(made, monkeypatch):
    counts = []
    monkeypatch.setattr(exponentials, "expect", counts.append)
    feats, frames = made / "dev.h5", sum(len(own) for _, own in api.read_archive(made / "dev.h5"))
    spkv("train-ubm --components 8 --iterations 3", feats, "ubm.h5")
    spkv("adapt --top 5 ubm.h5", feats, "gmms.h5")
    spkv("score gmms.h5", feats, "scores")
    spkv("icd --size 20", feats, "dictionary.h5")
    for kind in "fisher --ubm ubm.h5", "fsns --dictionary dictionary.h5", "glds":
        spkv(f"train-expansion {kind}", feats, "expansion.h5")
        spkv("expand expansion.h5", feats, "vectors.h5")
    assert [count / frames for count in counts] == [8 * 3, 8, 5 * len(scores_of("scores")) / 24, 8, 8, 20, 20, 0, 0]
