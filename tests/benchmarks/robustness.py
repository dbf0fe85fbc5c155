"""Deployed systems on audio unlike their own, through the recipe and `spkv apply`.

$SHARED (default ../shared) holds libritel, libriwide, learners and sounds. $SET is eval, or dev while choosing
settings. $WORK keeps the trained systems between runs. A recording refused for lack of speech counts as rejected.
"""

import os
import shlex
import shutil
import sys
from functools import cache
from itertools import groupby, permutations
from pathlib import Path

import numpy as np

from spkv import api
from spkv.corpora.split import Corpus
from spkv.features.augment import change_speed
from spkv.io.audio import decode
from spkv.io.datadir import read_data_set, write_data_set
from spkv.io.sources import read_data
from tests import conditions as c
from tests.benchmarks import timing
from tests.helpers import ROOT, write, write_audio

SHARED, SET = Path(os.environ.get("SHARED", ROOT.parent / "shared")).resolve(), os.environ.get("SET", "eval")
WORK = os.environ.get("WORK") and Path(os.environ["WORK"]).resolve()
OTHER = {"libritel": "libriwide", "libriwide": "libritel"}
SYSTEMS = ("supervector", "best")
HEADS = timing.heads("Both recordings", "Figure", *(f"{corpus}: `{name}`" for corpus in OTHER for name in SYSTEMS))

# Each takes a recording and random numbers. Where a sound is picked, all recordings get the same: the worst case.
AROUND = {
    "start with 2 s of ringing": lambda x, rng: [c.under(x, c.ringing(2)), x],
    "start with 6 s of ringing, end with keypad and busy tones": lambda x, rng: [
        c.under(x, c.ringing(6)), x, c.under(x, c.keypad(2, rng)), c.under(x, c.busy(3))
    ],
    "end with 30 s of hiss at -60 dBFS": lambda x, rng: [x, 1e-3 * c.hiss(30, rng)],
    "end with 90 s of their own pauses": lambda x, rng: [x, c.pauses(x, 90, rng)],
    "start with 10 s of one tune": lambda x, rng: [c.under(x, c.music(10, np.random.default_rng(0))), x],
    "start and end with any of `sounds`": lambda x, rng: [c.under(x, any_sound(rng)), x, c.under(x, any_sound(rng))],
}  # fmt: skip
THROUGHOUT = {
    "have hiss 20 dB under the speech": lambda x, rng: [c.behind(x, c.hiss(len(x) / c.RATE, rng), 20)],
    "have hiss 10 dB under it": lambda x, rng: [c.behind(x, c.hiss(len(x) / c.RATE, rng), 10)],
    "have hum 15 dB under it": lambda x, rng: [c.behind(x, c.hum(1), 15)],
    "have music 15 dB under it": lambda x, rng: [c.behind(x, c.music(30, rng), 15)],
    "are cut to 300-3,400 Hz": lambda x, rng: [c.telephone_band(x)],
    "are made in one echoing room": lambda x, rng: [c.in_one_room(x)],
    "are clipped": lambda x, rng: [c.clipped(x)],
    "pass through 16 kbit/s ADPCM": lambda x, rng: [c.coded(x)],
    "are speeded up by 15%": lambda x, rng: [change_speed(x, c.RATE, 1.15)],
}


def samples_of(recording):
    return decode(recording.source, c.RATE).cut(recording)


@cache
def sounds():
    return [samples_of(recording) for recording in read_data(SHARED / "sounds")]


def any_sound(rng):
    return sounds()[rng.integers(len(sounds()))]


class Trials:
    """Audio by id, each model's recordings, and {(model, test): is it a target}."""

    def __init__(self, audio, enrolment, key, sessions=None):
        self.audio, self.enrolment, self.key, self.sessions = audio, enrolment, key, sessions

    def changed(self, change):
        parts = (change(x, np.random.default_rng(number)) for number, x in enumerate(self.audio.values()))
        return Trials(dict(zip(self.audio, map(np.concatenate, parts))), self.enrolment, self.key, self.sessions)

    def session_from(self, name):
        """A recording, then the others of its session."""
        own = self.sessions[name]
        return own[own.index(name) :] + own[: own.index(name)]

    def lasting(self, seconds):
        """Each recording cut to this length, or filled up to it with the rest of its session."""
        joined = (np.concatenate([self.audio[own] for own in self.session_from(name)[:10]]) for name in self.audio)
        audio = {name: x[: seconds * c.RATE].copy() for name, x in zip(self.audio, joined)}
        return Trials(audio, self.enrolment, self.key, self.sessions)

    def five_files(self, seconds=3600):
        """Models from five recordings of a session, cut to at most this length. The tests stay as they are."""
        five = {m: own[:5] for m, (name,) in self.enrolment.items() if len(own := self.session_from(name)) >= 5}
        key = {(model, test): label for (model, test), label in self.key.items() if model in five}
        cut = {f"{name}-cut": self.audio[name][: seconds * c.RATE] for own in five.values() for name in own}
        return Trials(cut, {model: [f"{name}-cut" for name in own] for model, own in five.items()}, key)

    def tested_on(self, other):
        return Trials(self.audio | other.audio, self.enrolment, self.key)

    def answers(self, systems):
        """For each system: the LLRs, the decisions and the labels."""
        shutil.rmtree("audio", ignore_errors=True)
        for name, samples in self.audio.items():
            write_audio(f"audio/{name}.wav", samples / max(1, np.abs(samples).max()))
        write("enroll", "".join(f"{model} {' '.join(names)}\n" for model, names in self.enrolment.items()))
        write("trials", "".join(f"{model} {test}\n" for model, test in self.key))
        for system in systems:
            run("spkv apply --decisions --skip-bad --enroll enroll --trials trials", system, "audio", "out")
            said = {(m, t): rest for m, t, *rest in map(str.split, Path("out").read_text().splitlines())}
            llrs, decisions = np.array([said.get(trial, ("0", "refused")) for trial in self.key]).T
            yield llrs.astype(float), decisions, np.array(list(self.key.values()))


def run(command, *paths):
    timing.shell(f"{command} {shlex.join(map(str, paths))}", OMP_NUM_THREADS="")


@cache
def listed(folder):
    data = read_data_set(SHARED / folder)
    audio, session = {recording.id: samples_of(recording) for recording in data.recordings}, data.labels.session
    groups = [list(own) for _, own in groupby(sorted(audio, key=session), session)]
    key = {tuple(data.key.name(trial).split()): label for trial, label in enumerate(data.key.values)}
    return Trials(audio, data.enrolment, key, {name: own for own in groups for name in own})


def own_set(corpus):
    return listed(f"{corpus}/{SET}")


def all_strangers(recordings):
    audio = {f"r{number}": samples for number, samples in enumerate(recordings)}
    return Trials(audio, {name: [name] for name in audio}, dict.fromkeys(permutations(audio, 2), False))


@cache
def trained(corpus, name):
    exp = (WORK or Path()) / corpus
    if not (system := exp / f"{name}.h5").exists():
        run(f"{shlex.quote(str(ROOT))}/recipes/nist05/run.sh --systems {name}", "--data", SHARED / corpus, "--exp", exp)
        shutil.copy(exp / "system.h5", system)
    return system


def answers(make, system=trained):
    """One for each column. `make` gives the trials for the systems of a corpus."""
    return [own for corpus in OTHER for own in make(corpus).answers([system(corpus, name) for name in SYSTEMS])]


def accepted(decisions, among):
    return np.mean(decisions[among] == "accept")


def show(title, figure, cells):
    timing.row(title, figure, *(text if met else f"**{text}**" for text, met in cells))


def strangers(title, results):
    shares = [accepted(decisions, ~labels) for _, decisions, labels in results]
    show(title, "strangers accepted", [(f"{share:.1%}", share <= 0.03) for share in shares])


def costs(title, results):
    figures = [api.evaluate(llrs, labels) for llrs, _, labels in results]
    pairs = [(1000 * own["bayes_dcf"], 1000 * own["min_dcf"]) for own in figures]
    show(title, "actual / least DCF", [(f"{a:.1f} / {b:.1f}", a <= 1.2 * b) for a, b in pairs])


def unsure(title, results, most=1):
    shares = [np.mean(np.isin(decisions, ["unsure", "refused"])) for _, decisions, _ in results]
    show(title, "unsure", [(f"{share:.1%}", share <= most) for share in shares])


@cache
def untouched():
    return answers(own_set)


def plain():
    strangers("are as they are", untouched())
    costs("", untouched())
    unsure("", untouched(), 0.05)


def around():
    for title, change in AROUND.items():
        strangers(title, results := answers(lambda corpus, change=change: own_set(corpus).changed(change)))
        kept = [accepted(*ours[1:]) / accepted(*before[1:]) for ours, before in zip(results, untouched())]
        show("", "true pairs kept", [(f"{share:.0%}", share >= 0.85) for share in kept])


def throughout():
    for title, change in THROUGHOUT.items():
        strangers(title, results := answers(lambda corpus, change=change: own_set(corpus).changed(change)))
        unsure("", results)


def foreign():
    rngs = map(np.random.default_rng, range(15))
    made = [0.2 * x for rng in rngs for x in (c.knocks(10, rng), c.keypad(10, rng), 0.5 * c.music(10, rng))]
    for title, make in {
        "are knocks, beeps or music, with no speech": lambda _: all_strangers(made),
        "are `sounds`": lambda _: all_strangers(sounds()),
        "are `learners`": lambda _: listed("learners"),
        "are `learners`, joined to 30 s": lambda _: listed("learners").lasting(30),
        "are from the other corpus": lambda corpus: own_set(OTHER[corpus]),
        "are from the other corpus, at 30 s": lambda corpus: own_set(OTHER[corpus]).lasting(30),
    }.items():
        strangers(title, results := answers(make))
        unsure("", results)


def lengths():
    strangers("are five files and one", answers(lambda corpus: own_set(corpus).five_files().tested_on(own_set(corpus))))
    for n in 4, 8, 15, 30:
        costs(f"last {n} s", answers(lambda corpus, n=n: own_set(corpus).lasting(n)))
        five = answers(lambda corpus, n=n: own_set(corpus).five_files(n).tested_on(own_set(corpus).lasting(n)))
        costs(f"last {n} s, with five enrolment files", five)
    strangers("last 120 s, or a whole session", answers(lambda corpus: own_set(corpus).lasting(120)))


def recalibrated():
    def fitted(data):
        def system(corpus, name):
            run("spkv calibrate", trained(corpus, name), data(SHARED / OTHER[corpus] / "dev"), f"{name}.h5")
            return f"{name}.h5"

        return answers(lambda corpus: own_set(OTHER[corpus]), system)

    def unlabelled(folder):
        data = read_data_set(folder)
        one_each = {data.labels.speakers[recording.id]: recording for recording in data.recordings}
        return write("unlabelled.scp", "".join(f"{r.id} {r.source.path}\n" for r in one_each.values()))

    strangers("are from the other corpus, after `calibrate` on its dev", results := fitted(lambda folder: folder))
    costs("", results)
    strangers("the same, on one unlabelled recording per speaker", results := fitted(unlabelled))
    costs("", results)


def other_sex():
    def for_men(corpus, name):
        men = Corpus({"dev": read_data_set(SHARED / corpus / "dev")}).of_sex("m")
        write_data_set(Path("men"), men.sets["dev"])
        run("spkv calibrate", trained(corpus, name), "men", f"{name}.h5")
        return f"{name}.h5"

    def women(corpus):
        whole, labels = own_set(corpus), read_data_set(SHARED / corpus / SET).labels
        return Trials(whole.audio, whole.enrolment, {t: own for t, own in whole.key.items() if labels.sex(t[1]) == "f"})

    strangers("are women, after `calibrate` on dev's men", answers(women, for_men))


WORKLOADS = [plain, around, throughout, foreign, lengths, recalibrated, other_sex]
if not SHARED.is_dir():
    sys.exit(f"{SHARED}: not found; set SHARED to a folder with libritel, libriwide, learners and sounds")
