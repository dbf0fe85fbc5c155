import json
import os
import resource
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from spkv import api
from spkv.io import archive
from tests.helpers import PROGRAM, refusal, spkv, write, write_audio


def test_layouts_are_readable_with_plain_h5py(made):
    with h5py.File(made / "dev.h5") as file:
        assert file["frames"].dtype == np.float32 and file["frames"].shape == (file["offsets"][-1], 33)
        assert len(file["ids"].asstr()[:]) == len(file["offsets"]) - 1 == 24
        assert (file.attrs["kind"], file.attrs["format_version"]) == ("features", 1)
        assert file.attrs["command"].startswith("spkv extract ") and file.attrs["fingerprint"]
    spkv("icd --size 9 --sample 500", made / "dev.h5", "dictionary.h5")
    shapes = {
        made / "ubm.h5": {"weights": (16,), "means": (16, 33), "variances": (16, 33)},
        made / "dev-gmms.h5": {"ids": (24,), "means": (24, 16, 33)},
        made / "dev-vectors.h5": {"ids": (24,), "vectors": (24, 528)},
        "dictionary.h5": {"dictionary": (9, 33)},
    }
    for path, expected in shapes.items():
        with h5py.File(path) as file:
            assert {name: file[name].shape for name in expected} == expected
    facts = json.loads(spkv("info --json", made / "dev.h5").stdout)
    assert (facts["items"], facts["dimension"], facts["model.scale"]) == (24, 33, "linear")


@pytest.mark.parametrize("skip", [0, 5000, 10**9])
def test_items_come_in_the_order_asked(skip, made, rng, monkeypatch):
    monkeypatch.setattr(archive, "SKIP_BYTES", skip)
    spkv("train-transform length", made / "world-vectors.h5", "length.h5")
    for job in 1, 2, 3:
        spkv(f"transform --job {job}/3 length.h5", made / "dev-vectors.h5", "shards")
    for path in made / "dev-vectors.h5", made / "dev.h5", Path("shards"):
        file = archive.Archive(path)
        everything = file.items()
        for positions in rng.integers(24, size=30), np.sort(rng.integers(24, size=12)):
            for position, item in zip(positions, file.items(positions), strict=True):
                np.testing.assert_array_equal(item, everything[position])


def test_inputs_that_do_not_belong_together(made, corpus):
    spkv("extract --scale mel", corpus / "dev", "mel.h5")  # the same dimension
    message = refusal("adapt", made / "ubm.h5", "mel.h5 out.h5")
    assert "ubm.h5 [lfcc" in message and "mel.h5 [mfcc" in message and "do not belong together" in message
    assert "do not belong" in refusal("score", made / "dev-gmms.h5", "mel.h5 out")
    spkv("train-ubm --components 16 --iterations 1 --seed 1", made / "world.h5", "ubm.h5")
    spkv("train-expansion supervector --ubm ubm.h5", made / "world.h5", "expansion.h5")
    spkv("expand expansion.h5", made / "dev.h5", "other.h5")
    assert "do not belong" in refusal("train-svm --impostors", made / "world-vectors.h5", "other.h5 out.h5")
    assert "do not belong" in refusal("score --backend cosine", made / "dev-vectors.h5", "other.h5 out")


def test_augmented_copies_share_the_fingerprint(made, corpus):
    spkv("extract --augment 2", corpus / "dev", "copies.h5")
    spkv("adapt --enroll", corpus / "dev/enroll", made / "ubm.h5", "copies.h5 gmms.h5")
    assert len(dict(api.read_archive("copies.h5"))) == 72 and len(dict(api.read_archive("gmms.h5"))) == 24


def test_the_wrong_kind_of_input_names_the_stage_to_run(made, corpus):
    for wrong in write_audio("a.wav"), corpus / "dev", made / "ubm.h5":
        message = refusal("train-ubm", wrong, "out.h5")
        assert "spkv extract" in message and message.count("\n") == 1
    assert "absent.h5: No such file" in refusal("train-ubm absent.h5 out.h5")
    assert "wav.scp: the list is empty" in refusal("extract", write("wav.scp", "\n"), "out.h5")


def test_damaged_and_later_archives(made):
    write("cut.h5", (made / "dev.h5").read_bytes()[:100_000])
    assert "cut.h5: the archive is damaged" in refusal("info cut.h5")
    for attribute, value, message in ("format_version", 2, "later spkv"), ("type", "os.system", "damaged"):
        with h5py.File(shutil.copy(made / "ubm.h5", f"{attribute}.h5"), "r+") as file:
            file.attrs[attribute] = value
        assert message in refusal(f"info {attribute}.h5")


def test_text_goes_to_stdout_and_devices(made):
    arguments = "score --backend cosine", *[made / "dev-vectors.h5"] * 2
    assert len(spkv(*arguments, "-").stdout.splitlines()) == 24 * 24
    spkv(*arguments, os.devnull)
    assert Path(os.devnull).is_char_device()


@pytest.mark.parametrize("room", [0, 1500, 9000, 300_000])
def test_a_failed_write_leaves_the_old_output(room, made, corpus):
    before = Path(shutil.copy(made / "world.h5", "out.h5")).read_bytes()
    done = subprocess.run(
        [PROGRAM, "extract", corpus / "dev", "out.h5"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (1, "spkv extract: error: out.h5: cannot write: File too large\n")
    assert os.listdir() == ["out.h5"] and Path("out.h5").read_bytes() == before


def test_sizes_beyond_memory_are_refused_at_once(made):
    assert "GB of memory" in refusal("train-expansion glds --degree 9", made / "dev.h5", "out.h5")
    assert "too few for 60,000 components" in refusal("train-ubm --components 60000", made / "dev.h5", "out.h5")
