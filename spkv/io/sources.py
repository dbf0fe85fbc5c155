"""What DATA means: a Kaldi data directory, a wav.scp, a folder of audio, or one audio file."""

import math
import os
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from spkv.errors import DataError, examples, note
from spkv.io.headings import role
from spkv.io.lists import TITLE_HINT, Seen, read_lines, read_table

AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".aif", ".aiff", ".au"}
UNREADABLE_SUFFIXES = {".m4a", ".aac", ".wma", ".amr"}  # listed all the same, so that none is left out unnoticed
MAX_OVERSHOOT = 0.5  # seconds by which a segment may pass the end of its file, as in Kaldi
_WORD = r"""'([^']*)'|"([^"]*)"|([^\s'"|;<>]+)"""


@dataclass(frozen=True, slots=True)
class Source:
    """An audio file, or a shell command that prints one."""

    path: str = ""
    command: str = ""

    def files(self) -> list[str]:
        """What it reads; for a command, its words that name files."""
        words = (quoted or double or plain for quoted, double, plain in re.findall(_WORD, self.command))
        return [self.path] if self.path else list(filter(os.path.isfile, words))

    def __str__(self) -> str:
        return self.path or f"`{self.command}`"


@dataclass(frozen=True, slots=True)
class Recording:
    id: str
    source: Source
    channel: int | None = None  # from 0
    start: float = 0.0  # seconds
    end: float | None = None
    # As in sph2pipe:
    mono_serves: bool = False  # for any channel
    end_is_limit: bool = False  # the file may end before it


def safe_id(text: str) -> str:
    """`text` without the characters that separate fields in lists."""
    return re.sub(r'[\s,;"#]', "_", text.encode(errors="replace").decode())


def audio_files(folder: Path) -> list[Path]:
    """All audio below `folder`, links followed once, hidden files and folders left out."""
    found, others, again, visited = list[Path](), list[str](), list[str](), set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=_raise):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            again.append(parent)
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in names:
            if not name.startswith(".") and _is_audio(name):
                found.append(Path(parent, name))
            elif not name.startswith(".") and name != "spk2gender":
                others.append(os.path.relpath(os.path.join(parent, name), folder))
    for left, what in (others, "files of unknown type"), (again, "links to folders already read"):
        if left and found:
            note(f"{folder}: {len(left):,} {what} are left out: {examples(sorted(left))}")
    return sorted(found)


def _raise(error: OSError) -> None:
    raise error


def _is_audio(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in AUDIO_SUFFIXES | UNREADABLE_SUFFIXES


def read_data(data: Path) -> list[Recording]:
    data.stat()
    if (data / "wav.scp").exists():
        recordings = read_wav_scp(data / "wav.scp")
        return read_segments(data / "segments", recordings) if (data / "segments").exists() else recordings
    if data.is_dir():
        return read_folder(data)
    if _is_audio(data.name):
        return [Recording(safe_id(data.stem), Source(str(data)))]
    return read_wav_scp(data)


def read_folder(folder: Path) -> list[Recording]:
    """Ids are the paths below `folder`, without their extension."""
    recordings: dict[str, Recording] = {}
    for path in audio_files(folder):
        name = safe_id(path.relative_to(folder).with_suffix("").as_posix())
        if name in recordings:
            raise DataError(f"{recordings[name].source} and {path} would both get the id {name}; rename one")
        recordings[name] = Recording(name, Source(str(path)))
    if not recordings:
        raise DataError(f"{folder}: holds neither a wav.scp nor audio files ({' '.join(sorted(AUDIO_SUFFIXES))})")
    return list(recordings.values())


def split_entry(path: Path, number: int, line: str, form: str) -> tuple[str, str]:
    """A line `id rest`, where the rest may hold spaces and commas."""
    match = re.fullmatch(r'[\s,;]*"?([^\s,;"]+)"?[\s,;]+([^\s,;].*)', line.rstrip(",; \t"))
    if not match:
        raise DataError(f"{path}:{number}: expected `{form}`, found `{line[:80]}`{TITLE_HINT * (number == 1)}")
    name, rest = match.groups()
    if re.fullmatch(r'"([^"]|"")*"', rest):
        rest = rest[1:-1].replace('""', '"')
    return name, rest


def locate(name: str, listed_in: Path) -> str:
    """A relative path is tried from the working directory, as in Kaldi, and from the list's folder."""
    name = os.path.expanduser(name)
    beside = os.path.join(listed_in.parent, name)
    if beside == name or not os.path.exists(name):
        return beside
    if os.path.exists(beside) and not os.path.samefile(name, beside):
        raise DataError(f"{listed_in}: `{name}` exists both here and beside the list; write its full path")
    return name


def read_wav_scp(path: Path) -> list[Recording]:
    seen, recordings = Seen(path), []
    for number, line in read_lines(path, "id path"):
        name, rest = split_entry(path, number, line, "id path")
        seen.add(name, number)
        if not rest.endswith("|"):
            recordings.append(Recording(name, Source(locate(rest, path))))
        elif native := _sph2pipe(name, rest[:-1], path):
            recordings.append(native)
        else:
            recordings.append(Recording(name, Source(command=rest[:-1].strip())))
    seen.refuse_repeats()
    return recordings


def _sph2pipe(name: str, command: str, listed_in: Path) -> Recording | None:
    """The recording of a plain `sph2pipe [-f wav] [-p] [-c N] [-t A:B] FILE`, which needs no shell."""
    match = re.fullmatch(
        r"(?:[\w./+-]*/)?sph2pipe((?:\s+(?:-p|-f\s*(?:wav|rif|sph)|-c\s*[12]|-t\s*\d*\.?\d*:\d*\.?\d*))*)"
        r"""\s+((?:[^\s'"\\$`|&;<>()*?]|'[^']*'|"[^"$`\\]*"|\\.)+)\s*""",
        command,
    )
    if not match or re.search(r"-t\s*\.:|:\.(?!\d)", match[1]):
        return None
    channel, span = re.search(r"-c\s*(\d)", match[1]), re.search(r"-t\s*([\d.]*):([\d.]*)", match[1])
    start, end = span.groups() if span else ("", "")
    source = Source(locate(shlex.split(match[2])[0], listed_in))
    side = int(channel[1]) - 1 if channel else None
    return Recording(name, source, side, float(start or 0), float(end or 0) or None, side == 1, bool(float(end or 0)))


def read_segments(path: Path, files: list[Recording]) -> list[Recording]:
    form = "utterance recording start end [channel]"
    by_id = {recording.id: recording for recording in files}
    seen, recordings = Seen(path), []
    header, rows = read_table(path, form, 4, 5)
    durations = "duration" in map(role, header)
    for number, line, (name, parent, *numbers) in rows:
        seen.add(name, number)
        if parent not in by_id:
            raise DataError(f"{path}:{number}: the recording {parent} is not in wav.scp")
        try:
            start, end, channel = float(numbers[0]), float(numbers[1]), [int(text) for text in numbers[2:]]
        except ValueError:
            raise DataError(f"{path}:{number}: expected `{form}`, found `{line.strip()[:80]}`") from None
        if re.search(r"[\s;]-?\d+,\d+($|[\s;])", line):
            raise DataError(f"{path}:{number}: times take a decimal point, not a comma")
        end += start if durations and end != -1 else 0
        if not (0 <= start < math.inf and (end == -1 or start < end < math.inf) and min(channel, default=0) >= 0):
            raise DataError(f"{path}:{number}: {name} needs 0 <= start < end (or end -1), and a channel from 0")
        whole = by_id[parent]
        if whole.end is not None and whole.start + max(start, end - MAX_OVERSHOOT) >= whole.end:
            raise DataError(f"{path}:{number}: {name} passes the end of the span that wav.scp gives {parent}")
        stop = whole.end if end == -1 else min(whole.start + end, whole.end or math.inf)
        # A channel picked in wav.scp leaves a single one, which is the segment's channel 0.
        side = channel[0] if channel and whole.channel is None else whole.channel
        limit = whole.end_is_limit and stop == whole.end
        recordings.append(
            replace(whole, id=name, channel=side, start=whole.start + start, end=stop, end_is_limit=limit)
        )
    seen.refuse_repeats()
    return recordings


def by_source(recordings: list[Recording]) -> list[list[Recording]]:
    """Recordings grouped so that each file is decoded once."""
    groups: dict[Source, list[Recording]] = {}
    for recording in recordings:
        groups.setdefault(recording.source, []).append(recording)
    return list(groups.values())


def file_size(source: Source) -> int:
    """A measure of the work in a source; commands and missing files count as a megabyte."""
    return os.path.getsize(source.path) if os.path.isfile(source.path) else 2**20
