"""Scores joined with their key and with the speakers behind each trial."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spkv.errors import examples, note
from spkv.io.datadir import read_labels
from spkv.io.ids import find_ids, original_id
from spkv.io.lists import read_enrolment, read_map
from spkv.io.scores import read_scores
from spkv.io.trials import Trials
from spkv.protocols import Array


def score_table(
    key: Trials, key_path: Path, paths: Sequence[Path], drop_missing: bool = False, column: str = ""
) -> tuple[Trials, Array]:
    """The key, less any dropped trials, and each list's score of each of its trials: (trials, lists)."""
    lists, kept = [read_scores(path, column) for path in paths], key
    for scores in lists if drop_missing else ():
        if (scored := scores.locate(kept) >= 0).any():
            kept = kept.subset(scored)
    table = np.column_stack([scores.values_for(kept, path, key_path) for scores, path in zip(lists, paths)])
    for scores, path in zip(lists, paths):
        if len(scores) > len(kept) and len(extra := np.flatnonzero(key.locate(scores) < 0)):
            shown = examples([scores.name(trial) for trial in extra[:4]])
            note(f"{path}: {len(extra):,} of {len(scores):,} scores are not in {key_path}, and are left out: {shown}")
    return kept, table


def scores_for(
    key: Trials, key_path: Path, path: Path, drop_missing: bool = False, column: str = ""
) -> tuple[Trials, Array]:
    kept, table = score_table(key, key_path, [path], drop_missing, column)
    return kept, table[:, 0]


def same_speaker(pairs: Trials, source: Path, directory: Path) -> Array:
    """For pairs of a directory's recordings, or of their copies at any speed."""
    labels, names = (
        read_labels(directory),
        [original_id(name).partition("#speed")[0] for name in pairs.models + pairs.tests],
    )
    labels.require(names, source, directory)
    numbers = np.unique([labels.speakers[name] for name in names], return_inverse=True)[1]
    return numbers[pairs.model] == numbers[len(pairs.models) + pairs.test]


@dataclass(frozen=True)
class TrialSpeakers:
    model: Array  # (n,) speaker numbers
    test: Array
    sex: Array  # (n,) of the model's speaker; "" if unknown


def trial_speakers(key: Trials, key_path: Path, directory: Path) -> TrialSpeakers:
    """A model is in the directory's `enroll` list, or is a recording or a speaker."""
    labels = read_labels(directory)
    speaker_of = {speaker: speaker for speaker in labels.speakers.values()} | labels.speakers
    model_speaker = dict(speaker_of)
    if (directory / "enroll").exists():
        enrolled = read_enrolment(directory / "enroll").items()
        model_speaker |= {model: speaker_of[names[0]] for model, names in enrolled if names[0] in speaker_of}
    for names, known in (key.models, model_speaker), (key.tests, speaker_of):
        find_ids(names, list(known), key_path, f"the lists of {directory}")
    models = [model_speaker[name] for name in key.models]
    numbers = np.unique(models + [speaker_of[name] for name in key.tests], return_inverse=True)[1]
    sexes = np.array([labels.sexes.get(speaker, "") for speaker in models])
    return TrialSpeakers(numbers[key.model], numbers[len(models) + key.test], sexes[key.model])


def trial_conditions(key: Trials, key_path: Path, path: Path) -> Array:
    """Each trial's condition, from lines `id condition` that cover all the models, or else all the tests."""
    conditions = read_map(path, "id condition")
    covered = [names for names in (key.models, key.tests) if all(name in conditions for name in names)]
    if not covered:
        find_ids(key.tests if set(key.tests) & set(conditions) else key.models, list(conditions), key_path, path)
    if len(covered) == 2:  # the same ids on both sides: a trial's condition is the pair
        model, test = (np.array([conditions[name] for name in names]) for names in covered)
        return np.char.add(np.char.add(model[key.model], "/"), test[key.test])
    return np.array([conditions[name] for name in covered[0]])[key.model if covered[0] is key.models else key.test]
