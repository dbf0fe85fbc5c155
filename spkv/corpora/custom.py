"""A folder of speaker/session/audio or speaker/audio, or one Kaldi data directory."""

from pathlib import Path

from spkv.corpora.leaks import distinct
from spkv.corpora.split import Corpus, split
from spkv.errors import DataError
from spkv.io.datadir import DataSet, Labels, read_labels, read_sexes
from spkv.io.sources import Recording, read_data, read_folder, safe_id


def read_tree(folder: Path) -> DataSet:
    """The first level of folders names the speakers, and the second the sessions."""
    data = DataSet(read_folder(folder), Labels())
    folders: dict[str, str] = {}
    for recording in data.recordings:
        speaker, *below = Path(recording.source.path).relative_to(folder).parts
        if not below:
            raise DataError(f"{recording.source}: belongs in a folder named after its speaker")
        if folders.setdefault(safe_id(speaker), speaker) != speaker:
            raise DataError(
                f"{folder}: `{speaker}` and `{folders[safe_id(speaker)]}` would get the same id; rename one"
            )
        data.labels.speakers[recording.id] = safe_id(speaker)
        data.labels.sessions[recording.id] = safe_id(f"{speaker}/{below[0]}") if below[1:] else recording.id
    if (folder / "spk2gender").exists():
        data.labels.set_sexes(read_sexes(folder / "spk2gender"), folder / "spk2gender")
    return data


def read_any(path: Path, recordings: list[Recording]) -> DataSet:
    """The recordings of any DATA with their speakers. Where nothing names those, each recording has its own."""
    if (path / "utt2spk").exists() or (path / "spk2utt").exists():
        labels = read_labels(path)
        labels.require([recording.id for recording in recordings], path, path)
        return DataSet(recordings, labels)
    if path.is_dir() and not (path / "wav.scp").exists() and any("/" in recording.id for recording in recordings):
        return read_tree(path)
    return DataSet(recordings, Labels({recording.id: recording.id for recording in recordings}))


def prepare(folder: Path, seed: int) -> Corpus:
    folder.stat()
    data = DataSet(read_data(folder), read_labels(folder)) if (folder / "wav.scp").exists() else read_tree(folder)
    data.labels.require([recording.id for recording in data.recordings], folder, folder)
    data, notes = distinct(data)
    if len({data.labels.session(recording.id) for recording in data.recordings}) == len(data.recordings):
        notes.append("each file counts as its own session; files cut from one sitting make error rates look too low")
    return Corpus(split(data, seed), notes)
