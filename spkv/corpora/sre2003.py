"""NIST SRE 2003, which adds to the world set."""

import re
from pathlib import Path

from spkv.corpora.nist import Disc, channels, side_id
from spkv.errors import DataError
from spkv.io.datadir import DataSet, Labels
from spkv.io.headings import SEXES
from spkv.io.lists import read_lines
from spkv.io.sources import Recording, Source, locate, safe_id

TWO_SPEAKERS = r"(?<![a-z0-9])(2|two)[-_ ]?(sp|spk|spkr|speakers?)(?![a-z])|summed"  # in a folder's name


def is_training(recording: Recording) -> bool:
    """Training files are named by their model's number, and test segments by letters."""
    return Path(recording.source.path).stem.isdecimal()


def _one_speaker_files(root: Path) -> list[Path]:
    """Two-channel files are whole conversations, and serve only if there are no others."""
    found = [path for path in Disc(root).files if path.suffix.lower() == ".sph"]
    found = [path for path in found if not re.search(TWO_SPEAKERS, str(path.parent.relative_to(root)).lower())]
    found = [path for path in found if channels(path) == 1] or found
    return list({path.stem.lower(): path for path in reversed(found)}.values())


def read_2003(source: Path) -> tuple[DataSet, list[str]]:
    """A folder, or a list of files with an optional m or f after each; and notes. Each side counts as a speaker.

    Without a stated sex, a folder named male or female gives it.
    """
    notes = []
    if source.is_dir():
        entries = [(path, "") for path in _one_speaker_files(source)]
        if left := sum(path.suffix.lower() == ".sph" for path in Disc(source).files) - len(entries):
            notes.append(f"{left:,} SRE 2003 files are left out: they have two speakers, or another file's name")
    else:
        form = re.compile(r'"?(.*?)"?(?:[\s,;]+"?(m|f|male|female)"?)?[,;]*', re.IGNORECASE)
        matches = filter(None, (form.fullmatch(line) for _, line in read_lines(source, "file [sex]")))
        entries = [(Path(locate(match[1], source)), (match[2] or "").lower()) for match in matches]
    data = DataSet([], Labels())
    for path, sex in sorted(entries):
        sex = sex or next((part.lower() for part in reversed(path.parts) if part.lower() in ("male", "female")), "")
        for side in "ab" if channels(path) > 1 else [""]:
            name = "sre03-" + side_id(safe_id(path.stem.lower()), side)
            data.recordings.append(Recording(name, Source(str(path)), "ab".index(side) if side else None))
            data.labels.speakers[name] = name
            if sex:
                data.labels.sexes[name] = SEXES[sex]
    if not data.recordings:
        raise DataError(f"{source}: no .sph files of one speaker")
    if len(data.labels.sexes) < len(data.recordings):
        notes.append("SRE 2003 files of unknown sex are used for either; a list with m or f after each file gives it")
    return data, notes
