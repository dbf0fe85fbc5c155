"""Shards, split training, resuming, and sparse scoring."""

import os
import shutil
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkv import api
from spkv.flow import scoring
from spkv.flow.batches import batches, share
from spkv.flow.training import frame_sample
from spkv.io.archive import Archive
from spkv.io.shards import Job
from tests.helpers import assert_same_scores, refusal, scores_of, spkv, voice, write, write_audio


def in_jobs(count, stage, *arguments):
    for number in range(1, count + 1):
        spkv(stage, f"--job {number}/{count}", *arguments)


@given(st.lists(st.integers(1, 1000), min_size=1, max_size=50), st.integers(1, 60))
def test_shares_and_batches_cover_the_work_evenly_and_in_order(work, count):
    work = np.array(work)
    shares = [share(work, Job(number, count)) for number in range(1, count + 1)]
    assert np.concatenate(shares).tolist() == list(range(len(work)))
    assert max(work[own].sum() for own in shares) <= work.sum() / count + work.max()
    assert np.concatenate(batches(np.arange(len(work)), work, count, 1500)).tolist() == list(range(len(work)))


@pytest.mark.parametrize("count", [1, 77, 9000, 20000])
def test_a_frame_sample_has_distinct_frames_from_everywhere(count):
    np.savez("a.npz", **{f"r{i}": own[:, None] for i, own in enumerate(np.split(np.arange(10000.0), [1, 50, 7000]))})
    spkv("copy a.npz a.h5")
    sample = frame_sample(Archive(Path("a.h5")), count, 0)[:, 0]
    assert len(set(sample)) == len(sample) == min(count, 10000)
    assert np.diff(sample, prepend=0, append=10000).max() <= 2 * 10000 / len(sample) + 1


@pytest.mark.parametrize("count", [1, 40, 30000, 60000])
def test_chosen_frames_are_read_across_recordings_and_shards(count, rng):
    for number, seconds in enumerate([0.5, 400, 2, 230]):
        write_audio(f"audio/{number}.wav", rng.uniform(-0.5, 0.5, int(8000 * seconds)))
    spkv("extract --no-vad audio whole.h5")
    in_jobs(7, "extract --no-vad", "audio", "shards")  # some are empty
    for archive in map(Archive, [Path("whole.h5"), Path("shards")]):
        frames = np.concatenate(archive.items())
        places = np.sort(rng.choice(len(frames), count, replace=False))
        np.testing.assert_array_equal(archive.frames(places), frames[places])


@pytest.mark.parametrize("count", [3, 30])  # 30 is more jobs than recordings
def test_results_do_not_depend_on_the_number_of_jobs(count, made, corpus):
    trials, enroll = ("--trials", corpus / "dev/trials"), ("--enroll", corpus / "dev/enroll")
    svm = "--kernel rbf --impostors", made / "world-vectors.h5", *enroll
    in_jobs(count, "extract", corpus / "dev", "feats")
    in_jobs(count, "adapt", *enroll, made / "ubm.h5", "feats gmms")
    in_jobs(count, "score", *trials, "gmms feats gmm-scores")
    in_jobs(count, "expand", made / "supervector.h5", "feats vectors")
    in_jobs(count, "train-svm", *svm, "vectors svms")
    in_jobs(count, "score", *trials, "svms vectors svm-scores")
    spkv("score", *trials, made / "dev-gmms.h5", made / "dev.h5", "gmm.txt")
    spkv("train-svm", *svm, made / "dev-vectors.h5", "svms.h5")
    spkv("score", *trials, "svms.h5", made / "dev-vectors.h5", "svm.txt")
    assert_same_scores("gmm-scores", "gmm.txt", 1e-6)
    assert_same_scores("svm-scores", "svm.txt")
    assert list(scores_of("svm.txt")) == [line.rsplit(maxsplit=1)[0] for line in trials[1].read_text().splitlines()]
    with h5py.File("svms.h5") as file:
        assert file["model/impostors"].shape == (54, 528) and file["targets"].shape == (24, 528)


def test_results_do_not_depend_on_threads(made):
    for threads in 1, 3:
        spkv(f"train-ubm --components 8 --iterations 2 --threads {threads}", made / "world.h5", f"{threads}.h5")
    assert Archive(Path("1.h5")).header.fingerprint == Archive(Path("3.h5")).header.fingerprint


def test_split_em_is_the_one_process_path(made):
    feats = made / "world.h5"
    spkv("train-ubm --components 8 --tolerance 0.3 --iterations 0", feats, "0.h5")
    for step in range(1, 6):
        in_jobs(4, f"train-ubm --init {step - 1}.h5", feats, f"stats{step}")
        spkv(f"train-ubm --init {step - 1}.h5 --stats stats{step}", feats, f"{step}.h5")
    assert "converged" in spkv("train-ubm --components 8 --tolerance 0.3 --iterations 5", feats, "whole.h5").stderr
    np.testing.assert_allclose(*(Archive(Path(name)).model.means for name in ("5.h5", "whole.h5")), atol=1e-7)
    assert "for another model" in refusal("train-ubm --init 0.h5 --stats stats2", feats, "out.h5")


@pytest.mark.parametrize("kind", ["glds --degree 2", "glds --degree 2 --normaliser full", "fsms --dictionary d.h5"])
def test_split_moments_are_the_one_process_path(kind, made):
    feats = made / "world.h5"
    spkv("icd --size 30 --sample 1000", feats, "d.h5")
    in_jobs(3, f"train-expansion {kind}", feats, "stats")
    for name, option in ("split", "--stats stats"), ("whole", ""):
        spkv("train-expansion", kind, option, feats, f"{name}.h5")
        spkv(f"expand {name}.h5", made / "dev.h5", f"{name}-vectors.h5")
        spkv(f"score --backend cosine {name}-vectors.h5 {name}-vectors.h5 {name}.txt")
    assert_same_scores("split.txt", "whole.txt")


def test_missing_repeated_stale_and_foreign_shards(corpus):
    data = shutil.copytree(corpus / "dev", "data")
    in_jobs(3, "extract", data, "good")

    def after(change):
        shutil.rmtree("feats", ignore_errors=True)
        shutil.copytree("good", "feats")
        change()
        return refusal("info feats")

    assert "missing: 2-of-3.h5" in after(lambda: os.remove("feats/2-of-3.h5"))
    assert "2-of-3.h5: a repeated" in after(lambda: shutil.copy("feats/1-of-3.h5", "feats/2-of-3.h5"))
    assert "copy.h5: a foreign" in after(lambda: shutil.copy("feats/1-of-3.h5", "feats/copy.h5"))
    assert "stale shards beside those of a 2-job run: 1-of-3.h5" in after(lambda: in_jobs(2, "extract", data, "feats"))
    assert "3-of-3.h5: a stale or foreign" in after(lambda: spkv("extract --job 3/3", corpus / "eval", "feats"))
    assert "1-of-3.h5: a stale or foreign" in after(lambda: spkv("extract --job 1/3 --no-vad data feats"))
    os.utime("data/wav.scp", (1, 1))
    assert "2-of-3.h5: a stale or foreign" in after(lambda: spkv("extract --job 2/3 data feats"))


@pytest.mark.parametrize("entry", ["a.wav", "cat 'a.wav' |"])
def test_resume_redoes_exactly_what_changed(entry):
    def kept(options=""):
        return "up to date" in spkv("extract --resume --allow-pipes", options, "wav.scp out.h5").stderr

    write_audio("a.wav")
    write("wav.scp", f"a {entry}\n")
    assert [kept(), kept(), kept("--threads 1"), kept("--no-vad"), kept()] == [False, True, True, False, False]
    write_audio("a.wav", voice(seed=1))
    assert [kept(), kept()] == [False, True]
    spkv("extract --no-vad --allow-pipes wav.scp out.h5")
    assert not kept()
    os.remove("out.h5")
    assert not kept()


def test_sparse_trials_never_build_the_full_matrix(rng, monkeypatch):
    monkeypatch.setattr(scoring, "MODEL_BYTES", 2**15)  # several blocks of models
    vectors = rng.normal(size=(6000, 4))
    write("v.ark", "".join(f"r{i} [ {' '.join(map(str, row))} ]\n" for i, row in enumerate(vectors)))
    spkv("copy v.ark v.h5")
    tests = rng.permutation(6000)
    write("trials", "".join(f"r{model} r{test}\n" for model, test in enumerate(tests)))
    tracemalloc.start()
    spkv("score --backend cosine --trials trials v.h5 v.h5 out")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    np.testing.assert_allclose(list(scores_of("out").values()), (unit * unit[tests]).sum(axis=1), atol=1e-5)
    assert peak < 6000 * 6000 / 2  # an eighth of the matrix in float32


def test_absent_recordings_fail_unless_dropped(made):
    first, second = list(dict(api.read_archive(made / "dev.h5")))[:2]
    write("enroll", f"m {first} gone\nlost gone\n")
    write("trials", f"m {second}\nlost {second}\nm gone\n")
    adapt = "adapt --enroll enroll", made / "ubm.h5", made / "dev.h5", "gmms.h5"
    assert "enroll: 1 ids are not in" in refusal(*adapt) and "1 dropped" in spkv(*adapt, "--drop-missing").stderr
    score = "score --trials trials gmms.h5", made / "dev.h5", "out"
    assert "lost" in refusal(*score) and "2 dropped" in spkv(*score, "--drop-missing").stderr
    assert list(scores_of("out")) == [f"m {second}"]


def test_a_recording_cannot_be_its_own_impostor(made):
    assert "both enrolled and an impostor" in refusal("train-svm --impostors", *[made / "dev-vectors.h5"] * 2, "out.h5")
