"""NIST SRE 2005: the eval set, and result files."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from spkv.corpora.nist import PUBLISHED, Disc, parse_side, side_id, training_lines
from spkv.errors import DataError
from spkv.io.datadir import DataSet, Labels
from spkv.io.lists import Seen, read_rows
from spkv.io.trials import Trials, make_trials, read_key

UNKNOWN = "xxxx"
EVERY_MODEL = "M0000"  # in the segment errata


@dataclass
class Answers:
    """From a speaker table, the PINs that its rows give each model and side; from a plain key, the labels."""

    pins: dict[str, set[str]] = field(default_factory=dict)  # by model
    side_pins: dict[str, set[str]] = field(default_factory=dict)
    plain: dict[tuple[str, str], bool] | None = None

    def label(self, model: str, test: str) -> bool | str:
        """Whether the trial is a target, or why that is not known."""
        if self.plain is not None:
            return self.plain.get((model, test), "not in the key")
        ours, theirs = self.pins.get(model, set()), self.side_pins.get(test, set())
        if len(ours) > 1 or len(theirs) > 1:
            return "conflicting speakers in the key"
        return ours == theirs if ours and theirs else "test speaker unknown" if ours else "model speaker unknown"


def _read_answers(keys: Disc) -> Answers:
    found = keys.newest(r"sre_?(20)?05[-_]?key(?!.*(descr|readme|\.tgz|\.tar)).*?(\.txt)?")
    if not found:
        raise DataError(f"{keys.root}: no SRE 2005 key (sre05-key*.txt, or .txt.gz); {PUBLISHED}")
    answers, path = Answers(), found[0]
    if len(next(read_rows(path, "a key", 1))[1]) == 3:
        key = read_key(path)
        tests = [side_id(*parse_side(re.sub(r"[-_]([abAB])$", r":\1", test))) for test in key.tests]
        rows = zip(key.model, key.test, key.values.tolist())
        return Answers(plain={(key.models[m].upper(), tests[t]): label for m, t, label in rows})
    for _, row in read_rows(path, "model segment . . side PIN . . sex ...", 9):
        model, (segment, side), pin = row[0].upper(), parse_side(f"{row[1]}:{row[4]}"), row[5].lower()
        if pin != UNKNOWN:
            answers.pins.setdefault(model, set()).add(pin)
            if segment != UNKNOWN:
                answers.side_pins.setdefault(side_id(segment, side), set()).add(pin)
    return answers


def _read_errata(keys: Disc) -> tuple[set[str], set[tuple[str, str]]]:
    """Bad models, and bad (model, segment) pairs. The number of fields tells the two lists apart."""
    models, trials = set(), set()
    for path in keys.named(r".*(error|errata).*"):
        if path.stat().st_size:
            for _, (first, *rest) in read_rows(path, "model, or segment model...", 1):
                models |= set() if rest else {first.upper()}
                trials |= {(model.upper(), parse_side(first)[0]) for model in rest}
    return models, trials


def _index(disc: Disc, keys: Disc, name: str) -> Iterator[tuple[str, str, str, str]]:
    """(model, sex, segment, side) from the newest NAME.ndx."""
    pattern = re.escape(name) + r"([-_]v\d+)?\.ndx"
    if not (paths := keys.newest(pattern) or disc.newest(pattern)):
        others = sorted({path.stem.lower() for path in disc.named(r".*\.ndx")})
        raise DataError(f"{disc.root}: no {name}.ndx here or with the keys; there are: {', '.join(others) or 'none'}")
    listed: set[tuple[str, str, str, str]] = set()
    for path in paths:  # some copies have one per sex, or the same one on two discs
        seen = Seen(path)
        for number, (model, sex, *test) in read_rows(path, "model sex segment side", 3, 4):
            if sex.lower() not in ("m", "f"):
                raise DataError(f"{path}:{number}: the sex is `{sex}`, not m or f")
            trial = (model.upper(), sex.lower(), *parse_side(":".join(test)))
            seen.add(" ".join(trial), number)
            if trial not in listed:
                listed.add(trial)
                yield trial
        seen.refuse_repeats()


def read_eval(root: Path, keys: Disc, train: str, test: str, sexes: str) -> tuple[DataSet, str]:
    """The keyed trials of one condition, and a note of how many each cause removed."""
    disc, answers, (bad_models, bad_trials) = Disc(root), _read_answers(keys), _read_errata(keys)
    training = {model: sides for model, _, sides in training_lines(disc, train)}
    data, recordings = DataSet([], Labels()), {}
    rows, removed = [], Counter[str]()

    def add(segment: str, side: str, speaker: str, sex: str) -> str:
        recording = disc.recording(segment, side)
        recordings[recording.id], data.labels.sessions[recording.id] = recording, segment
        data.labels.sexes.setdefault(data.labels.speakers.setdefault(recording.id, speaker), sex)
        return recording.id

    def pin(table: dict[str, set[str]], name: str) -> str:
        return min(table.get(name) or {name})

    listed = [trial for trial in _index(disc, keys, f"{train}-{test}") if trial[1] in sexes]
    for model, sex, segment, side in listed:
        label = answers.label(model, side_id(segment, side))
        if model in bad_models or {(model, segment), (EVERY_MODEL, segment)} & bad_trials:
            label = "bad model (errata)" if model in bad_models else "bad trial (errata)"
        elif model not in training:
            label = "model not in the .trn"
        if isinstance(label, str):
            removed[label] += 1
            continue
        if model not in data.enrolment:
            data.enrolment[model] = [add(*own, pin(answers.pins, model), sex) for own in training[model]]
        rows.append((model, add(segment, side, pin(answers.side_pins, side_id(segment, side)), sex), label))
    causes = "".join(f"; {count:,} removed: {cause}" for cause, count in sorted(removed.items()))
    if not rows:
        raise DataError(f"{root}: none of the {len(listed):,} trials of {train}-{test} is usable{causes}")
    if answers.plain is not None:
        _join_speakers(data, rows)
    data.recordings, data.key = list(recordings.values()), make_trials(rows)
    return data, f"SRE 2005 {train}-{test}: {len(rows):,} of {len(listed):,} trials kept{causes}"


def _join_speakers(data: DataSet, rows: list[tuple[str, str, bool]]) -> None:
    """A plain key has no PINs: recordings linked by target trials are one speaker."""
    speakers, leader = data.labels.speakers, dict[str, str]()

    def find(name: str) -> str:
        while leader.get(name, name) != name:
            name = leader[name]
        return name

    for model, test, _ in filter(lambda row: row[2], rows):
        leader[find(speakers[test])] = find(speakers[data.enrolment[model][0]])
    data.labels.speakers = {name: find(speaker) for name, speaker in speakers.items()}


def result_lines(conditions: str, scores: Trials, sexes: list[str], threshold: float) -> Iterator[str]:
    """NIST's form: train condition, adaptation, test condition, sex, model, segment, side, decision, score."""
    train, test = conditions.split()
    for model, side, sex, score in zip(scores.model, scores.test, sexes, scores.values.tolist()):
        segment, _, channel = scores.tests[side].partition("-")
        trial = f"{sex} {scores.models[model]} {segment} {channel.lower() or 'a'}"
        yield f"{train} n {test} {trial} {'t' if score >= threshold else 'f'} {score:.9g}\n"
