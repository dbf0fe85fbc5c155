import shutil
from pathlib import Path

import numpy as np
import pytest

from spkv.corpora import sre2004
from spkv.corpora.split import SETS
from spkv.corpora.synthetic import PHONES, Voice, speak
from spkv.io.datadir import DataSet, Labels, read_data_set
from spkv.io.sources import Recording, Source
from tests.corpora.sre_trees import write_2004, write_2005, write_calls
from tests.helpers import LIGHT, refusal, run_recipe, scores_of, spkv, voice, write

DISCS = "--sre04", "sre 04", "--sre05", "sre 05", "--keys", "keys"


def people(first_pin, count, sessions):
    """Three women to a man."""
    audio, speakers = {}, {}
    for pin in range(first_pin, first_pin + count):
        rng = np.random.default_rng(pin)
        own = Voice(PHONES, 180).varied(rng, 0.08)
        for session in range(sessions):
            audio[pin, session], speakers[pin, session] = speak(own, 4, rng), (str(pin), "fffm"[pin % 4])
    return audio, speakers


def build(layout):
    """Eval has 6 women and 2 men, each with a model and two tests: 72 female trials, 12 of them target."""
    audio, speakers = people(100, 24, 3)
    segments = write_2004(Path("sre 04"), Path("keys"), audio, speakers, {name for name in audio if name[1] == 0})
    audio, speakers = people(200, 8, 3)
    models = {f"M{pin}": [(pin, 0)] for pin in range(200, 208)}
    trials = [(m, t) for m, own in models.items() for t in audio if t[1] and speakers[t][1] == speakers[own[0]][1]]
    speakers[200, 2] = "xxxx", "f"  # 6 trials, 1 target
    places = write_2005(Path("sre 05"), Path("keys"), layout, audio, speakers, models, trials)
    write("keys/model-errors-v0.txt", "m201\n")  # 12 trials, 2 targets, one of them counted above
    write("keys/testseg-error-v1.txt", f"{places[202, 1][0]} M204 M999\n")  # both sides: 202 and 206; 2 nontargets
    return segments, places


def prepare(*options):
    return spkv("prepare sre", *map(Path, DISCS), *options, "out").stderr


@pytest.mark.parametrize("layout", ["ldc", "nist"])
def test_from_discs_to_results(layout):
    _, places = build(layout)
    write_calls(Path("sre03/female"), {i: voice(4, i) for i in range(6)})
    done = run_recipe("--sre03", "sre03", *DISCS, "--exp", "exp", "--systems", "ubm-gmm", "--deploy", "none", *LIGHT)
    assert "53 of 72 trials kept; 12 removed: bad model (errata); 2 removed: bad trial (errata); " in done.stderr
    assert "5 removed: test speaker unknown" in done.stderr
    key = read_data_set(Path("exp/data/eval")).key
    assert (len(key), key.values.sum()) == (53, 9)
    assert sum(r.id.startswith("sre03-") for r in read_data_set(Path("exp/data/world")).recordings) == 6
    assert float(Path("exp/results.tsv").read_text().splitlines()[2].split()[2]) < 0.2  # so the sides are right
    segment, side = places[200, 1]
    line = next(
        line for line in Path("exp/nist/ubm-gmm.txt").read_text().splitlines() if f"M200 {segment} {side}" in line
    )
    assert line.split()[:4] == ["1conv4w", "n", "1conv4w", "f"] and line.split()[7] in "tf"
    assert float(line.split()[8]) == scores_of("exp/scores/ubm-gmm.eval")[f"M200 {segment}-{side.upper()}"]


def test_sexes_own_lists_conditions_and_plain_keys():
    segments, places = build("ldc")
    assert "8 of 8 trials kept" in prepare("--gender m") and "61 of 80" in prepare("--gender all")
    prepare("--cohort", write("mine", f"{segments[100, 0].upper()}.sph\n{segments[101, 1]}\n"))
    assert set(read_data_set(Path("out/cohort")).labels.speakers.values()) == {"100", "101"}
    spkv("validate out")
    assert "its conditions: 1conv4w" in refusal("prepare sre", *map(Path, DISCS), "--train-condition 8conv4w out")
    write("sre 05/data/female/3conv4w.trn", "M1 " + ",".join("{}.sph:{}".format(*places[200, i]) for i in (0, 1)))
    write("sre 05/3conv4w-10sec4w.ndx", "".join("M1 f {}.sph:{}\n".format(*places[pin, 2]) for pin in (200, 201, 202)))
    write("keys/sre05-key-v8.txt", "m1 {}:{} target\nM1 {}-{} nontarget\n".format(*places[200, 2], *places[201, 2]))
    assert "2 of 3 trials kept; 1 removed: not in the key" in prepare(
        "--train-condition 3conv4w --test-condition 10sec4w"
    )
    assert len(read_data_set(Path("out/eval")).enrolment["M1"]) == 2
    assert "disagree" not in spkv("validate out").stderr


@pytest.mark.parametrize("older", [0, 400])
def test_the_split_has_the_thesis_sizes_and_no_shared_speaker(older):
    def data(names):
        speakers = {name: name.partition(".")[0] for name in names}
        return DataSet(
            [Recording(n, Source(n)) for n in names], Labels(speakers, {}, dict.fromkeys(speakers.values(), "f"))
        )

    def draw(seed):
        pool = data([f"s{speaker}.{session}" for speaker in range(186) for session in range(8)])
        training = {r.id for r in pool.recordings if r.id[-1] in "01"}
        return sre2004.background_sets(
            pool, training, data([f"o{i}" for i in range(older)]) if older else None, "f", {}, seed
        )

    sets = draw(0)
    assert [len(sets[name].recordings) for name in SETS[:2]] == [283, 113]
    assert (len(sets["dev"].enrolment), len(sets["dev"].key.tests), len(sets["dev"].key)) == (181, 368, 7062)
    speakers = [{own.labels.speakers[r.id] for r in own.recordings} for own in sets.values()]
    assert len(set().union(*speakers)) == sum(map(len, speakers))
    assert draw(0)["world"].recordings == sets["world"].recordings != draw(1)["world"].recordings


def test_the_thesis_sizes_apply_to_the_discs_unless_the_user_has_others():
    build("ldc")
    for text, size in ("", 2048), ("components=8", 8):
        options = "--systems", "supervector", "--deploy", "none", "--cmd", "true", "--config", write("my.conf", text)
        assert f"models/ubm{size}-lfcc.h5" in run_recipe(*DISCS, "--exp", "exp", *options, status=1).stderr


def test_m0000_is_every_model_and_the_speaker_map_is_optional():
    _, places = build("ldc")
    write("keys/testseg-error-v1.txt", f"{places[202, 1][0]} M0000 M0000 x\n")
    Path("keys/model_speaker-map-v2.txt").unlink()
    said = prepare()
    assert "10 removed: bad trial (errata)" in said and "test sides alone are used" in said
    spkv("validate out")
    Path("keys/sre04_key-v2.txt").unlink()
    assert "openslr.org/10" in refusal("prepare sre", *map(Path, DISCS), "out")


@pytest.mark.parametrize(("folder", "kept", "listed"), [("female", 17632, 17794), ("male", 13548, 13624)])
def test_nists_own_lists(folder, kept, listed, shared):
    """The 2005 key is not among them, so a plain one stands in. Audio files are empty: only their names count."""
    lists = shared / "nist"
    shutil.copytree(lists / "keys", "keys")
    index = map(str.split, (lists / "2005/trials/1conv4w-1conv4w-v2.ndx").read_text().splitlines())
    write("keys/sre05-key.txt", "".join(f"{model} {test}:{side} nontarget\n" for model, _, test, side in index))
    for line in (lists / "keys/sre04_key-v2.txt").read_text().splitlines():
        write(f"04/{line.split()[0]}.sph", "")
    names = (lists / f"2003/sre03_{folder}_1side.txt").read_text().split()
    for name in names:
        write(f"03/one_speaker/{folder}/{name}.sph", "")
    for number in range(300):
        write(f"03/two_speaker/{folder}/{number}.sph", "")
    said = spkv(f"prepare sre --gender {folder[0]} --sre03 03 --sre04 04 --keys keys --sre05", lists / "2005", "out")
    assert f"{kept:,} of {listed:,} trials kept" in said.stderr and "300 SRE 2003 files are left out" in said.stderr
    world = {r.id[6:] for r in read_data_set(Path("out/world")).recordings if r.id.startswith("sre03-")}
    assert len(world) == 207 and set(filter(str.isdigit, names)) <= world <= set(map(str.lower, names))
