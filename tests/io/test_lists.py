import gzip
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkv.corpora import sre2003, sre2005
from spkv.corpora.nist import Disc, training_lines
from spkv.errors import DataError
from spkv.io import kaldi, lists, trials
from spkv.io.datadir import read_labels, read_sexes
from spkv.io.sources import Recording, Source, read_data, read_segments, read_wav_scp
from tests.helpers import write

FORMS = {
    "clean": lambda text, header: text,
    "tabs": lambda text, header: text.replace(" ", "\t"),
    "commas": lambda text, header: text.replace(" ", ","),
    "comma and space": lambda text, header: text.replace(" ", ", "),
    "semicolons": lambda text, header: text.replace(" ", ";"),
    "quoted": lambda text, header: "".join('"' + line.replace(" ", '","') + '"\n' for line in text.splitlines()),
    "crlf": lambda text, header: text.replace("\n", "\r\n"),
    "cr": lambda text, header: text.replace("\n", "\r"),
    "bom": lambda text, header: "\ufeff" + text,
    "blank lines": lambda text, header: "\n" + text.replace("\n", "\n \n,,\n"),
    "comment": lambda text, header: "# my list\n" + text,
    "no last newline": lambda text, header: text.rstrip(),
    "header": lambda text, header: f"{header}\n{text}",
    "title and header": lambda text, header: f"Results of the first run\n\n{header.upper()}\n{text}".replace(" ", ","),
}


def rows(found):
    return [(*found.name(i).split(), value) for i, value in enumerate(found.values.tolist())]


@pytest.mark.parametrize("form", FORMS)
def test_lists_as_people_save_them(form):
    def saved(text, header):
        return write("list", FORMS[form](text, header))

    scores = trials.read_score_list(saved("zoé t1 1.5\nbo t1 -2e-1\n", "model test score"))
    assert rows(scores) == [("zoé", "t1", 1.5), ("bo", "t1", -0.2)]
    key = trials.read_key(saved("zoé t1 Target\nbo t1 NONTARGET\n", "model_id test_id label"))
    assert rows(key) == [("zoé", "t1", True), ("bo", "t1", False)]
    assert lists.read_enrolment(saved("m1 a b\nm2 c\n", "model recordings")) == {"m1": ["a", "b"], "m2": ["c"]}
    assert read_sexes(saved("s1 F\ns2 Male\n", "speaker gender")) == {"s1": "f", "s2": "m"}
    files = read_wav_scp(saved("a /x/a.wav\nb /x/b.wav\n", "id path"))
    assert [(own.id, own.source.path) for own in files] == [("a", "/x/a.wav"), ("b", "/x/b.wav")]
    segments = read_segments(saved("u a 0.5 2\nv b 1 -1\n", "utterance recording start end"), files)
    assert [(own.id, own.start, own.end) for own in segments] == [("u", 0.5, 2), ("v", 1, None)]


@pytest.mark.parametrize(
    "text",
    [
        "1 a b\n0 a c\n",
        "a b 1\na c 0\n",
        "label,enrol,test\ntrue,a,b\nfalse,a,c\n",
        "test\tmodel\tlabel\nb\ta\ttgt\nc\ta\timp\n",
        "modelid\tsegmentid\tside\ttargettype\tphone_num_match\na\tb\ta\ttarget\tY\na\tc\ta\tnontarget\tN\n",
    ],
)
def test_other_toolkits_keys(text):
    assert rows(trials.read_key(write("key", text))) == [("a", "b", True), ("a", "c", False)]
    assert [row[:2] for row in rows(trials.read_trials(Path("key")))] == [("a", "b"), ("a", "c")]
    assert len(trials.read_key(write("key.gz", gzip.compress(text.encode())))) == 2


def test_ids_that_look_like_column_names_are_kept():
    assert len(trials.read_key(write("key", "model1 test1 target\nspk1 spk2 target\nspk1 utt2 nontarget\n"))) == 3
    assert len(lists.read_map(write("map", "utt1 spk1\nutt2 spk1\n"), "")) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "list: the list is empty"),
        ("a b 1\n\na c nan\n", "list:3: the score `nan` is not a finite number"),
        ("a b 1\na c\n", "list:2: expected `model test score`, found 2 fields"),
        ("a;b;0,5\na;c;1,5\n", "list:1: .*decimal point"),
        ("My scores\na b 1\na c 2\n", "list:1: .*start it with #"),
        ("a b 1\na c 2\n\na b 3\n", "`a b` is on both line 1 and line 4"),
        ("é b 1\n".encode("latin-1"), "save it as UTF-8"),
        ("a b 1\n".encode("utf-16-le"), "save it as UTF-8"),
    ],
)
def test_bad_score_lists(text, message):
    with pytest.raises(DataError, match=message):
        trials.read_score_list(write("list", text))


def test_line_numbers_hold_across_blocks():
    text = "".join(f"model test{i} {i}\n" for i in range(50_000))
    assert trials.read_score_list(write("list", text)).values.tolist() == list(range(50_000))
    with pytest.raises(DataError, match="list:50002"):
        trials.read_score_list(write("list", text + "\na b c\n"))


def test_an_endless_line_is_refused():
    with pytest.raises(DataError, match="list:2: a line of over"):
        lists.read_ids(write("list", "a\n" + "x" * (lists.MAX_LINE + lists.BLOCK)))


def test_an_id_twice():
    with pytest.raises(DataError, match="a is on both line 1 and line 3"):
        read_wav_scp(write("wav.scp", "a x.wav\nb y.wav\na z.wav\n"))


def test_relative_paths_work_both_ways_and_may_not_be_ambiguous():
    write("d/wav.scp", "a my audio, é.wav\nb sub/b.wav\n")
    write("my audio, é.wav", "1")
    write("d/sub/b.wav", "2")
    assert [own.source.path for own in read_data(Path("d"))] == ["my audio, é.wav", "d/sub/b.wav"]
    write("sub/b.wav", "3")
    with pytest.raises(DataError, match="exists both here and beside the list"):
        read_data(Path("d"))


def test_only_plain_sph2pipe_lines_are_native():
    lines = [
        "/k/sph2pipe -f wav -p -c 2 '/d/a b.sph' |",
        "sph2pipe -t 1:2.5 /d/a.sph|",
        "sph2pipe /d/a.sph | sox - - |",
    ]
    found = read_wav_scp(write("wav.scp", "".join(f"r{i} {line}\n" for i, line in enumerate(lines))))
    assert found[0] == Recording("r0", Source("/d/a b.sph"), 1, mono_serves=True)
    assert found[1] == Recording("r1", Source("/d/a.sph"), None, 1, 2.5, end_is_limit=True)
    assert found[2].source == Source(command="sph2pipe /d/a.sph | sox - -")


def test_speakers_from_spk2utt_must_agree_with_utt2spk():
    assert read_labels(write("d/spk2utt", "s a b\n").parent).speakers == {"a": "s", "b": "s"}
    with pytest.raises(DataError, match="disagree on 1 recordings: b"):
        read_labels(write("d/utt2spk", "a s\nb t\n").parent)


names = st.text("abcXYZé0123456789-_/.", min_size=1, max_size=8).map(lambda name: "r" + name + "q")


@given(st.dictionaries(st.tuples(names, names), st.floats(-1e30, 1e30), min_size=1), st.sampled_from(list(FORMS)))
def test_any_score_list_reads_back(scores, form):
    text = "".join(f"{model} {test} {score!r}\n" for (model, test), score in scores.items())
    found = trials.read_score_list(write("list", FORMS[form](text, "model test score")))
    assert rows(found) == [(*pair, score) for pair, score in scores.items()]


few_pairs = st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("wxyz")), min_size=1, unique=True)


@given(few_pairs, few_pairs, st.randoms())
def test_trials_are_located_in_any_order(own, others, random):
    for asked in own, others, random.sample(own, len(own)):
        here, wanted = (trials.make_trials([(*pair, 0) for pair in pairs]) for pairs in (own, asked))
        assert here.locate(wanted).tolist() == [own.index(pair) if pair in own else -1 for pair in asked]


WORDS = [
    *" \t\n\n\n,;\"'#|:[]\\",
    "a",
    "b",
    "1",
    "0",
    "-1",
    "2.5",
    "nan",
    "1e999",
    "²",
    "target",
    "model",
    "test",
    "score",
]
WORDS += ["side", "label", "m", "f", "a.sph", "sph2pipe", "-c", "-t", "~", "\ufeff", "\x85"]
noise = st.one_of(st.binary(max_size=60), st.lists(st.sampled_from(WORDS), max_size=30).map(" ".join))
PARSERS = {
    "scores": trials.read_score_list,
    "key": trials.read_key,
    "trials": trials.read_trials,
    "enroll": lists.read_enrolment,
    "spk2gender": read_sexes,
    "wav.scp": read_wav_scp,
    "segments": lambda path: read_segments(path, [Recording("a", Source("a")), Recording("b", Source("b"))]),
    "feats.scp": kaldi.scp_entries,
    "key.gz": trials.read_key,
    "sre03.list": sre2003.read_2003,
    "male/c.trn": lambda path: list(training_lines(Disc(Path()), "c")),
    "c.ndx": lambda path: list(sre2005._index(Disc(Path()), Disc(Path()), "c")),
    "sre05-key.txt": lambda path: sre2005._read_answers(Disc(Path())),
    "errata.txt": lambda path: sre2005._read_errata(Disc(Path())),
}


@pytest.mark.parametrize("name", PARSERS)
@given(text=noise)
def test_any_input_gives_a_result_or_names_the_file(name, text):
    try:
        PARSERS[name](write(name, text))
    except DataError as error:
        assert name in str(error)


def test_many_ids_of_many_lengths_keep_their_identity(rng):
    pool = [f"{'é' * int(length)}r{i}" for i, length in enumerate(np.sort(rng.integers(0, 20, 30_000)))]
    pairs = list(dict.fromkeys((pool[i // 3], pool[rng.integers(i // 3 + 1)]) for i in range(90_000)))
    found = trials.read_trials(write("list", "".join(f"{model} {test}\n" for model, test in pairs)))
    assert [row[:2] for row in rows(found)] == pairs and len(set(found.tests)) == len(found.tests)


def test_a_header_that_announces_other_columns():
    with pytest.raises(DataError, match="in the order `recording speaker`"):
        read_labels(write("d/utt2spk", "Speaker,Utterance\ns,a\nt,b\n").parent)
    with pytest.raises(DataError, match="in the order `id path`"):
        read_wav_scp(write("wav.scp", "path,id\na.wav,a\n"))
    with pytest.raises(DataError, match="keep only the columns `id path`"):
        read_wav_scp(write("wav.scp", "id,path,remarks\na,a.wav,noisy\n"))
    with pytest.raises(DataError, match="keep only the columns `model recording"):
        lists.read_enrolment(write("enroll", "model,recording,remarks\nm,a,noisy\n"))
    assert len(trials.read_key(write("key", "model,test,remarks,label\na,b,x,target\n"))) == 1
