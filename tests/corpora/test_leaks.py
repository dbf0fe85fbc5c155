import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from spkv.io.duplicates import Span, overlap, repeats
from spkv.io.sources import read_data
from tests.corpora.test_importers import tree
from tests.helpers import refusal, spkv, voice, write, write_audio

COPIES = {
    "copy": shutil.copy,
    "link": lambda old, new: os.symlink(os.path.abspath(old), new),
    "flac": lambda old, new: soundfile.write(new, *soundfile.read(old, dtype="int16"), format="FLAC"),
}


def directory(audio, trials="a b target\na c nontarget\n"):
    for seed, name in enumerate("abc"):
        write_audio(f"d/{name}.wav", voice(4, seed))
    write("d/wav.scp", audio)
    write("d/utt2spk", "a s\nb s\nc t\n")
    write("d/trials", trials)


@pytest.mark.parametrize("how", COPIES)
def test_a_target_trial_on_one_recording_under_two_ids(how):
    directory("a a.wav\nb again.wav\nc c.wav\n")
    COPIES[how]("d/a.wav", "d/again.wav")
    assert "1 trials test a model on audio that it was enrolled on: a b" in refusal("validate d")


def test_a_recording_against_itself():
    directory("a a.wav\nb b.wav\nc c.wav\n", "m b target\nm c nontarget\nm a target\n")
    write("d/enroll", "m a\n")
    assert "enrolled on: m a" in refusal("validate d")


@pytest.mark.parametrize(("start", "status"), [(1.5, 1), (2, 0)])
def test_segments_that_overlap(start, status):
    directory("r a.wav\n")
    write("d/segments", f"a r 0 2\nb r {start} 4\nc r 1 3\n")  # another speaker may talk at the same time
    spkv("validate d", status=status)


def test_neither_a_shared_start_nor_the_other_side_is_a_copy():
    directory("a sph2pipe -c 1 call.sph |\nb sph2pipe -c 2 call.sph |\nc c.wav\n")
    sides = np.column_stack([np.append(voice(2), voice(2, seed)) for seed in (1, 2)])
    write_audio("d/call.sph", sides, format="NIST")
    write_audio("d/c.wav", np.append(voice(2), voice(2, 3)))
    spkv("validate d")
    write_audio("d/c.wav", soundfile.read("d/call.sph", dtype="int16")[0][:, 0])
    assert "enrolled on: a c" in refusal("validate d")


@pytest.mark.parametrize("how", COPIES)
def test_audio_in_two_sets(how, corpus):
    shutil.copytree(corpus, "data")
    (trained, *_), (tested, *_) = (read_data(corpus / name) for name in ("world", "eval"))
    COPIES[how](tested.source.path, "again.wav")
    write("data/world/wav.scp", (corpus / "world/wav.scp").read_text().replace(trained.source.path, "again.wav"))
    assert f"world and eval: 1 recordings are in both: {trained.id} (as {tested.id})" in refusal("validate data")


def test_preparing_drops_and_counts_duplicates():
    tree("voices/s{0}/{1}/{2}.wav", range(16))
    for speaker in range(16):
        shutil.copy(f"voices/s{speaker}/0/0.wav", f"voices/s{speaker}/1/again.wav")
    shutil.copytree("voices/s3", "voices/t")
    assert "21 duplicate recordings are left out: s0/1/again (as s0/0/0)" in spkv("prepare custom voices out").stderr
    assert "21 duplicate" in Path("out/prepared.txt").read_text()
    spkv("validate out")


spans = st.builds(
    lambda sound, start, length: Span(sound, start, start + length),
    st.sampled_from([b"a", b"b", b""]),
    st.integers(0, 9),
    st.integers(1, 5),
)


@given(st.lists(st.tuples(spans, st.integers(0, 2)), min_size=1, max_size=8))
def test_the_sweep_finds_what_comparing_all_pairs_finds(ranked):
    found, ranks = zip(*ranked)
    pairs = [(i, j) for i in range(len(found)) for j in range(len(found)) if i != j and overlap(found[i], found[j])]
    across = set(repeats(found, ranks))
    assert across <= set(pairs)
    assert {(ranks[i], ranks[j]) for i, j in across} == {(ranks[i], ranks[j]) for i, j in pairs if ranks[i] > ranks[j]}
    dropped = dict(repeats(found))
    assert set(dropped.items()) <= set(pairs) and all(i in dropped or j in dropped for i, j in pairs)
