"""VoxCeleb: speaker/video/utterance.wav, and trial lists with the label first."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spkv.corpora.leaks import distinct, leaking_trials
from spkv.corpora.split import Corpus, split
from spkv.errors import DataError, examples
from spkv.io.datadir import DataSet, Labels
from spkv.io.duplicates import spans
from spkv.io.headings import SEXES
from spkv.io.ids import find_ids
from spkv.io.lists import read_rows
from spkv.io.sources import UNREADABLE_SUFFIXES, Recording, Source, audio_files, safe_id
from spkv.io.trials import read_key


def _sexes(meta: Path) -> dict[str, str]:
    """In the meta files the id comes first. The sex is the last field that can be one, since names come before it."""
    rows = (row for _, row in read_rows(meta, "id ... sex", 1))
    return {row[0]: SEXES[field.lower()] for row in rows for field in row[1:] if field.lower() in SEXES}


def prepare(roots: Sequence[Path], trials: Path, meta: Sequence[Path], seed: int) -> Corpus:
    """The list's speakers are eval. World, cohort and dev are drawn from all the others."""
    labels, recordings = Labels(), dict[str, Recording]()
    for path in (file for root in roots for file in audio_files(root.absolute())):
        if path.suffix.lower() in UNREADABLE_SUFFIXES:
            raise DataError(f"{path}: convert VoxCeleb2's files to WAV or FLAC in another folder, and give that")
        name = safe_id("/".join(path.parts[-3:]))  # as the lists write it, extension and all
        recordings.setdefault(name, Recording(name, Source(str(path))))
        labels.speakers[name], labels.sessions[name] = name.partition("/")[0], name.rpartition("/")[0]
    if not recordings:
        raise DataError(f"{roots[0]}: holds no audio")
    if meta:
        sexes = {speaker: sex for path in meta for speaker, sex in _sexes(path).items()}
        labels.set_sexes(sexes, " and ".join(map(str, meta)))
    key = read_key(trials)
    names = sorted({*key.models, *key.tests})
    find_ids(names, list(recordings), trials, " or ".join(map(str, roots)))
    tested = {labels.speakers[name] for name in names}
    evaluation = DataSet([recordings[name] for name in names], labels, {model: [model] for model in key.models}, key)
    others = [r for r in recordings.values() if labels.speakers[r.id] not in tested]
    kept, notes = distinct(DataSet(others, labels), beside=evaluation.recordings)
    if len(leaking := leaking_trials(evaluation, dict(zip(names, spans(evaluation.recordings))))):
        shown = examples(list(map(key.name, leaking)))
        notes.append(f"{len(leaking):,} trials with the same audio on both sides are left out: {shown}")
        evaluation.key = key.subset(np.delete(np.arange(len(key)), leaking))
    return Corpus(split(kept, seed, tested=("dev",)) | {"eval": evaluation}, notes)
