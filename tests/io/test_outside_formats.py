import io
import pickle
import struct
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkv import api
from spkv.errors import DataError
from spkv.flow.copying import open_stream
from tests.helpers import refusal, spkv, write


def assert_same(path, expected, tolerance=0.0):
    found = dict(api.read_archive(path))
    assert sorted(found) == sorted(expected)
    for name, array in expected.items():
        np.testing.assert_allclose(found[name], array, rtol=0, atol=tolerance)


@pytest.fixture
def features(rng):
    arrays = {name: rng.normal(size=(20 + i, 5)).astype(np.float32) for i, name in enumerate(["a", "s/é.1", "file"])}
    with zipfile.ZipFile("in.npz", "w") as archive:
        for name, array in arrays.items():
            with archive.open(name + ".npy", "w") as member:
                np.save(member, array)
    spkv("copy in.npz in.h5")
    return arrays


@pytest.mark.parametrize("target", ["x.npz", "x.ark", "x.scp", "--htk x", "--compress x.npz"])
def test_round_trips(target, features):
    spkv("copy in.h5", target)
    spkv("copy", target.split()[-1], "back.h5")
    assert_same("back.h5", features)


def test_subset_merge_and_pieces(features):
    spkv("copy --ids", write("one", "a\n"), "in.h5 one.h5")
    spkv("copy --ids", write("two", "file x\ns/é.1 y\n"), "in.h5 two.h5")
    spkv("copy one.h5 two.h5 all.h5")
    assert_same("all.h5", features)
    spkv("copy --pieces 2 one.h5 cut.h5")
    assert_same("cut.h5", {"a#piece1": features["a"][:10], "a#piece2": features["a"][10:]})
    assert "the id a is also in one.h5" in refusal("copy one.h5 all.h5 out.h5")
    assert "1 ids are not in two.h5: a" in refusal("copy --ids one two.h5 out.h5")
    spkv("copy --tag other in.npz tagged.h5")
    assert "do not belong together" in refusal("copy one.h5 tagged.h5 out.h5")


def test_kaldi_reads_ours_and_we_read_its(features, kaldi, rng):
    def run(program, *arguments):
        subprocess.run([kaldi / program, *arguments], check=True, capture_output=True)

    spkv("copy in.h5 ours.scp")
    spkv("copy --compress in.h5 small.ark")
    cases = [("scp:ours.scp", "ark:theirs.ark", [], 0), ("ark:ours.ark", "ark,t:theirs.ark", [], 1e-5)]
    cases += [("ark:small.ark", "ark:theirs.ark", [], 0.05)]
    cases += [("scp:ours.scp", "ark:theirs.ark", ["--compress", f"--compression-method={m}"], 0.05) for m in (2, 3, 5)]
    for source, target, options, tolerance in cases:
        run("copy-feats", *options, source, target.replace(":theirs.ark", ",scp:theirs.ark,theirs.scp"))
        for name in "theirs.ark", "theirs.scp":
            spkv("copy", name, "back.h5")
            assert_same("back.h5", features, tolerance)
    vectors = {"u": rng.normal(size=7).astype(np.float32), "v": np.arange(7, dtype=np.float32) / 2}
    np.savez("vectors.npz", **vectors)
    spkv("copy vectors.npz vectors.ark")
    for mode in "ark", "ark,t":
        run("copy-vector", "ark:vectors.ark", f"{mode}:theirs.ark")
        spkv("copy theirs.ark vectors.h5")
        assert_same("vectors.h5", vectors, 1e-5)
    Path("htk").mkdir()
    run("copy-feats-to-htk", "--output-dir=htk", "--output-ext=htk", f"scp:{write('a.scp', 'a ours.ark:2')}")
    spkv("copy htk back.h5")
    assert_same("back.h5", {"a": features["a"]})


def test_scp_ranges(features):
    spkv("copy in.h5 x.ark")
    spkv("copy", write("x.scp", "part x.ark:2[3:5,1:2]\n"), "out.h5")
    assert_same("out.h5", {"part": features["a"][3:6, 1:3]})
    assert "overwrite an input" in refusal("copy x.scp x.ark") and "overwrite an input" in refusal("copy x.ark x.scp")


def test_compressed_htk_with_a_checksum():
    frames, scale, shift = np.array([[1.0, -2], [3, 4]]), np.array([100.0, 50]), np.array([10.0, -20])
    body = np.array([scale, shift], ">f4").tobytes() + (frames * scale - shift).astype(">i2").tobytes()
    write("a.mfc", struct.pack(">iihH", 6, 100000, 4, 0o12006) + body + b"ck")
    spkv("copy a.mfc out.h5")
    assert_same("out.h5", {"a": frames})


class Trap:
    def __reduce__(self):
        return Path("ran").touch, ()


def test_importing_never_unpickles_or_runs_anything():
    np.savez("a.npz", x=np.array([Trap()], object))
    assert "not real numbers" in refusal("copy a.npz out.h5")
    assert "not readable as Kaldi data" in refusal("copy", write("a.ark", b"x PKL" + pickle.dumps(Trap())), "out.h5")
    assert "importing runs none" in refusal("copy", write("a.scp", "x touch ran |\n"), "out.h5")
    assert not Path("ran").exists()


def test_bad_arrays_are_named():
    np.savez("a.npz", fine=np.ones((3, 2)), broken=np.full((3, 2), np.nan))
    assert "a.npz: broken holds NaN" in refusal("copy a.npz out.h5")
    np.savez("a.npz", fine=np.ones((3, 2)), wide=np.ones((3, 4)))
    assert "wide has shape (3, 4), unlike fine" in refusal("copy a.npz out.h5")
    np.savez("a.npz", **{"../up": np.ones((3, 2))})
    assert "cannot be a file name" in refusal("copy --htk a.npz out") and not list(Path().glob("*out*"))


def test_headers_that_lie_about_their_size():
    huge = struct.pack("<bibi", 4, 2**31 - 1, 4, 2**31 - 1)
    assert "wrong size" in refusal("copy", write("a.ark", b"x \0BFM " + huge), "out.h5")
    assert "declares" in refusal("copy", write("a.htk", struct.pack(">iihH", 2**31 - 1, 1, 400, 9)), "out.h5")
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (10**9, 10**3)})
    with zipfile.ZipFile("a.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
    assert "declares more data" in refusal("copy a.npz out.h5")


@pytest.mark.parametrize("name", ["x.ark", "small.ark", "text.ark", "x.npz", "htk/a.htk"])
def test_any_damage_gives_arrays_or_names_the_file(name, features):
    for target in "x.ark", "--compress small.ark", "x.npz", "--htk htk":
        spkv("copy in.h5", target)
    write("text.ark", "a [\n 1 2\n 3 4 ]\nb [\n 5 6 ]\n")
    whole = Path(name).read_bytes()

    @given(st.integers(0, 200), st.binary(max_size=4), st.integers(0, len(whole)), st.booleans())
    def check(place, junk, length, cut):
        write(name, (whole[:place] + junk + whole[place + len(junk) :])[: length if cut else None])
        try:
            assert all(
                np.isfinite(item).all()
                for _, rows in open_stream(Path(name), "").batches
                for items in rows.values()
                for item in items
            )
        except DataError as error:
            assert name in str(error)

    check()
