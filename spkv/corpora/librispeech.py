"""LibriSpeech's official tree: SUBSET/reader/chapter/utterance.flac, and SPEAKERS.TXT."""

import random
from pathlib import Path

from spkv.corpora.split import Corpus, split, with_trials
from spkv.errors import DataError
from spkv.io.datadir import DataSet, Labels
from spkv.io.headings import SEXES
from spkv.io.lists import read_lines
from spkv.io.sources import Recording, Source, audio_files, safe_id


def _sexes(path: Path) -> dict[str, str]:
    rows = (
        [cell.strip().lower() for cell in line.split("|")] for _, line in read_lines(path, "id sex") if line[0] != ";"
    )
    return {row[0]: SEXES[row[1]] for row in rows if len(row) > 1 and row[1] in SEXES}


def _subsets(root: Path, pattern: str, labels: Labels) -> DataSet:
    data = DataSet([], labels)
    for path in (file for subset in sorted(root.glob(pattern)) if subset.is_dir() for file in audio_files(subset)):
        name, reader, chapter = map(safe_id, (path.stem, path.parent.parent.name, path.parent.name))
        data.recordings.append(Recording(name, Source(str(path))))
        labels.speakers[name], labels.sessions[name] = reader, f"{reader}-{chapter}"
    if not data.recordings:
        raise DataError(f"{root}: no audio in {pattern}; the recipe needs a train-* subset, dev-clean and test-clean")
    return data


def prepare(root: Path, seed: int) -> Corpus:
    """World and cohort from every train-* subset present; cross-chapter trials on dev-clean and test-clean."""
    root = root / "LibriSpeech" if (root / "LibriSpeech").is_dir() else root
    labels, rng = Labels(), random.Random(seed)
    sexes, training = _sexes(root / "SPEAKERS.TXT"), _subsets(root, "train-*", labels)
    labels.set_sexes(sexes, root / "SPEAKERS.TXT")
    sets = split(training, seed, tested=())
    for name, subset in ("dev", "dev-clean"), ("eval", "test-clean"):
        sets[name] = with_trials(_subsets(root, subset, labels), rng)
    return Corpus(sets)
