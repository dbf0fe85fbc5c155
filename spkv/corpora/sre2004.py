"""NIST SRE 2004, and the world, cohort and dev sets."""

import random
from pathlib import Path

from spkv.corpora.nist import PUBLISHED, Disc, channels, parse_side, side_id, training_lines
from spkv.corpora.split import by_speaker, of_speakers, thinned
from spkv.corpora.sre2003 import is_training
from spkv.errors import DataError
from spkv.io.datadir import DataSet, Labels
from spkv.io.headings import SEXES
from spkv.io.ids import find_ids
from spkv.io.lists import read_rows
from spkv.io.sources import Recording
from spkv.io.trials import make_trials

# The thesis's sizes for one sex (its 5.1.1), in recordings but for the trials.
WORLD_2003, WORLD_2004, COHORT, DEV_MODELS, DEV_TESTS, DEV_TRIALS = 207, 76, 113, 181, 368, 7062


def _key_file(keys: Disc, pattern: str, name: str) -> Path:
    if not (found := keys.newest(pattern)):
        raise DataError(f"{keys.root}: no {name} (it may be gzipped); {PUBLISHED}")
    return found[0]


def read_2004(root: Path, keys: Disc) -> tuple[DataSet, set[str], list[str]]:
    """Every core (one-side) recording with a known speaker, which of them are training sides, and notes."""
    disc, data, training = Disc(root), DataSet([], Labels()), set()

    def add(segment: str, side: str, pin: str, sex: str) -> str:
        recording = disc.recording(segment, side if segment in disc.audio and channels(disc.audio[segment]) > 1 else "")
        if segment in disc.audio and pin.isdigit() and sex in SEXES and recording.id not in data.labels.speakers:
            data.recordings.append(recording)
            data.labels.speakers[recording.id], data.labels.sexes[pin] = pin, SEXES[sex]
            data.labels.sessions[recording.id] = segment
        return recording.id

    if speaker_maps := keys.newest(r"model_speaker-map.*\.txt"):
        pins = {row[0].upper(): row[1] for _, row in read_rows(speaker_maps[0], "model PIN dialect sex ...", 2)}
        for model, sex, sides in training_lines(disc, "1side"):
            training |= {add(segment, side, pins.get(model, ""), sex) for segment, side in sides}
    key = _key_file(keys, r"sre_?(20)?04[-_]key.*\.txt", "sre04_key-v2.txt")
    for _, row in read_rows(key, "segment language conversation channel type PIN sex ...", 7):
        if row[4].lower() == "1s":
            name = add(*parse_side(f"{row[0]}:{row[3]}"), row[5], row[6].lower())
            if name in data.labels.sessions:
                data.labels.sessions[name] = row[2]
    if not data.recordings:
        raise DataError(f"{root}: none of the .sph files that the SRE 2004 lists name is here")
    if speaker_maps:
        return data, training, []
    training = {own.id for group in by_speaker(data).values() for own in group[::3]}  # the thesis's share of models
    return data, training, ["without model_speaker-map-v2.txt, SRE 2004's test sides alone are used, some as models"]


def _dev_trials(data: DataSet, training: set[str], rng: random.Random) -> DataSet:
    """For each sex: all target trials, and enough same-sex nontarget trials to reach the thesis's number."""
    labels, rows = data.labels, []
    for sex in sorted({labels.sex(recording.id) for recording in data.recordings}):
        names = sorted(recording.id for recording in data.recordings if labels.sex(recording.id) == sex)
        pairs = [
            (model, test, labels.speakers[model] == labels.speakers[test])
            for model in names
            for test in names
            if model in training and test not in training and labels.session(model) != labels.session(test)
        ]
        targets, others = [pair for pair in pairs if pair[2]], [pair for pair in pairs if not pair[2]]
        rows += targets + rng.sample(others, min(len(others), max(DEV_TRIALS - len(targets), len(targets))))
    if not rows:
        raise DataError("too few SRE 2004 speakers with both training and test sides for a dev set")
    key = make_trials(sorted(rows))
    used = {*key.models, *key.tests}
    return DataSet([r for r in data.recordings if r.id in used], labels, {model: [model] for model in key.models}, key)


def _draw(pool: DataSet, training: set[str], sizes: dict[str, int], rng: random.Random) -> dict[str, list[Recording]]:
    """One sex's speakers dealt to the sets in `sizes`; a smaller pool shrinks them all in proportion."""
    groups = list(by_speaker(pool).values())
    rng.shuffle(groups)
    share = min(1, 0.8 * len(pool.recordings) / max(1, sum(sizes.values())))
    drawn: dict[str, list[Recording]] = {}
    if "dev" in sizes:
        models: list[Recording] = []
        tests: list[Recording] = []
        most_speakers = len(groups) * 0.6
        for number, group in enumerate([g for g in groups if 0 < sum(r.id in training for r in g) < len(g)]):
            if number >= most_speakers or (len(models) >= DEV_MODELS * share and len(tests) >= DEV_TESTS * share):
                break
            groups.remove(group)
            models += [r for r in group if r.id in training]
            tests += [r for r in group if r.id not in training]
        drawn["dev"] = rng.sample(models, min(len(models), DEV_MODELS)) + rng.sample(tests, min(len(tests), DEV_TESTS))
    background = sum(size for name, size in sizes.items() if name != "dev")
    speakers = len(groups)
    for name in [name for name in ("cohort", "world") if name in sizes]:
        own = [
            groups.pop() for _ in range(len(groups) if name == "world" else -(-speakers * sizes[name] // background))
        ]
        drawn[name] = thinned(DataSet([r for group in own for r in group], pool.labels), sizes[name]).recordings
    return drawn


def background_sets(
    pool: DataSet, training: set[str], older: DataSet | None, sexes: str, lists: dict[str, Path], seed: int
) -> dict[str, DataSet]:
    """World, cohort and dev: the user's lists where given, and otherwise drawn from the speakers that are left."""
    rng, labels = random.Random(seed), pool.labels
    older_recordings = older.recordings if older else []
    if older:
        labels.speakers |= older.labels.speakers
        labels.sexes |= older.labels.sexes
    known = {
        name: r
        for r in older_recordings + pool.recordings
        for name in (r.id.lower(), r.id.lower().removeprefix("sre03-"))
    }
    chosen: dict[str, list[Recording]] = {name: [] for name in ("world", "cohort", "dev")}
    for name, path in lists.items():
        wanted = [side_id(*parse_side(row[0])).lower() for _, row in read_rows(path, "segment[:side]", 1)]
        find_ids(wanted, list(known), path, "the SRE 2003 and 2004 recordings with known speakers")
        chosen[name] = list(dict.fromkeys(known[own] for own in wanted))
    taken = {labels.speakers[r.id] for own in chosen.values() for r in own}
    for sex in sexes:
        extra = [r for r in older_recordings if labels.sex(r.id) in (sex, "") and labels.speakers[r.id] not in taken]
        extra = sorted(rng.sample(extra, len(extra)), key=lambda r: not is_training(r))
        extra = [] if "world" in lists else extra[:WORLD_2003]
        taken |= {labels.speakers[r.id] for r in extra}
        sizes = {"dev": DEV_MODELS + DEV_TESTS, "cohort": COHORT, "world": WORLD_2004 + WORLD_2003 - len(extra)}
        free = of_speakers(pool, (s for s, own in labels.sexes.items() if own == sex and s not in taken))
        for name, own in _draw(free, training, {n: size for n, size in sizes.items() if n not in lists}, rng).items():
            chosen[name] += own
        chosen["world"] += extra
    sets = {name: DataSet(own, labels) for name, own in chosen.items()}
    return sets | {"dev": _dev_trials(sets["dev"], training, rng)}
