"""Writing an importer's sets."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from spkv.corpora.split import SETS, Corpus, thinned
from spkv.errors import DataError, examples
from spkv.io.atomic import write_if_changed
from spkv.io.datadir import LISTS, DataSet, read_all_labels, write_data_set
from spkv.io.ownership import ANY, require_replaceable
from spkv.io.sources import read_data

MARK = "prepared.txt"  # shows that spkv wrote these lists, so that it may write over them


def describe(data: DataSet) -> str:
    speakers = {data.labels.speakers.get(recording.id) for recording in data.recordings}
    text = f"{len(data.recordings):,} recordings of {len(speakers):,} speakers"
    if data.key is None:
        return text
    return f"{text}, {len(data.enrolment):,} models, {len(data.key):,} trials ({int(data.key.values.sum()):,} target)"


def _refuse_overwriting(out: Path, directories: list[Path], sources: Sequence[Path]) -> None:
    for source in sources:
        if source.resolve() in [path.resolve() for path in (out, *directories)]:
            raise DataError(f"{out}: the output would overwrite the input {source}")
    require_replaceable(out / MARK, "a summary of sets")
    if not (out / MARK).exists() and any((path / name).exists() for path in directories for name in LISTS):
        raise DataError(f"{out}: holds lists that spkv did not write; name another folder")


def write_subset(sources: Sequence[Path], most: int | None, per_speaker: int | None, out: Path) -> str:
    _refuse_overwriting(out, [out], sources)
    data = DataSet([], read_all_labels(sources))
    for source in sources:
        data.recordings += (recordings := read_data(source))
        data.labels.require([recording.id for recording in recordings], source, source)
    if repeated := [name for name, count in Counter(r.id for r in data.recordings).items() if count > 1]:
        raise DataError(f"{' and '.join(map(str, sources))}: {len(repeated)} ids are in both: {examples(repeated)}")
    data = thinned(data, most, per_speaker)
    write_if_changed(out / MARK, "a summary of sets", describe(data) + "\n")
    write_data_set(out, data)
    return describe(data)


def write_corpus(corpus: Corpus, out: Path, sources: list[Path]) -> str:
    _refuse_overwriting(out, [out / name for name in SETS], sources)
    for name, data in corpus.sets.items():
        if not data.recordings:
            raise DataError(f"too few speakers: the {name} set would be empty")
        data.labels.require([recording.id for recording in data.recordings], f"the {name} set", Path(name))
    lines = [f"{name}: {describe(corpus.sets[name])}" for name in SETS]
    write_if_changed(out / MARK, "a summary of sets", "".join(line + "\n" for line in corpus.notes + lines))
    for name, data in corpus.sets.items():
        write_data_set(out / name, data)
    if corpus.nist_conditions:
        write_if_changed(out / "eval" / "nist_conditions", ANY, corpus.nist_conditions + "\n")
    else:
        (out / "eval" / "nist_conditions").unlink(missing_ok=True)
    return "\n  ".join(["wrote", *lines])
