"""Things that do not belong together are refused."""

import shutil
from pathlib import Path

import pytest

from tests.helpers import refusal, scores_of, spkv, write


@pytest.fixture
def scored(made):
    """Trials and cohort scores, as NAME.txt and NAME.cohort, of two systems on the same recordings."""
    for name, (options, items) in {"gmm": ("", "gmms"), "cosine": ("--backend cosine", "vectors")}.items():
        tests = made / ("dev-vectors.h5" if options else "dev.h5")
        spkv("score", options, made / f"dev-{items}.h5", tests, f"{name}.txt")
        spkv("score", options, made / f"world-{items}.h5", tests, f"{name}.cohort")


def test_a_cohort_of_another_system(scored):
    assert all(len(line.split()) == 3 for line in Path("gmm.txt").read_text().splitlines())
    assert "scores of different systems" in refusal("tnorm --cohort cosine.cohort gmm.txt out")
    shutil.move("cosine.cohort", "gmm.cohort")  # what a list is goes by its contents
    assert "scores of different systems" in refusal("tnorm --cohort gmm.cohort gmm.txt out")
    write("theirs", Path("gmm.cohort").read_text().replace(" ", ","))  # another toolkit's cannot be checked
    spkv("tnorm --cohort theirs gmm.txt out")


def test_weights_for_other_scores(scored, corpus):
    spkv("train-fusion --key", corpus / "dev/trials", "gmm.txt cosine.txt fusion.h5")
    spkv("tnorm --cohort gmm.cohort gmm.txt normalised.txt")
    for old, new in ("gmm.txt", "a"), ("cosine.txt", "b"):
        shutil.copy(old, new)
    spkv("fuse fusion.h5 a b out")
    assert "in that order" in refusal("fuse fusion.h5 b a out")
    assert "list 1 [" in refusal("fuse fusion.h5 normalised.txt b out")


def test_a_calibration_of_another_system(scored, made, corpus):
    parts, cohort = (made / "world.h5", made / "dev-gmms.h5"), ("--t-cohort", made / "world.h5")
    spkv("tnorm --cohort gmm.cohort gmm.txt tnorm.txt")
    for name in "gmm", "tnorm", "cosine":
        spkv("train-fusion --key", corpus / "dev/trials", f"{name}.txt {name}.h5")
    systems = {"gmm": parts, "tnorm": (*cohort, *parts), "cosine": (parts[0], made / "supervector.h5", "cosine")}
    for calibration in systems:
        for name, arguments in systems.items():
            done = spkv(f"bundle --calibration {calibration}.h5", *arguments, "out.h5", status=int(name != calibration))
            assert ("of another system" in done.stderr) == (name != calibration)
    for other in ("--t-cohort", made / "dev.h5"), (*cohort, "--top 5"):
        assert "of another system" in refusal("bundle --calibration tnorm.h5", *other, *parts, "out.h5")


def test_svms_against_other_impostors_are_another_system(made, corpus):
    world, dev = made / "world-vectors.h5", made / "dev-vectors.h5"
    spkv("train-svm --max-impostors 30 --impostors", world, dev, "svms.h5")
    spkv("score svms.h5", dev, "scores.txt")
    spkv("train-fusion --key", corpus / "dev/trials", "scores.txt calibration.h5")
    for options, status in ("", 0), ("--seed 1", 1), ("--cost 1", 1):
        spkv("train-backend svm --sample 30", options, world, "svm.h5")
        parts = made / "world.h5", made / "supervector.h5", "svm.h5"
        spkv("bundle --calibration calibration.h5", *parts, "out.h5", status=status)


def test_statistics_of_other_recordings(made):
    for stage in (f"train-ubm --init '{made}/ubm.h5'", "ubm"), ("train-expansion glds --degree 2", "glds"):
        spkv(stage[0], "--job 1/1", made / "dev.h5", stage[1])
        assert "other recordings" in refusal(stage[0], "--stats", stage[1], made / "world.h5", "out.h5")


def test_a_recording_counts_once_in_a_pool(made, corpus):
    world, first = made / "world-vectors.h5", (corpus / "world/utt2spk").read_text().splitlines()[:5]
    spkv("copy --ids", write("five", "\n".join(first)), world, "five.h5")
    assert "5 ids are in both" in refusal("train-transform length", world, "five.h5 out.h5")
    assert "49 items" in spkv("copy --without five", world, "rest.h5").stderr
    assert "from 54 vectors" in spkv("train-transform length rest.h5 five.h5 out.h5").stderr


def test_z_statistics_can_leave_out_a_models_own_speaker():
    write("d/utt2spk", "a1 a\na2 a\nb1 b\nc1 c\n")
    write("cohort", "a1 a1 90\na1 a2#speed0.9 50\na1 b1 1\na1 c1 3\n")
    spkv("znorm --data d --cohort cohort", write("scores", "a1 t 4.5\n"), "out")
    assert scores_of("out") == {"a1 t": 2.5}


def test_options_that_would_do_nothing_are_refused(made, experiment):
    for command in (
        ("icd --size 5 --ubm", made / "ubm.h5", made / "world.h5"),
        ("copy --tag mine", made / "dev.h5"),
        ("copy --compress", made / "dev.h5"),
        ("bundle --top 5", experiment / "system.h5"),
        ("bundle --top 5", made / "world.h5", made / "dev-gmms.h5"),
        ("icd --rho 1e-300", made / "world.h5"),
        ("icd --rho 1e300", made / "world.h5"),
    ):
        assert command[0].split()[1] in spkv(*command, "out.h5", status=2).stderr
