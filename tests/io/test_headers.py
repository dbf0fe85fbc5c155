"""A line that is valid data is data; a header gives the columns; and what is ambiguous is refused."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkv.errors import DataError
from spkv.io import lists, trials
from spkv.io.datadir import read_labels
from spkv.io.sources import Recording, Source, read_data, read_segments
from tests.helpers import refusal, spkv, write, write_audio
from tests.io.test_lists import rows

ids = st.sampled_from(["utt1", "utt2", "model1", "test2", "spk1", "file1", "file2", "seg3", "rec4"])


@given(st.dictionaries(st.tuples(ids, ids), st.booleans(), min_size=1))
def test_no_trial_is_taken_for_a_header(key):
    text = "".join(f"{model} {test} {'non' * (not label)}target\n" for (model, test), label in key.items())
    assert rows(trials.read_key(write("key", text))) == [(*pair, label) for pair, label in key.items()]
    assert len(trials.read_trials(Path("key"))) == len(key)


@pytest.mark.parametrize(
    "text",
    [
        "Alice a1 a2\nBob b1\ntest testfile\nCarol c1\n",
        "test testfile\nCarol c1\n",
        "Alice a1\nspeaker file\nCarol c1\n",
        "speaker file1 file2\nCarol c1\n",
        "model recording\nCarol recording\n",
    ],
)
def test_no_enrolment_is_taken_for_a_title_or_header(text):
    expected = {name: own for name, *own in map(str.split, text.splitlines())}
    assert lists.read_enrolment(write("enroll", text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "id,model,test,score\n0,1001,2001,0.5\n1,1001,2002,-2\n",
        "Score,Test File,remarks,Speaker ID\n0.5,2001,x,1001\n-2,2002,y,1001\n",
        "trial_id,enrol_file,enrol_speaker_sex,probe,llr\n7,1001,f,2001,0.5\n8,1001,f,2002,-2\n",
        "utt1 utt2 score\n1001 2001 0.5\n1001 2002 -2\n",
        "0.5 1001 2001\n-2 1001 2002\n",
        "1001 2001 0.5\n1001 2002 -2\n",
    ],
)
def test_score_columns(text):
    assert rows(trials.read_score_list(write("list", text))) == [("1001", "2001", 0.5), ("1001", "2002", -2)]
    assert [row[:2] for row in rows(trials.read_trials(Path("list")))] == [("1001", "2001"), ("1001", "2002")]


@pytest.mark.parametrize(
    "text",
    [
        "model,test,is_impostor\n7,1,0\n7,8,1\n",
        "model,test,nontarget\n7,1,FALSE\n7,8,TRUE\n",
        "model,test,impostor\n7,1,target\n7,8,impostor\n",
        "file1,file2,same\n7,1,1\n7,8,0\n",
        "1 7 1\n0 7 8\n",
    ],
)
def test_label_columns(text):
    if text[0] == "1":  # with three rows, the first column is far more like labels than the last
        text += "0 7 9\n"
    assert rows(trials.read_key(write("key", text)))[:2] == [("7", "1", True), ("7", "8", False)]


def test_several_score_columns_need_a_choice():
    write("scores", "spk filename cm-score asv-score\na x 0.1 5\na y 0.9 -5\n")
    write("key", "a x target\na y nontarget\n")
    assert "2 columns could hold the score; choose one with --score-column" in refusal("eval scores key")
    for choice, eer in ("asv-score", 0), ("CM_Score", 1), (4, 0):
        assert json.loads(spkv(f"eval --json --score-column {choice} scores key").stdout)["eer"] == eer
    assert "`sasv` is not one of" in refusal("eval --score-column sasv scores key")


@pytest.mark.parametrize("header", ["speaker1,file1,speaker2,file2,score", "model,test,label,is_target,x"])
def test_other_doubtful_headers(header):
    with pytest.raises(DataError, match="list: its header has"):
        trials.read_key(write("list", f"{header}\na,b,1,1,1\n"))


def test_segments_with_durations_or_other_columns():
    files = [Recording("a", Source("a.wav"))]
    (found,) = read_segments(write("segments", "id,recording,start,duration\nu,a,2,3.5\n"), files)
    assert (found.start, found.end) == (2, 5.5)
    for header in "id,recording,end,start", "id,recording,start_ms,end_ms", "id,recording,start,end,duration":
        with pytest.raises(DataError, match="put the columns in the order"):
            read_segments(write("segments", f"{header}\nu,a,2,3\n"), files)


def test_sexes_of_nobody():
    write("d/utt2spk", "a1 alice\n")
    with pytest.raises(DataError, match=r"spk2gender: gives the sex of none .* differ only by case"):
        read_labels(write("d/spk2gender", "Alice f\n").parent)


def test_what_is_left_out_is_counted(capsys):
    write("key", "a x target\na y nontarget\n")
    assert "2 of 4 scores are not in key" in spkv("eval", write("s", "a x 1\na y 0\nb x 1\nb y 1\n"), "key").stderr
    write("d/a.webm", "x")
    assert len(read_data(write_audio("d/b.wav").parent)) == 1
    assert "1 files of unknown type are left out: a.webm" in capsys.readouterr().err
    assert lists.read_enrolment(write("enroll", "My list\n\nmodel recording\nm a\n")) == {"m": ["a"]}
    assert "enroll:1: left out, as the title" in capsys.readouterr().err
