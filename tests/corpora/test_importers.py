import shutil
from pathlib import Path

import pytest
import soxr

from spkv import api
from spkv.io.datadir import read_data_set
from spkv.io.sources import read_data
from tests.helpers import LIGHT, refusal, run_recipe, spkv, voice, write, write_audio

QUICK = "--exp", "exp", "--systems", "supervector", "--deploy", "none", *LIGHT


def tree(pattern, speakers, rate=8000):
    for speaker in speakers:
        for session in range(2):
            for take in range(2):
                samples = soxr.resample(voice(2, 4 * speaker + 2 * session + take), 8000, rate)
                write_audio(pattern.format(speaker, session, take), samples, rate)


def check_trials(directory):
    data = read_data_set(Path(directory))
    for trial, is_target in enumerate(data.key.values):
        model, test = data.key.name(trial).split()
        assert (data.labels.speakers[model] == data.labels.speakers[test]) == is_target
        assert data.labels.session(model) != data.labels.session(test) and data.labels.sex(model) == data.labels.sex(
            test
        )
    return data


@pytest.mark.parametrize("pattern", ["my voices/Zoé {0}/day {1}/take, {2}.wav", "my voices/s{0}/{1}-{2}.FLAC"])
def test_a_folder_of_ones_own(pattern):
    tree(pattern, range(16))
    write("my voices/.DS_Store", "x")
    done = run_recipe("--audio", "my voices", *QUICK, script="custom/run.sh")
    assert "supervector" in done.stdout and ("its own session" in done.stderr) == ("FLAC" in pattern)
    assert len(set(check_trials("exp/data/eval").labels.speakers.values())) == 4


def test_too_few_speakers():
    tree("voices/s{0}/{1}/{2}.wav", range(5))
    assert "too few speakers: there are 5, 5 of them with two or more sessions" in refusal("prepare custom voices out")


def test_librispeech():
    for subset, speakers in ("train-clean-100", range(10)), ("dev-clean", range(10, 14)), ("test-clean", range(14, 18)):
        tree(f"LibriSpeech/{subset}/{{0}}/{{1}}/{{0}}-{{1}}-000{{2}}.flac", speakers, 16000)
    rows = "".join(f"{i}   | {'FM'[i % 2]} | subset | 25.03 | A | B, c\n" for i in range(18))
    write("LibriSpeech/SPEAKERS.TXT", f"; about\n;ID  |SEX| SUBSET |MINUTES| NAME\n{rows}")
    run_recipe("--corpus", ".", *QUICK, script="librispeech/run.sh")
    assert check_trials("exp/data/dev").labels.sexes == {"10": "f", "11": "m", "12": "f", "13": "m"}
    assert "60-7600 Hz" in spkv("info exp/feats/lfcc/dev").stdout


def test_voxceleb():
    tree("vox/wav/id{0}/video{1}/0000{2}.wav", range(15), 16000)
    write("list", "1 id0/video0/00000.wav id0/video1/00001.wav\n0 id0/video0/00000.wav id1/video1/00000.wav\n")
    write(
        "meta",
        "VoxCeleb1 ID\tVGGFace1 ID\tGender\tNationality\tSet\n"
        + "".join(f"id{i}\tA_B\tm\tNew Zealand\tdev\n" for i in range(15)),
    )
    run_recipe("--corpus", "vox", "--trials", "list", "--meta", "meta", *QUICK, script="voxceleb/run.sh")
    data = check_trials("exp/data/eval")
    assert data.key.values.tolist() == [True, False] and data.labels.sexes == {"id0": "m", "id1": "m"}


def test_segments_and_sides_survive_preparation(corpus):
    shutil.copytree(corpus, "data")
    names = Path("data/world/utt2spk").read_text().split()[::2]
    write("data/world/segments", "".join(f"{name} {name} 0.25 3.5 0\n" for name in names))
    spkv("prepare data data out")
    assert read_data(Path("out/world")) == read_data(Path("data/world"))


def test_preparing_never_overwrites_a_users_lists(corpus):
    assert "overwrite the input" in refusal("prepare data", corpus, corpus)
    write("mine/dev/wav.scp", "a a.wav\n")
    assert "spkv did not write" in refusal("prepare data", corpus, "mine")


def test_validate_reports_everything_in_one_pass(corpus):
    shutil.copytree(corpus, "data")

    def append(path, text):
        write(path, Path(path).read_text() + text)

    first = Path("data/dev/wav.scp").read_text().splitlines()[0]
    append("data/dev/wav.scp", f"{first}\nghost nowhere.wav\n")
    append("data/dev/trials", f"nobody {first.split()[0]} target\n{first.split()[0]} nothing nontarget\n")
    append("data/cohort/wav.scp", first + "\n")
    append("data/cohort/utt2spk", Path("data/dev/utt2spk").read_text().splitlines()[0] + "\n")
    for name in "spk2utt", "utt2session":
        Path("data/cohort", name).unlink()
    Path("data/eval/trials").unlink()
    message = refusal("validate data")
    for fault in (
        "is on both line 1 and line 25",
        "no audio file: ghost",
        "have no speaker: ghost",
        "models are not enrolled: nobody",
        "tests are not recordings: nothing",
        "data/cohort and dev: 1 speakers are in both",
        "data/cohort and dev: 1 recordings are in both",
        "eval/trials: No such file",
    ):
        assert fault in message
    assert "8 problems" in run_recipe("--data", "data", "--exp", "exp", status=1).stderr


def test_degrading_keeps_the_lists_and_changes_the_audio(corpus):
    spkv("degrade", corpus / "dev", "one")
    spkv("degrade", corpus / "dev", "two")
    spkv("validate one")
    first, second, clean = (
        Path(read_data(Path(own))[0].source.path).read_bytes() for own in ("one", "two", corpus / "dev")
    )
    assert first == second != clean and Path("one/trials").read_text() == (corpus / "dev/trials").read_text()


def test_voxcelebs_sexes_in_any_spelling():
    tree("vox/id{0}/video{1}/{2}.wav", range(15))
    write(
        "list",
        "1 id0/video0/0.wav id0/video1/1.wav\n0 id0/video0/0.wav id1/video1/0.wav\n"
        "1 id1/video0/0.wav id1/video0/0.wav\n",
    )
    write("meta", "".join(f"id{i},A M Smith,{('F', 'male', 'Female', 'M')[i % 4]},dev\n" for i in range(14)))
    said = spkv("prepare voxceleb --trials list --meta meta vox out").stderr
    assert "1 speakers of unknown sex only train" in said and "1 trials with the same audio on both sides" in said
    assert read_data_set(Path("out/eval")).labels.sexes == {"id0": "f", "id1": "m"}
    check_trials("out/dev")
    write("meta", "id0,A_B,1\n")
    assert "meta: gives the sex of none" in refusal("prepare voxceleb --trials list --meta meta vox out")


@pytest.mark.parametrize("segments", ["", "a a 0.5 -1\nb b 0 1.5\n"])
def test_sph2pipes_leniency_survives_preparation(segments):
    write_audio("d/a.sph", voice(3), format="NIST")
    write("d/wav.scp", "a sph2pipe -f wav -p -c 2 -t 0.25:300 a.sph |\nb sph2pipe -f wav -p -c 2 a.sph |\n")
    write("d/utt2spk", "a s\nb s\n")
    if segments:
        write("d/segments", segments)
    spkv("prepare subset d out")
    spkv("extract --no-vad out out.h5")
    seconds = [len(frames) / 100 for _, frames in api.read_archive("out.h5")]
    assert seconds == pytest.approx([2.2, 1.5] if segments else [2.7, 2.95], abs=0.05)
    write("d/segments", "b b 0 9\n")
    assert "passes the end" in refusal("extract d out.h5")
