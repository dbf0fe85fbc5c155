"""Writing an importer's sets."""

from pathlib import Path

from spkv.corpora.split import SETS, Corpus
from spkv.errors import DataError
from spkv.io.atomic import write_if_changed
from spkv.io.datadir import DataSet, write_data_set

MARK = "prepared.txt"  # shows that spkv wrote these lists, so that it may write over them


def describe(data: DataSet) -> str:
    speakers = {data.labels.speakers.get(recording.id) for recording in data.recordings}
    text = f"{len(data.recordings):,} recordings of {len(speakers):,} speakers"
    if data.key is None:
        return text
    return f"{text}, {len(data.enrolment):,} models, {len(data.key):,} trials ({int(data.key.values.sum()):,} target)"


def write_corpus(corpus: Corpus, out: Path, sources: list[Path]) -> str:
    for source in sources:
        if source.resolve() in [out.resolve(), *((out / name).resolve() for name in SETS)]:
            raise DataError(f"{out}: the output would overwrite the input {source}")
    if not (out / MARK).exists() and any((out / name / "wav.scp").exists() for name in SETS):
        raise DataError(f"{out}: holds data directories that spkv did not write; name another folder")
    for name, data in corpus.sets.items():
        if not data.recordings:
            raise DataError(f"too few speakers: the {name} set would be empty")
        data.labels.originals([recording.id for recording in data.recordings], f"the {name} set", Path(name))
    lines = [f"{name}: {describe(corpus.sets[name])}" for name in SETS]
    write_if_changed(out / MARK, "".join(line + "\n" for line in corpus.notes + lines))
    for name, data in corpus.sets.items():
        write_data_set(out / name, data)
    if corpus.nist_conditions:
        write_if_changed(out / "eval" / "nist_conditions", corpus.nist_conditions + "\n")
    else:
        (out / "eval" / "nist_conditions").unlink(missing_ok=True)
    return "\n  ".join(["wrote", *lines])
