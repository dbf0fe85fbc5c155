"""Kaldi data directories: who speaks in each recording, and writing a directory out."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from io import StringIO
from pathlib import Path

import numpy as np

from spkv.errors import DataError, examples
from spkv.io.atomic import write_if_changed
from spkv.io.headings import SEXES
from spkv.io.ids import find_ids, near_miss
from spkv.io.lists import read_enrolment, read_groups, read_map
from spkv.io.ownership import ANY
from spkv.io.sources import Recording, read_data
from spkv.io.trials import Trials, read_key, write_lines

LABEL_LISTS = ("utt2spk", "spk2utt", "utt2session", "spk2gender", "enroll", "trials")
LISTS = ("wav.scp", "segments", *LABEL_LISTS)


@dataclass
class Labels:
    speakers: dict[str, str] = field(default_factory=dict)  # by recording
    sessions: dict[str, str] = field(default_factory=dict)  # by recording; without one it is its own session
    sexes: dict[str, str] = field(default_factory=dict)  # by speaker

    def session(self, recording: str) -> str:
        return self.sessions.get(recording, recording)

    def sex(self, recording: str) -> str:
        return self.sexes.get(self.speakers.get(recording, ""), "")

    def set_sexes(self, sexes: dict[str, str], source: object) -> None:
        speakers = list(dict.fromkeys(self.speakers.values()))
        if sexes.keys().isdisjoint(speakers):
            raise DataError(
                f"{source}: gives the sex of none of the speakers: it has {examples(list(sexes)) or 'no m or f'}, "
                f"and they are {examples(speakers)}{near_miss(list(sexes), speakers)}"
            )
        self.sexes = sexes

    def require(self, ids: Sequence[str], source: object, directory: Path) -> None:
        if not all(map(self.speakers.__contains__, ids)):
            find_ids(ids, list(self.speakers), source, f"the utt2spk of {directory}")


def read_labels(directory: Path) -> Labels:
    labels = Labels()
    if (path := directory / "spk2utt").exists():
        for speaker, names in read_groups(path, "speaker recording...").items():
            for name in names:
                if labels.speakers.setdefault(name, speaker) != speaker:
                    raise DataError(f"{path}: {name} belongs to both {labels.speakers[name]} and {speaker}")
    if (path := directory / "utt2spk").exists() or not labels.speakers:
        listed = read_map(path, "recording speaker")
        if labels.speakers and listed != labels.speakers:
            differing = sorted({name for name, _ in listed.items() ^ labels.speakers.items()})
            raise DataError(f"{path} and spk2utt disagree on {len(differing)} recordings: {examples(differing)}")
        labels.speakers = listed
    if (path := directory / "utt2session").exists():
        labels.sessions = read_map(path, "recording session")
        find_ids(list(labels.speakers), list(labels.sessions), directory / "utt2spk", path)
    if (path := directory / "spk2gender").exists():
        labels.set_sexes(read_sexes(path), path)
    return labels


def read_all_labels(directories: Sequence[Path]) -> Labels:
    labels = read_labels(directories[0])
    for directory, own in zip(directories[1:], map(read_labels, directories[1:])):
        if odd := [name for name, speaker in own.speakers.items() if labels.speakers.get(name, speaker) != speaker]:
            raise DataError(f"{directory}: {examples(odd)} has another speaker in an earlier directory")
        labels = Labels(labels.speakers | own.speakers, labels.sessions | own.sessions, labels.sexes | own.sexes)
    return labels


def read_sexes(path: Path) -> dict[str, str]:
    sexes = read_map(path, "speaker m|f")
    for speaker, sex in sexes.items():
        if sex.lower() not in SEXES:
            raise DataError(f"{path}: the sex of {speaker} is `{sex}`, not m or f")
    return {speaker: SEXES[sex.lower()] for speaker, sex in sexes.items()}


@dataclass
class DataSet:
    recordings: list[Recording]
    labels: Labels
    enrolment: dict[str, list[str]] = field(default_factory=dict)
    key: Trials | None = None


def read_data_set(directory: Path) -> DataSet:
    """Without an `enroll` list, the models of the trials are recordings."""
    data = DataSet(read_data(directory), read_labels(directory))
    if (directory / "trials").exists():
        data.key = read_key(directory / "trials")
        listed = (directory / "enroll").exists()
        data.enrolment = read_enrolment(directory / "enroll") if listed else {m: [m] for m in data.key.models}
    return data


def _entry(r: Recording) -> str:
    """What wav.scp says for a recording. A side or a span takes the form of sph2pipe, which spkv reads itself."""
    if r.source.command:
        return f"{r.source.command} |"
    path = os.path.abspath(r.source.path)
    if re.search(r"[\r\n\ud800-\udfff]", path):
        raise DataError(f"{path!r}: a list cannot hold this file name; rename the file")
    options = ("" if r.channel is None else f" -c {r.channel + 1}") + (f" -t {r.start:f}:{r.end:f}" if r.end else "")
    return f"sph2pipe -f wav -p{options} {shlex.quote(path)} |" if options else path


def _audio_lists(recordings: list[Recording]) -> dict[str, list[str]]:
    def parent(r: Recording) -> Recording:
        """As much of it as wav.scp can say."""
        sided = r.mono_serves or (r.channel in (0, 1) and r.source.path.lower().endswith(".sph"))
        whole = replace(r, channel=r.channel if sided else None)
        return whole if r.end_is_limit else replace(whole, start=0.0, end=None)

    if all(parent(r) == r for r in recordings):
        return {"wav.scp": [f"{r.id} {_entry(r)}" for r in recordings]}
    files: dict[str, str] = {}
    segments = []
    for r, whole in zip(recordings, map(parent, recordings)):
        span = "0 -1" if r.end_is_limit else f"{r.start} {-1 if r.end is None else r.end}"
        channel = "" if r.channel == whole.channel else f" {r.channel}"
        segments.append(f"{r.id} {files.setdefault(_entry(whole), r.id)} {span}{channel}")
    return {"wav.scp": [f"{name} {path}" for path, name in files.items()], "segments": segments}


def write_data_set(directory: Path, data: DataSet) -> None:
    """Sorted, as Kaldi wants, with full paths."""
    recordings = sorted(data.recordings, key=lambda recording: recording.id)
    labels = data.labels
    by_speaker: dict[str, list[str]] = {}
    for recording in recordings:
        by_speaker.setdefault(labels.speakers[recording.id], []).append(recording.id)
    lists = _audio_lists(recordings) | {
        "utt2spk": [f"{r.id} {labels.speakers[r.id]}" for r in recordings],
        "utt2session": [f"{r.id} {labels.session(r.id)}" for r in recordings],
        "spk2utt": [" ".join([speaker, *by_speaker[speaker]]) for speaker in sorted(by_speaker)],
        "spk2gender": [f"{s} {labels.sexes[s]}" for s in sorted(by_speaker) if s in labels.sexes],
        "enroll": [" ".join([model, *names]) for model, names in data.enrolment.items()],
    }
    texts = {name: "".join(line + "\n" for line in lines) for name, lines in lists.items()}
    trials = StringIO()
    if data.key is not None:
        write_lines(trials, data.key, "%s", np.where(data.key.values, "target", "nontarget"))
    for name, text in ({"segments": "", "trials": trials.getvalue()} | texts).items():
        if text:
            write_if_changed(directory / name, ANY, text)
        else:
            (directory / name).unlink(missing_ok=True)
