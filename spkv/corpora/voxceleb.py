"""VoxCeleb: speaker/video/utterance.wav, and trial lists with the label first."""

from collections.abc import Sequence
from pathlib import Path

from spkv.corpora.split import Corpus, split
from spkv.errors import DataError
from spkv.io.datadir import SEXES, DataSet, Labels
from spkv.io.ids import find_ids
from spkv.io.lists import read_rows
from spkv.io.sources import UNREADABLE_SUFFIXES, Recording, Source, audio_files, safe_id
from spkv.io.trials import read_key


def _sexes(meta: Path) -> dict[str, str]:
    """In the meta files the id comes first, and one later field is m or f."""
    found = (
        (row[0], [field for field in row[1:] if field in ("m", "f")]) for _, row in read_rows(meta, "id ... sex", 1)
    )
    return {speaker: SEXES[sexes[0]] for speaker, sexes in found if sexes}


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
    for path in meta:
        labels.sexes |= _sexes(path)
    key = read_key(trials)
    names = sorted({*key.models, *key.tests})
    find_ids(names, list(recordings), trials, " or ".join(map(str, roots)))
    tested = {labels.speakers[name] for name in names}
    others = DataSet([r for r in recordings.values() if labels.speakers[r.id] not in tested], labels)
    evaluation = DataSet([recordings[name] for name in names], labels, {model: [model] for model in key.models}, key)
    return Corpus(split(others, seed, tested=("dev",)) | {"eval": evaluation})
