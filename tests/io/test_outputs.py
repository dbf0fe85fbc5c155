"""What an output may replace, who may read it, and what it gives away."""

import gzip
import json
import os
import shutil
import stat
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from spkv.errors import DataError
from spkv.io.archive import Archive
from spkv.io.objects import fingerprint
from tests.helpers import PROGRAM, refusal, scores_of, spkv, write, write_audio

THEIRS = {
    "key": "a b target\na c nontarget\n",
    "numeric key": "1001 2001 1\n1001 2002 0.0\n",
    "wav.scp": "a /audio/a.wav\n",
    "segments": "u a 0.5 2.25\n",
    "script": "#!/bin/sh\necho 1 2.5\n",
    "notes": "# what I did\n",
    "photo": b"\x89PNG\r\n\x1a\n" + bytes(100),
    "zip": b"PK\x03\x04" + bytes(26) + b"word/document.xml",
}


@pytest.fixture
def writers(made, experiment):
    """Output names, and the commands that end with them."""
    vectors, key = made / "dev-vectors.h5", experiment / "data/dev/trials"
    return {
        "out.h5": ("adapt", made / "ubm.h5", made / "dev.h5"),
        "out.txt": ("score --backend cosine", vectors, vectors),
        **{f"out.{suffix}": ("copy", vectors) for suffix in ("ark", "scp", "npz")},
        **{f"out.{s}": ("plot det --key", key, experiment / "scores/glds.dev") for s in ("png", "svg", "pdf")},
    }


def test_an_output_replaces_its_own_kind_or_an_empty_file_and_nothing_else(writers, made):
    others = [*THEIRS.values(), write_audio("a.wav").read_bytes(), (made / "dev.h5").read_bytes()]
    for name, command in writers.items():
        for text in others:
            before = write(name, text).read_bytes()
            assert f"{name}: " in refusal(*command, name) and Path(name).read_bytes() == before
        write(name, "")
        for _ in range(2):
            spkv(*command, name)
            for note in Path().glob(".*.origin"):
                note.unlink()


def test_shards_do_not_join_those_of_another_kind(made, corpus):
    spkv("extract --job 1/1", corpus / "dev", "feats")
    assert "holds features" in refusal("adapt --job 1/2", made / "ubm.h5", made / "world.h5", "feats")
    assert os.listdir("feats") == ["1-of-1.h5"]


def test_an_output_may_not_replace_an_input(made):
    shutil.copy(made / "dev.h5", "dev.h5")
    os.symlink("dev.h5", "link.h5")
    assert "overwrite an input" in refusal("copy dev.h5 link.h5")
    write_audio("a.wav")
    assert "overwrite an input" in refusal("extract", write("wav.scp", "a a.wav\n"), "a.wav")


def test_a_log_replaces_only_a_log():
    for name in "script", "notes":
        done = subprocess.run([PROGRAM, "run", write("mine", THEIRS[name]), "true"], capture_output=True, text=True)
        assert "is not a job's log" in done.stderr and Path("mine").read_text() == THEIRS[name]
    for word in "first", "second":
        subprocess.run([PROGRAM, "run", "log", "echo", word], check=True)
    assert Path("log").read_text() == "# echo second\nsecond\n"


def test_scores_named_gz_are_compressed(writers):
    for name in "out.txt", "out.gz", "out.gz":
        spkv(*writers["out.txt"], name)
    assert gzip.decompress(Path("out.gz").read_bytes()) == Path("out.txt").read_bytes() and scores_of("out.gz")


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def test_voice_models_are_private_and_a_rewrite_keeps_the_mode(writers, made, experiment, corpus):
    commands = {
        "speakers.h5": ("enroll --replace --name a", experiment / "system.h5", next(corpus.rglob("*.wav"))),
        "gmms.h5": writers["out.h5"],
        "svms.h5": ("train-svm --impostors", made / "world-vectors.h5", made / "dev-vectors.h5"),
        "scores.txt": writers["out.txt"],
    }
    usual = mode(write("any", ""))
    for name, command in commands.items():
        spkv(*command, name)
        assert mode(name) == (usual if name == "scores.txt" else 0o600)
        for chosen in 0o640, 0o600:
            os.chmod(name, chosen)
            spkv(*command, name)
            assert mode(name) == chosen


def test_files_that_are_handed_on_hold_no_paths(experiment, corpus):
    audio = shutil.copy(next(corpus.rglob("*.wav")), "patient-7.wav")
    spkv("enroll --name a", experiment / "system.h5", Path(audio).absolute(), "speakers.h5")
    assert b"patient-7" not in Path("speakers.h5").read_bytes()
    handed = [
        experiment / name for name in ("system.h5", "report.html", "models/ubm16-lfcc.h5", "scores/.glds.dev.origin")
    ]
    for path in Path("speakers.h5"), *handed:
        assert experiment.parent.parent.name.encode() not in path.read_bytes()


def test_a_system_that_is_replaced_is_kept_for_its_speakers(experiment, corpus):
    audio = next(corpus.rglob("*.wav"))
    shutil.copy(experiment / "system.h5", "system.h5")
    spkv("enroll --name a system.h5", audio, "speakers.h5")
    for _ in range(2):  # the second replaces nothing different
        spkv(
            "bundle --calibration",
            *(experiment / f"models/{n}-supervector.h5" for n in ("calibration", "system")),
            "system.h5",
        )
    (kept,) = Path().glob("system.*.h5")
    assert f"kept as {kept.absolute()}" in refusal("identify system.h5 speakers.h5", audio)
    assert json.loads(spkv("identify --json", kept, "speakers.h5", audio).stdout)["speaker"] == "a"


def test_a_damaged_system_is_refused_or_unharmed(experiment, corpus, rng):
    whole, refused = (experiment / "system.h5").read_bytes(), 0
    expected = fingerprint(Archive(experiment / "system.h5").model)
    for place in [*rng.integers(8, len(whole), 15), *rng.integers(8, 12000, 25)]:
        write("system.h5", whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :])
        try:
            assert fingerprint(Archive(Path("system.h5"), "system").model) == expected
        except DataError as error:
            refused += "system.h5: " in str(error)
    assert refused > 20
    audio = next(corpus.rglob("*.wav"))
    assert "damaged" in refusal("verify", write("system.h5", whole[:-5000]), audio, audio)
    with h5py.File(write("system.h5", whole), "r+") as file:
        file["calibration/weights"][:] = np.array([100.0])
    assert "checksum" in refusal("verify system.h5", audio, audio)
