"""Seeded, speaker-disjoint sets and cross-session trials, for corpora that come without them."""

import hashlib
import random
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from spkv.errors import DataError, examples, note
from spkv.io.datadir import DataSet, Labels
from spkv.io.sources import Recording
from spkv.io.trials import make_trials

SETS = ("world", "cohort", "dev", "eval")
MIN_SPEAKERS = 16
MIN_TESTED = 4  # speakers with several sessions, in each of dev and eval
MOST_TESTED = 100
MOST_COHORT = 500  # recordings
MODELS_PER_SPEAKER = 5
TESTS_PER_SPEAKER = 30
NONTARGETS_PER_MODEL = 300


@dataclass
class Corpus:
    """What an importer returns."""

    sets: dict[str, DataSet]
    notes: list[str] = field(default_factory=list)
    nist_conditions: str = ""

    def of_sex(self, sex: str) -> "Corpus":
        """`sex` is f, m or all."""
        return self if sex == "all" else replace(self, sets={name: _of_sex(s, sex) for name, s in self.sets.items()})


def by_speaker(data: DataSet) -> dict[str, list[Recording]]:
    groups: dict[str, list[Recording]] = {}
    for recording in sorted(data.recordings, key=lambda recording: recording.id):
        groups.setdefault(data.labels.speakers[recording.id], []).append(recording)
    return groups


def of_speakers(data: DataSet, speakers: Iterable[str]) -> DataSet:
    wanted = set(speakers)
    return DataSet([r for r in data.recordings if data.labels.speakers[r.id] in wanted], data.labels)


def _sessions_in_turn(recordings: list[Recording], labels: Labels) -> list[tuple[int, str]]:
    """(rank within its session, id): each session's first recording comes before any second one."""
    seen: dict[str, int] = {}
    ranked = []
    for recording in recordings:
        session = labels.session(recording.id)
        seen[session] = seen.get(session, -1) + 1
        ranked.append((seen[session], recording.id))
    return sorted(ranked)


def with_trials(data: DataSet, rng: random.Random) -> DataSet:
    """Target trials always cross sessions, and nontarget trials stay within a sex."""
    labels = data.labels
    models, tests = [], []
    for recordings in by_speaker(data).values():
        ranked = _sessions_in_turn(recordings, labels)
        models += [name for rank, name in ranked if rank == 0][:MODELS_PER_SPEAKER]
        tests += [name for _, name in ranked[:TESTS_PER_SPEAKER]]
    rows = []
    for model in models:
        speaker, sex = labels.speakers[model], labels.sex(model)
        targets = [t for t in tests if labels.speakers[t] == speaker and labels.session(t) != labels.session(model)]
        others = [t for t in tests if labels.speakers[t] != speaker and labels.sex(t) == sex]
        others = rng.sample(others, min(len(others), NONTARGETS_PER_MODEL))
        rows += [(model, test, True) for test in targets] + [(model, test, False) for test in sorted(others)]
    used = {*models, *tests}
    return DataSet([r for r in data.recordings if r.id in used], labels, {m: [m] for m in models}, make_trials(rows))


def thinned(data: DataSet, most: int | None, per_speaker: int | None = None) -> DataSet:
    """At most `most` recordings, taken from each speaker, and each of their sessions, in turn."""
    ranked = [
        (rank, hashlib.sha256(name.encode()).digest(), name)  # the digest breaks ties without favouring early ids
        for group in by_speaker(data).values()
        for rank, (_, name) in enumerate(_sessions_in_turn(group, data.labels)[:per_speaker])
    ]
    kept = {name for *_, name in sorted(ranked)[:most]}
    return replace(data, recordings=[recording for recording in data.recordings if recording.id in kept])


def _dealt(speakers: list[str], data: DataSet, rng: random.Random) -> list[str]:
    """Shuffled so that any stretch has the sexes in proportion."""
    by_sex: dict[str, list[str]] = {}
    for speaker in rng.sample(speakers, len(speakers)):
        by_sex.setdefault(data.labels.sexes.get(speaker, ""), []).append(speaker)
    return [s for _, s in sorted(((i + 0.5) / len(own), s) for own in by_sex.values() for i, s in enumerate(own))]


def split(data: DataSet, seed: int, tested: tuple[str, ...] = ("dev", "eval")) -> dict[str, DataSet]:
    """A fifth of the speakers for each tested set, 15% for the cohort, and the rest for the world."""
    rng, groups = random.Random(seed), by_speaker(data)
    several = [s for s, own in groups.items() if len({data.labels.session(r.id) for r in own}) > 1]
    counted = "two or more sessions"
    if tested and data.labels.sexes and (unknown := [s for s in groups if s not in data.labels.sexes]):
        note(f"{len(unknown):,} speakers of unknown sex only train, as trials stay within a sex: {examples(unknown)}")
        several, counted = [s for s in several if s in data.labels.sexes], f"{counted} and a known sex"
    needed = MIN_SPEAKERS - MIN_TESTED * (2 - len(tested))
    if len(groups) < needed or len(several) < MIN_TESTED * len(tested):
        raise DataError(
            f"too few speakers: there are {len(groups)}, {len(several)} of them with {counted}; "
            f"a split needs {needed} and {MIN_TESTED * len(tested)}"
        )
    size = max(MIN_TESTED, min(MOST_TESTED, len(groups) // 5, len(several) // (len(tested) + 1)))
    several = _dealt(several, data, rng)
    sets = {name: with_trials(of_speakers(data, several[i * size :][:size]), rng) for i, name in enumerate(tested)}
    # Speakers with one session go to the cohort first: only the others can show how a voice varies.
    rest = _dealt(sorted(set(groups) - set(several)), data, rng) + several[len(tested) * size :]
    cut = min(MOST_COHORT, max(3, len(groups) * 15 // 100))
    cohort = thinned(of_speakers(data, rest[:cut]), MOST_COHORT)
    return {"world": of_speakers(data, rest[cut:]), "cohort": cohort} | sets


def _of_sex(data: DataSet, sex: str) -> DataSet:
    """Only the speakers of one sex, and the trials among them."""
    labels = data.labels
    if unknown := [r.id for r in data.recordings if not labels.sex(r.id)]:
        raise DataError(f"--gender needs every speaker's sex (spk2gender), and that of {unknown[0]} is unknown")
    enrolment = {model: names for model, names in data.enrolment.items() if labels.sex(names[0]) == sex}
    key = data.key
    if key is not None:
        models = np.array([model in enrolment for model in key.models])
        key = key.subset(models[key.model] & np.array([labels.sex(test) == sex for test in key.tests])[key.test])
    return DataSet([r for r in data.recordings if labels.sex(r.id) == sex], labels, enrolment, key)
