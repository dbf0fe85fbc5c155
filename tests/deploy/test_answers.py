"""Deployed systems on audio unlike their own, and `spkv calibrate`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from spkv import api
from spkv.io.sources import read_data
from tests import conditions as c
from tests.helpers import ROOT, refusal, scores_of, spkv, voice, write, write_audio

RELEASED = ROOT / "tests/released/1"


def changed(source, change, folder="changed"):
    """A copy of a data directory with other audio."""
    shutil.copytree(source, folder)
    lines = []
    for number, recording in enumerate(read_data(source)):
        samples = change(soundfile.read(recording.source.path)[0], np.random.default_rng(number))
        lines.append(f"{recording.id} {write_audio(f'{folder}/{recording.id}.wav', samples / 4).absolute()}\n")
    write(f"{folder}/wav.scp", "".join(lines))
    return Path(folder)


def answers(system, data):
    """The decisions on true pairs and on strangers, and the strangers' LLRs."""
    spkv("apply --decisions --enroll", data / "enroll", "--trials", data / "trials", system, data, "out")
    llrs, is_target = api.read_scores("out", data / "trials")
    decisions = np.array([line.split()[3] for line in Path("out").read_text().splitlines()])
    return decisions[is_target], decisions[~is_target], llrs[~is_target]


def with_tone(samples, rng):
    return c.behind(samples, c.tone(1, 1000), 15)


@pytest.fixture
def system(experiment):
    return experiment / "system.h5"


def test_sounds_around_the_speech_change_little(system, corpus):
    def surrounded(samples, rng):
        return np.concatenate([c.under(samples, c.ringing(2)), samples, c.pauses(samples, 10, rng)])

    plain, ours = answers(system, corpus / "eval"), answers(system, changed(corpus / "eval", surrounded))
    assert np.mean(np.append(*plain[:2]) == "unsure") < 0.1 and np.mean(ours[1] == "accept") <= 0.03
    assert np.abs(ours[2] - plain[2]).mean() < 0.3 * plain[2].std()


@pytest.mark.parametrize(
    "change", [with_tone, lambda x, rng: c.behind(x, c.hiss(6, rng), 15), lambda x, _: c.clipped(x)]
)
def test_a_shared_channel_lets_no_strangers_in(change, system, corpus):
    assert np.mean(answers(system, changed(corpus / "eval", change))[2] >= np.log(9.9)) <= 0.03


def test_unfamiliar_audio_is_unsure_everywhere(system):
    for name, seed in ("a", 0), ("b", 1):
        write_audio(f"d/{name}.wav", with_tone(voice(6, seed), None))
    verdict = api.Verifier(system).verify("d/a.wav", "d/b.wav")
    assert (verdict.decision, verdict.accept) == ("unsure", False) and abs(verdict.llr) < 0.5
    assert "is unlike the audio that this system knows, in its background" in verdict.reason
    assert json.loads(spkv("verify --json", system, "d/a.wav d/b.wav").stdout)["reason"] == verdict.reason
    said = spkv("verify", system, "d/a.wav d/b.wav").stdout
    assert "(unsure)" in said and verdict.reason in said and "knows only synthetic voices" in said
    assert "may be unsure" in spkv("enroll --name al", system, "d/a.wav speakers.h5").stderr
    assert spkv("identify", system, "speakers.h5 d/a.wav").stdout.startswith("unsure")
    found = json.loads(spkv("identify --json", system, "speakers.h5 d/a.wav").stdout)
    assert (found["speaker"], found["decision"]) == (None, "unsure") and "unlike the audio" in found["reason"]
    assert "The audio of 2 recordings is unlike" in spkv("apply --decisions", system, "d out").stderr
    for job in "1/2", "2/2":
        spkv("apply --decisions --job", job, system, "d shards")
    spkv("copy shards joined")
    for name in "out", "joined":
        assert [line.split()[3] for line in Path(name).read_text().splitlines()] == ["unsure"] * 4
    assert scores_of("out")["a b"] == pytest.approx(verdict.llr, abs=1e-3)


def test_a_system_of_synthetic_voices_is_unsure_of_real_ones(system, shared):
    recordings = read_data(shared / "libriwide/dev")[::40]
    spkv("apply --decisions", system, write("list", "".join(f"{r.id} {r.source}\n" for r in recordings)), "out")
    assert {line.split()[3] for line in Path("out").read_text().splitlines()} == {"unsure"}


def test_one_rule_for_too_little_speech(system):
    for name, seconds, seed in ("short1", 0.8, 1), ("short2", 0.8, 2), ("brief", 1.6, 3), ("long", 6, 4):
        write_audio(f"d/{name}.wav", voice(seconds, seed))
    verifier, shorts = api.Verifier(system), ["d/short1.wav", "d/short2.wav"]
    for enrolment, test, side in (shorts[0], "d/long.wav", "enrolment"), ("d/long.wav", shorts[0], "test recording"):
        verdict = verifier.verify(enrolment, test)
        assert verdict.reason.startswith(f"The {side} has too little speech: 0.") and abs(verdict.llr) < 0.01
    for enrolment in shorts, "d/brief.wav":
        assert "too little" not in str(verifier.verify(enrolment, "d/long.wav").reason)
    assert "too little" in verifier.verify(shorts[:1] * 2, "d/long.wav").reason
    assert "short1.wav: too little speech" in refusal("enroll --name al", system, shorts[0], "speakers.h5")
    spkv("enroll --name al", system, *shorts, "speakers.h5")

    lists = (
        "--enroll",
        write("enroll", "one short1\ntwo short1 short2\n"),
        "--trials",
        write("trials", "one long\ntwo long\n"),
    )
    spkv("apply", *lists, system, "d out")
    expected = {"one long": 0, "two long": verifier.verify(shorts, "d/long.wav").llr}
    assert scores_of("out") == pytest.approx(expected, abs=0.01)
    assert "one: too little speech" in refusal("apply --min-speech 1", *lists, system, "d out")
    spkv("apply --min-speech 1 --skip-bad", *lists, system, "d out")
    assert list(scores_of("out")) == ["two long"] and "one" in Path("out.skipped").read_text()
    assert "brief.wav: too little speech" in refusal("verify --min-speech 2", system, "d/long.wav d/brief.wav")
    spkv("verify --min-speech 1", system, *shorts, "d/long.wav")


def test_no_speech_is_refused_by_old_systems_too(system, rng):
    write_audio("d/music.wav", 0.1 * c.music(8, rng))
    for own in system, RELEASED / "system.h5":
        assert "music.wav: too little speech" in refusal("verify", own, RELEASED / "audio/0-0.wav", "d/music.wav")
        assert "0 of 1 trials" in spkv("apply --skip-bad", own, "d out").stderr


def test_an_old_system_ignores_ringing_and_can_be_upgraded(corpus):
    old, names = api.Verifier(RELEASED / "system.h5"), ["0-0.wav", "1-0.wav"]
    for name in names:
        samples = soundfile.read(RELEASED / "audio" / name)[0]
        write_audio(name, np.append(c.under(samples, c.ringing(2)), samples))
    assert old.verify(*names).decision == "reject" and "spkv calibrate" in old.verify(*names).caveat
    shutil.copy(RELEASED / "speakers.h5", "speakers.h5")
    spkv("enroll --name cy", RELEASED / "system.h5", RELEASED / "audio/0-1.wav", "speakers.h5")
    assert spkv("identify", RELEASED / "system.h5", "speakers.h5", RELEASED / "audio/1-0.wav").stdout.startswith("bo ")
    spkv("calibrate", RELEASED / "system.h5", corpus / "dev", "new.h5")
    write_audio("tone.wav", with_tone(voice(6), None))
    verdict = api.Verifier("new.h5").verify("tone.wav", "tone.wav")
    assert (verdict.decision, verdict.caveat) == ("unsure", None)
    assert "enrol them again" in refusal("identify new.h5 speakers.h5 tone.wav")


def test_calibrate_teaches_a_new_channel_whatever_the_threads(system, corpus):
    dev, tested = (changed(corpus / name, with_tone, name) for name in ("dev", "eval"))
    assert set(answers(system, tested)[1]) == {"unsure"}
    rates = json.loads(spkv("calibrate --json --costs 1,1,0.5", system, dev, "new.h5").stdout)
    assert (rates["speakers"], rates["repeated"], rates["threshold"]) == (8, 8, 0)
    assert (rates["misses"]["trials"], rates["false_accepts"]["trials"]) == (8 * 3 * 2, 24 * 9)
    assert all(0 < rates[name]["rate"] < rates[name]["upper"] for name in ("misses", "false_accepts"))
    assert rates["misses"]["rate"] + rates["false_accepts"]["rate"] < 0.85  # chance is 1
    true, strangers, _ = answers("new.h5", tested)
    assert np.mean(np.append(true, strangers) == "unsure") < 0.1
    assert 0 < np.mean(strangers == "accept") < min(0.5, np.mean(true == "accept"))
    assert "of 48 true pairs" in spkv("calibrate --threads 1 --costs 1,1,0.5", system, dev, "again.h5").stdout
    assert len({json.loads(spkv("info --json", name).stdout)["fingerprint"] for name in ("new.h5", "again.h5")}) == 1


def test_calibrate_takes_a_bare_bundle_and_a_folder_of_different_people(experiment, corpus):
    bare = experiment / "models/system-supervector.h5"
    assert "`spkv calibrate`" in refusal("apply", bare, corpus / "eval", "out")

    for recording in read_data(corpus / "dev")[::3]:
        write(f"people/{recording.id}.wav", Path(recording.source.path).read_bytes())
    assert "people: too few people: there are 8" in refusal("calibrate", bare, "people new.h5")
    for recording in read_data(corpus / "cohort")[::3]:
        write(f"people/{recording.id}.wav", Path(recording.source.path).read_bytes())
    write("people/broken.wav", "not audio")
    assert "broken.wav: not readable" in refusal("calibrate", bare, "people new.h5") and not Path("new.h5").exists()
    said = spkv("calibrate --skip-bad", bare, "people new.h5")
    assert "misses         not measured" in said.stdout and "from 14 of 15 recordings; 1 skipped" in said.stderr
    _, strangers, llrs = answers("new.h5", corpus / "eval")
    assert np.mean(strangers == "accept") <= 0.02 and np.mean(strangers == "reject") > 0.8 and llrs.std() > 0.3


def test_the_recordings_that_calibrated_a_system_are_familiar_to_it(system, corpus):
    assert np.mean(np.append(*answers(system, corpus / "dev")[:2]) == "unsure") < 0.05


@pytest.mark.parametrize("people", [2, 5])
def test_calibrate_on_a_few_speakers_in_folders_of_stereo_files(people, system, corpus):
    for recording in read_data(corpus / "dev")[: 3 * people]:
        samples, (speaker, session) = soundfile.read(recording.source.path)[0], recording.id.split("-")
        write_audio(f"voices/{speaker}/{session}/a.wav", np.column_stack([0 * samples, samples]))
    assert "pass --channel" in refusal("calibrate", system, "voices new.h5")
    rates = json.loads(spkv("calibrate --json --channel 2", system, "voices new.h5").stdout)
    assert rates["speakers"] == rates["repeated"] == people and (rates["misses"] is None) == (people < 5)
    assert np.mean(answers("new.h5", corpus / "eval")[1] == "accept") <= 0.03
