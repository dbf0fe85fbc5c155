import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command line does

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from tests.helpers import ROOT, run_recipe, spkv

settings.register_profile(
    "quick", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Prepared synthetic sets."""
    folder = tmp_path_factory.mktemp("corpus") / "my corpus é"
    spkv("prepare synthetic --speakers 40 --sessions 3 --seconds 5", folder)
    return folder


@pytest.fixture(scope="session")
def made(corpus, tmp_path_factory):
    """Archives from the stages, to read but not to change."""
    folder = tmp_path_factory.mktemp("made")
    for name in "world", "dev":
        spkv("extract", corpus / name, folder / f"{name}.h5")
    spkv("train-ubm --components 16 --iterations 3", folder / "world.h5", folder / "ubm.h5")
    spkv("train-expansion supervector --ubm", folder / "ubm.h5", folder / "world.h5", folder / "supervector.h5")
    for name in "world", "dev":
        spkv("expand", folder / "supervector.h5", folder / f"{name}.h5", folder / f"{name}-vectors.h5")
        spkv("adapt", folder / "ubm.h5", folder / f"{name}.h5", folder / f"{name}-gmms.h5")
    return folder


@pytest.fixture(scope="session")
def experiment(corpus, tmp_path_factory):
    """The default recipe, finished."""
    exp = tmp_path_factory.mktemp("experiment") / "my exp"
    run_recipe("--data", corpus, "--exp", exp)
    return exp


@pytest.fixture
def shared():
    if not (folder := ROOT.parent / "shared").is_dir():
        pytest.skip("needs real recordings in ../shared")
    return folder


@pytest.fixture
def kaldi():
    """The folder of Kaldi's programs."""
    found = shutil.which("copy-feats", path=os.environ.get("KALDI_BIN"))
    return Path(found).parent if found else pytest.skip("needs Kaldi's programs, in KALDI_BIN or on the PATH")
