"""Everything that is wrong with a data directory or an experiment, found in one pass."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import combinations
from pathlib import Path
from typing import TypeVar

import numpy as np

from spkv.corpora.leaks import leaking_trials
from spkv.corpora.split import SETS
from spkv.errors import DataError, examples
from spkv.io.datadir import DataSet, Labels, read_labels
from spkv.io.duplicates import repeats, spans
from spkv.io.ids import near_miss
from spkv.io.lists import read_enrolment, tolerating_repeats
from spkv.io.sources import read_data
from spkv.io.trials import read_key

Value = TypeVar("Value")


class Validation:
    def __init__(self, allow_pipes: bool, skip_bad: bool) -> None:
        self.problems: list[str] = []
        self.notes: list[str] = []
        self.sets: dict[str, DataSet] = {}
        self._allow_pipes, self._skip_bad = allow_pipes, skip_bad

    def _attempt(self, read: Callable[[Path], Value], path: Path) -> Value | None:
        try:
            with tolerating_repeats(self.problems):
                return read(path)
        except DataError as error:
            self.problems.append(str(error))
        except OSError as error:
            self.problems.append(f"{error.filename}: {error.strerror}")
        return None

    def _some(self, place: object, names: Iterable[str], fault: str, known: Collection[str] = ()) -> None:
        if names := list(dict.fromkeys(names)):
            self.problems.append(
                f"{place}: {len(names):,} {fault}: {examples(names, 5)}{near_miss(names, list(known))}"
            )

    def directory(self, path: Path, needs_trials: bool = False) -> None:
        if not path.is_dir():
            return self.problems.append(f"{path}: no such directory")
        recordings, labels = self._attempt(read_data, path), self._attempt(read_labels, path)
        data = self.sets[path.name] = DataSet(recordings or [], labels or Labels())
        ids = {recording.id for recording in data.recordings}
        absent = [
            f"{r.id} ({r.source})" for r in data.recordings if r.source.path and not os.path.isfile(r.source.path)
        ]
        if absent and self._skip_bad:
            self.notes.append(f"{path}: {len(absent):,} recordings without audio will be skipped")
        else:
            self._some(path, absent, "recordings have no audio file")
        piped = [r.id for r in data.recordings if r.source.command and not self._allow_pipes]
        self._some(path, piped, "entries run a command, which needs --allow-pipes")
        if recordings and labels:
            self._some(path, sorted(ids - set(labels.speakers)), "recordings have no speaker", labels.speakers)
            self._some(
                path,
                [name for name in labels.speakers if name not in ids],
                "recordings have a speaker but no audio",
                ids,
            )
        if needs_trials or (path / "trials").exists():
            self._trials(path, data, ids)

    def _trials(self, path: Path, data: DataSet, ids: set[str]) -> None:
        key = data.key = self._attempt(read_key, path / "trials")
        listed = (path / "enroll").exists()
        enrolment = self._attempt(read_enrolment, path / "enroll") if listed else {name: [name] for name in ids}
        if ids and enrolment:
            enrolled = (name for names in enrolment.values() for name in names)
            self._some(path / "enroll", (name for name in enrolled if name not in ids), "recordings are unknown", ids)
        if key is None:
            return
        place = path / "trials"
        if ids:
            self._some(place, (test for test in key.tests if test not in ids), "tests are not recordings", ids)
        if key.values.all() or not key.values.any():
            self.problems.append(f"{place}: needs both target and nontarget trials")
        if enrolment:
            self._some(
                place, (model for model in key.models if model not in enrolment), "models are not enrolled", enrolment
            )
            data.enrolment = {model: enrolment[model] for model in key.models if model in enrolment}
            speakers = data.labels.speakers
            names = [speakers.get(enrolment.get(m, [""])[0], "") for m in key.models] + [
                speakers.get(t, "") for t in key.tests
            ]
            numbers = np.unique(["", *names], return_inverse=True)[1][1:]  # 0 is an unknown speaker
            model, test = numbers[key.model], numbers[len(key.models) + key.test]
            if len(odd := np.flatnonzero((model > 0) & (test > 0) & ((model == test) != key.values))):
                self.notes.append(f"{place}: {len(odd):,} labels disagree with utt2spk, such as `{key.name(odd[0])}`")

    def experiment(self, root: Path) -> None:
        for name in SETS:
            self.directory(root / name, needs_trials=name in ("dev", "eval"))
        speakers = {name: set(data.labels.speakers.values()) for name, data in self.sets.items()}
        for first, second in combinations(self.sets, 2):
            place = f"{root / first} and {second}"
            self._some(place, sorted(speakers[first] & speakers[second]), "speakers are in both")

    def leaks(self, root: Path) -> None:
        """Audio that is in two of the sets so far, or on both sides of a trial. `root` holds the sets."""
        names = list(self.sets)
        ranked = [(rank, own) for rank, data in enumerate(self.sets.values()) for own in data.recordings]
        found, shared = spans([own for _, own in ranked]), defaultdict(list)
        for later, earlier in repeats(found, [rank for rank, _ in ranked]):
            (first, one), (second, other) = ranked[earlier], ranked[later]
            shared[first, second].append(one.id if one.id == other.id else f"{one.id} (as {other.id})")
        for (first, second), ids in sorted(shared.items()):
            self._some(f"{root / names[first]} and {names[second]}", ids, "recordings are in both")
        for rank, (name, data) in enumerate(self.sets.items()):
            if data.key is not None:
                audio = {own.id: span for (number, own), span in zip(ranked, found) if number == rank}
                leaking = map(data.key.name, leaking_trials(data, audio))
                self._some(root / name / "trials", leaking, "trials test a model on audio that it was enrolled on")
