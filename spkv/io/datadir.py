"""Kaldi data directories: who speaks in each recording, and writing a directory out."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path

import numpy as np

from spkv.errors import DataError, examples
from spkv.io.atomic import write_if_changed
from spkv.io.ids import find_ids
from spkv.io.lists import read_enrolment, read_groups, read_map
from spkv.io.sources import Recording, read_data
from spkv.io.trials import Trials, read_key, write_lines

LABEL_LISTS = ("utt2spk", "spk2utt", "utt2session", "spk2gender", "enroll", "trials")
LISTS = ("wav.scp", "segments", *LABEL_LISTS)
SEXES = {"m": "m", "male": "m", "f": "f", "female": "f"}


@dataclass
class Labels:
    speakers: dict[str, str] = field(default_factory=dict)  # by recording
    sessions: dict[str, str] = field(default_factory=dict)  # by recording; without one it is its own session
    sexes: dict[str, str] = field(default_factory=dict)  # by speaker

    def session(self, recording: str) -> str:
        return self.sessions.get(recording, recording)

    def sex(self, recording: str) -> str:
        return self.sexes.get(self.speakers.get(recording, ""), "")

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
        labels.sexes = read_sexes(path)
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


def _audio_lists(recordings: list[Recording]) -> dict[str, list[str]]:
    def entry(recording: Recording, with_channel: bool) -> str:
        if recording.source.command:
            return f"{recording.source.command} |"
        path = os.path.abspath(recording.source.path)
        if re.search(r"[\r\n\ud800-\udfff]", path):
            raise DataError(f"{path!r}: a list cannot hold this file name; rename the file")
        if with_channel and recording.channel is not None:
            return f"sph2pipe -f wav -p -c {recording.channel + 1} {shlex.quote(path)} |"
        return path

    def whole_side(r: Recording) -> bool:
        sided = r.channel is None or (r.channel < 2 and r.source.path.lower().endswith(".sph"))
        return sided and r.start == 0 and r.end is None

    if all(map(whole_side, recordings)):
        return {"wav.scp": [f"{r.id} {entry(r, True)}" for r in recordings]}
    files: dict[str, str] = {}
    segments = []
    for r in recordings:
        parent = files.setdefault(entry(r, False), r.id)
        channel = "" if r.channel is None else f" {r.channel}"
        segments.append(f"{r.id} {parent} {r.start} {-1 if r.end is None else r.end}{channel}")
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
            write_if_changed(directory / name, text)
        else:
            (directory / name).unlink(missing_ok=True)
