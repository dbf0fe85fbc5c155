"""System files, and the commands that use them."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from spkv import api
from spkv.io.archive import Archive
from spkv.io.sources import read_data
from tests.helpers import LIGHT, assert_same_scores, refusal, run_recipe, scores_of, spkv, write

BEST = "linear.supervector-nap-asnorm+mel.supervector-nap-asnorm"


@pytest.fixture
def audio(corpus):
    return {recording.id: Path(recording.source.path) for recording in read_data(corpus / "eval")}


def check_against_the_recipe(exp, name, corpus, audio):
    expected = scores_of(exp / f"calibrated/{name}.eval")
    for trial in list(expected)[::100]:
        verdict = json.loads(spkv("verify --json", exp / "system.h5", *(audio[own] for own in trial.split())).stdout)
        assert verdict["llr"] == pytest.approx(expected[trial], abs=2e-3)
        assert (verdict["decision"] == "accept") == verdict["accept"] == (verdict["llr"] >= np.log(9.9))
        assert (verdict["decision"] == "unsure") == bool(verdict["reason"])
    lists = "--enroll", corpus / "eval/enroll", "--trials", corpus / "eval/trials"
    for job in "1/2", "2/2":
        spkv("apply", exp / "system.h5", corpus / "eval", *lists, "--job", job, "llrs")
    assert_same_scores("llrs", exp / f"calibrated/{name}.eval", 1e-3)


def test_verify_and_apply_give_the_recipes_scores(experiment, corpus, audio):
    check_against_the_recipe(experiment, "supervector", corpus, audio)


@pytest.mark.parametrize("name", ["best", "ubm-gmm-asnorm+supervector-tnorm+glds+ivector"])
def test_so_do_fused_and_normalised_systems(name, corpus, audio):
    run_recipe("--data", corpus, "--exp", "exp", "--systems", name, *LIGHT)
    check_against_the_recipe(Path("exp"), name, corpus, audio)
    fusion, system = (Archive(Path(path)).model for path in (f"exp/models/fusion-{name}.h5", "exp/system.h5"))
    assert system.calibration.weights.tolist() == fusion.weights.tolist()  # those behind the reported scores
    parts = [Path(f"exp/models/system-{part}.h5") for part in name.replace("best", BEST).split("+")]
    assert "in that order" in refusal("bundle --calibration", f"exp/models/fusion-{name}.h5", *parts[::-1], "out.h5")
    if name != "best":  # its weights give no likelihood ratio until `calibrate` has run
        assert "not calibrated" in refusal(f"verify exp/models/bundle-{name}.h5", *list(audio.values())[:2])


def test_several_enrolment_files_and_other_costs(experiment, corpus, audio):
    first, second, third = list(audio)[:3]
    write("enroll", f"m {first} {second}\n")
    spkv(
        "apply --enroll enroll --trials",
        write("trials", f"m {third}\n"),
        experiment / "system.h5",
        corpus / "eval",
        "out",
    )
    verifier = api.Verifier(experiment / "system.h5", api.Costs(1, 1, 0.5))
    verdict = verifier.verify([audio[first], audio[second]], audio[third])
    assert verdict.llr == pytest.approx(scores_of("out")[f"m {third}"], abs=1e-3) and verdict.threshold == 0
    assert 4 < verdict.enrolment_seconds < 10 and 2 < verdict.test_seconds < 5
    assert "threshold  +2.29" in spkv("verify", experiment / "system.h5", audio[first], audio[second]).stdout


def test_enroll_and_identify(experiment, audio):
    system, files = experiment / "system.h5", list(audio.values())
    for name, path in ("'Zoé B'", files[0]), ("bo", files[3]):
        spkv("enroll --name", name, system, path, "speakers.h5")
    found = json.loads(spkv("identify --json", system, "speakers.h5", files[0]).stdout)
    assert found["speaker"] == "Zoé B" and [own["speaker"] for own in found["ranking"]] == ["Zoé B", "bo"]
    assert found["ranking"][1]["llr"] == pytest.approx(api.Verifier(system).verify(files[3], files[0]).llr, abs=1e-3)
    assert spkv("identify", system, "speakers.h5", files[-1]).stdout.startswith("none of these")
    assert "already enrolled" in refusal("enroll --name bo", system, files[-1], "speakers.h5")
    assert "2 enrolled" in spkv("enroll --replace --name bo", system, files[-1], "speakers.h5").stderr
    assert spkv("identify", system, "speakers.h5", files[-1]).stdout.startswith("bo ")


@pytest.mark.parametrize("kind", ["det", "scores"])
@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_plots(kind, suffix, start, experiment):
    lists = [experiment / f"scores/{name}.dev" for name in ("glds", "fsns")]
    spkv(
        "plot",
        kind,
        r"--name '$\bad$' --name _b --threshold 0 --key",
        experiment / "data/dev/trials",
        *lists,
        f"x.{suffix}",
    )
    assert Path(f"x.{suffix}").read_bytes().startswith(start)


def test_the_report_is_self_contained_and_escapes_ids(experiment):
    for folder in "data", "scores":
        shutil.copytree(experiment / folder, Path("exp", folder))
    for path in [*Path("exp").glob("data/*/*"), *Path("exp").glob("scores/[!.]*")]:
        write(path, path.read_text().replace("synthetic0", "<script>&"))
    spkv("report exp glds")
    page = Path("exp/report.html").read_text()
    assert "&lt;script&gt;&amp;" in page and "<script" not in page and not re.search(r'(src|href)="(?!data:)', page)
    page = (experiment / "report.html").read_text()
    assert all(part in page for part in ("SYNTHETIC", "components=16", "<td>train-ubm</td>", "data/eval/trials"))
    spkv("report exp =1+1", status=2)


def test_calls_at_the_same_time_give_the_host_its_blas_threads_back(experiment, audio):
    verifier, files = api.Verifier(experiment / "system.h5"), list(audio.values())
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        for _ in range(3):
            assert len(list(pool.map(verifier.verify, files[:8], files[1:9]))) == 8
            assert {own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas"} == {2}
