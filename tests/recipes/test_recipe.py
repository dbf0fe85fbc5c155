import csv
import fcntl
import os
import random
import resource
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from spkv import api
from spkv.corpora.synthetic import PHONES, Voice, speak
from spkv.io.scores import read_scores
from tests.helpers import (
    ENVIRONMENT,
    FOREGROUND,
    LIGHT,
    PROGRAM,
    ROOT,
    assert_same_scores,
    recipe_command,
    run_recipe,
    spkv,
    write,
    write_audio,
)
from tests.jobs.conftest import wait_until

DEFAULT = ["ubm-gmm", "ubm-gmm-tnorm", "glds", "fsns", "supervector", "fisher"]
ONE = "--exp", "exp", "--systems", "supervector", "--deploy", "none"


def results(exp):
    with open(Path(exp, "results.tsv")) as file:
        return {(row["system"], row["set"]): row for row in csv.DictReader(file, delimiter="\t")}


def dates(exp):
    return {path.relative_to(exp).as_posix(): path.stat().st_mtime_ns for path in Path(exp).rglob("[!.]*.h5")}


def test_the_default_six(experiment):
    table = results(experiment)
    assert list(table) == [(system, name) for system in DEFAULT for name in ("dev", "eval")]
    dev, tested = (
        api.read_scores(experiment / f"scores/glds.{s}", experiment / f"data/{s}/trials") for s in ("dev", "eval")
    )
    expected = api.evaluate(*tested, threshold=api.evaluate(*dev)["min_dcf_threshold"])
    for name in "eer", "min_dcf", "act_dcf":
        assert float(table["glds", "eval"][name]) == pytest.approx(expected[name], abs=1e-6)


def test_three_jobs_give_the_very_same_system(corpus, experiment):
    run_recipe("--data", corpus, "--exp", "exp", "--nj", 3, "--systems", "ubm-gmm fsns supervector", *LIGHT)
    for name in "ubm-gmm.dev", "fsns.eval", "supervector.dev", "supervector.eval":
        assert Path("exp/scores", name).read_bytes() == (experiment / "scores" / name).read_bytes()
    audio = next(corpus.rglob("*.wav"))
    spkv("enroll --name a", experiment / "system.h5", audio, "speakers.h5")
    assert spkv("identify exp/system.h5 speakers.h5", audio).stdout.startswith("a ")


def test_training_may_be_split_too(corpus, experiment):
    config = write("my.conf", (ROOT / "tests/small.conf").read_text() + "training_jobs=3")
    run_recipe("--data", corpus, *ONE, "--systems", "ubm-gmm glds", "--config", config, *LIGHT)
    assert Path("exp/stats/glds/3-of-3.h5").exists() and Path("exp/stats/ubm16-lfcc/step1/3-of-3.h5").exists()
    for name in "ubm-gmm.dev", "glds.eval":
        assert_same_scores(f"exp/scores/{name}", experiment / "scores" / name)


def test_evals_labels_change_no_score(corpus, experiment):
    shutil.copytree(corpus, "data")
    lines = (line.rsplit(maxsplit=1) for line in (corpus / "eval/trials").read_text().splitlines())
    write("data/eval/trials", "".join(f"{trial} {int(label != 'target')}\n" for trial, label in lines))
    run_recipe("--data", "data", "--exp", "exp", "--systems", "ubm-gmm-tnorm supervector", *LIGHT)
    for name in "scores/ubm-gmm-tnorm.eval", "scores/supervector.eval", "calibrated/supervector.eval":
        assert Path("exp", name).read_bytes() == (experiment / name).read_bytes()
    flipped, true = (float(results(exp)["supervector", "eval"]["eer"]) for exp in ("exp", experiment))
    assert flipped == pytest.approx(1 - true, abs=0.02)


@pytest.fixture(scope="module")
def distinct_voices(tmp_path_factory):
    """Easier than the usual corpus, so that a system that works at all is far from chance."""
    folder = tmp_path_factory.mktemp("voices")
    for speaker in range(40):
        rng = np.random.default_rng(speaker)
        own = Voice(PHONES, 160).varied(rng, 0.08)
        for session in range(3):
            write_audio(folder / f"s{speaker}/{session}.wav", speak(own.varied(rng, 0.01), 8, rng))
    return folder


@pytest.mark.parametrize(
    "systems",
    [
        " ".join(DEFAULT) + " fusion fsms-nap-asnorm glds-ztnorm",
        "product top vector-svm pairs ivector linear.svm-tnorm",
    ],
)
def test_each_system_tells_voices_apart(systems, distinct_voices):
    config = write("my.conf", (ROOT / "tests/small.conf").read_text() + "ivector_rank=40")
    options = "--exp", "exp", "--systems", systems, "--deploy", "none", "--config", config, *LIGHT
    run_recipe("--audio", distinct_voices, *options, script="custom/run.sh")
    errors = {key: float(row["eer"]) for key, row in results("exp").items()}
    assert len(errors) == 2 * len(systems.split()) and max(errors.values()) < 0.15, errors
    if "fusion" in systems:
        decisions = {line.split()[3] for line in Path("exp/decisions/fusion.eval").read_text().splitlines()}
        assert decisions == {"accept", "reject"}
        negatives = set(Path("exp/data/world/utt2spk").read_text().split()[::2])
        assert negatives.isdisjoint(read_scores(Path("exp/raw-scores/glds-world/dev-cohort")).tests)
        assert (
            "same-speaker cohort scores left out"
            in Path("exp/log/raw-scores.glds-world.cohort-dev.z.1.log").read_text()
        )


def test_experiments_for_one_sex(corpus):
    done = run_recipe(
        "--data",
        corpus,
        "--exp",
        "exp",
        "--figures",
        "5.4",
        "--gender",
        "f",
        "--deploy",
        "none",
        *LIGHT,
        script="nist05/experiments.sh",
    )
    assert "5.4: Centring and epsilon" in done.stdout and len(results("exp")) == 8
    assert [path.name for path in Path("exp/stats").iterdir()] == ["fsns-icd"]  # shared by all four
    assert set(Path("exp/data/world/spk2gender").read_text().split()[1::2]) == {"f"}


def test_a_rerun_keeps_finished_work_and_redoes_what_changed(corpus, experiment):
    run_recipe("--data", corpus, *ONE, *LIGHT)
    assert Path("exp/scores/supervector.eval").read_bytes() == (experiment / "scores/supervector.eval").read_bytes()
    before = dates("exp")
    run_recipe("--data", corpus, *ONE, *LIGHT)
    assert dates("exp") == before
    config = write("my.conf", "\ufeffcomponents = 16\r\n\r\nubm_iterations=2\r\nrelevance='4' # lower\r\n")
    run_recipe("--data", corpus, *ONE, *LIGHT, "--config", config)
    kept = {
        name.partition("/")[0] if "ubm" not in name else "ubm"
        for name, date in dates("exp").items()
        if before[name] == date
    }
    assert kept == {"feats", "ubm"}


def test_another_system_keeps_the_features_of_the_first(corpus):
    run_recipe("--data", corpus, *ONE, *LIGHT, "--systems", "ubm-gmm")
    before = dates("exp")
    run_recipe("--data", corpus, *ONE, *LIGHT, "--systems", "glds ubm-gmm")
    assert before.items() < dates("exp").items()


SIDE_BY_SIDE = {name: value for name, value in ENVIRONMENT.items() if name != "OMP_NUM_THREADS"}


@pytest.mark.parametrize("setting", ["components=100000", "dictionary_sample=many"])
def test_a_failure_on_either_front_end_fails_the_run(setting, corpus):
    config = write("my.conf", (ROOT / "tests/small.conf").read_text() + setting)
    options = "--data", corpus, *ONE, "--systems", "fsns ubm-gmm", "--config", config
    assert "1 of 1 jobs failed" in run_recipe(*options, status=1, env=SIDE_BY_SIDE).stderr
    assert not Path("exp/results.tsv").exists()


@pytest.mark.parametrize(
    "output, never",
    [
        ("exp/feats/lfcc/world", ["feats/lfcc/cohort"]),
        ("exp/stats/glds", ["models/glds.h5", "results.tsv"]),
        ("exp/models/ubm16-lfcc.h5", ["speakers/ubm-gmm", "results.tsv"]),
    ],
)
def test_ctrl_c_stops_the_run_even_if_its_stage_finishes(output, never, corpus):
    launcher = write(
        "spkv",
        f"""#!/bin/bash
        {shlex.quote(PROGRAM)} "$@" || exit
        [[ $1 != run || ${{*: -1}} != {output} ]] || {{ trap '' INT; kill -INT 0; }}
        """,
    )
    launcher.chmod(0o755)
    options = "--data", corpus, "--exp", "exp"
    run_recipe(*options, status=-signal.SIGINT, env=SIDE_BY_SIDE | {"SPKV": "./spkv"}, **FOREGROUND)
    wait_until(lambda: is_free("exp/.lock"), "the interrupted jobs")
    assert Path(output).exists() and not [name for name in never if Path("exp", name).exists()]
    assert not {"fsns.eval", "fisher.eval"} & {path.name for path in Path("exp").rglob("*")}  # each front end's last


def test_after_kills_and_a_full_disk_a_rerun_gives_the_same_scores(corpus, experiment):
    command, rng = recipe_command("--data", corpus, *ONE, *LIGHT, "--nj", 2), random.Random(0)
    run_recipe(
        "--data", corpus, *ONE, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5))
    )
    for _ in range(4):
        with subprocess.Popen(command, env=ENVIRONMENT, start_new_session=True, stderr=subprocess.DEVNULL) as process:
            goal, old = len(dates("exp")) + rng.randint(1, 6), set(Path("exp").rglob("*.partial"))
            while process.poll() is None and not (
                len(list(Path("exp").rglob("[!.]*.h5"))) >= goal and set(Path("exp").rglob("*.partial")) - old
            ):
                pass  # until a stage is in the middle of writing
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        wait_until(lambda: is_free("exp/.lock"), "the killed jobs")
        for name in dates("exp"):
            spkv("info", Path("exp", name))
    run_recipe("--data", corpus, *ONE, *LIGHT, "--nj", 2)
    assert_same_scores("exp/scores/supervector.eval", experiment / "scores/supervector.eval")
    assert not list(Path("exp").rglob("*.partial"))


def is_free(lock):
    with open(lock) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_two_runs_cannot_share_a_directory(corpus):
    with open(write("exp/.lock", "")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another run is using" in run_recipe("--data", corpus, *ONE, status=1).stderr
    assert os.listdir("exp") == [".lock"]


def test_bad_recordings_stop_the_run_or_are_counted(corpus):
    shutil.copytree(corpus, "data")
    name, _, rest = Path("data/eval/wav.scp").read_text().partition(" ")
    write("data/eval/wav.scp", f"{name} empty.wav\n{rest.partition(chr(10))[2]}")
    write("data/eval/empty.wav", "")
    assert "the file is empty" in run_recipe("--data", "data", *ONE, status=1).stderr
    done = run_recipe("--data", "data", "--exp", "exp", "--systems", "supervector-snorm", "--skip-bad", *LIGHT)
    assert "(0 + 22 trials dropped)" in done.stdout


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--systems", "glds typo"], 2, "unknown system typo"),
        (["--systems", "product-nap"], 2, "expansions only"),
        (["--systems", "top", "--deploy", "top"], 2, "cannot be deployed"),
        (["--nj", "0"], 2, "--nj takes"),
        (["--wrong", "1"], 2, "unknown option"),
        (["--config", "bad.conf"], 1, "bad.conf:2: unknown setting component"),
    ],
)
def test_mistakes_are_refused_before_any_work(options, status, message, corpus):
    write("bad.conf", "relevance=3\ncomponent=4\n")
    assert message in run_recipe("--data", corpus, "--exp", "exp", *options, status=status).stderr
    assert not Path("exp").exists()
