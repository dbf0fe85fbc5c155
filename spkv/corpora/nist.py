"""What the NIST discs share: files found by base name, recordings that are a file and a side, and .trn lists."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from spkv.errors import DataError
from spkv.io import sphere
from spkv.io.lists import Seen, read_rows
from spkv.io.sources import Recording, Source

PUBLISHED = "the keys are published at https://www.openslr.org/10/"


class Disc:
    """All the files below a folder. Copies differ in layout and letter case, so only base names count."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise DataError(f"{root}: not a folder")
        self.root = root
        self.files = sorted(
            Path(parent, name)
            for parent, _, names in os.walk(root, followlinks=True)
            for name in names
            if name[0] != "."
        )
        self.audio = {path.stem.lower(): path for path in reversed(self.files) if path.suffix.lower() == ".sph"}

    def named(self, pattern: str) -> list[Path]:
        """The files whose base name matches, gzipped or not, in any case."""
        return [path for path in self.files if re.fullmatch(pattern + r"(\.gz)?", path.name, re.IGNORECASE)]

    def newest(self, pattern: str) -> list[Path]:
        """Of the matching files, those with the highest version (-v2, -v7b) in their name."""

        def version(path: Path) -> tuple[int, str]:
            found = re.search(r"[-_]v(\d+)([a-z]?)", path.name.lower())
            return (int(found[1]), found[2]) if found else (0, "")

        found = self.named(pattern)
        return [path for path in found if version(path) == max(map(version, found))]

    def recording(self, segment: str, side: str = "") -> Recording:
        """`side` is a, b or empty. A file that is absent gets a path all the same, for `validate` to report."""
        path = self.audio.get(segment, self.root / f"{segment}.sph")
        return Recording(side_id(segment, side), Source(str(path)), "ab".index(side) if side else None)


def channels(path: Path) -> int:
    try:
        return 2 if (sphere.read_header(str(path)) or {}).get("channel_count") == "2" else 1
    except (OSError, DataError):  # `validate` reports these
        return 1


def side_id(segment: str, side: str) -> str:
    return f"{segment}-{side.upper()}" if side else segment


def parse_side(text: str) -> tuple[str, str]:
    """`qzka.sph:B` as (qzka, b); the side is empty unless it is a or b."""
    name, _, side = text.lower().partition(":")
    return name.rpartition("/")[2].removesuffix(".sph"), side if side in ("a", "b") else ""


def training_lines(disc: Disc, condition: str) -> Iterator[tuple[str, str, list[tuple[str, str]]]]:
    """(model, sex, sides) from CONDITION.trn in the male and female folders."""
    by_sex = {path.parent.name.lower(): path for path in disc.newest(re.escape(condition) + r"([-_]v\d+)?\.trn")}
    if not by_sex.keys() & {"male", "female"}:
        others = sorted({path.stem.lower() for path in disc.named(r".*\.trn")})
        raise DataError(
            f"{disc.root}: no male/ or female/{condition}.trn; its conditions: {', '.join(others) or 'none'}"
        )
    for folder in sorted(by_sex.keys() & {"male", "female"}):
        seen = Seen(by_sex[folder])
        for number, (model, *sides) in read_rows(by_sex[folder], "model file.sph[:side],...", 2):
            seen.add(model.upper(), number)
            yield model.upper(), folder[0], list(map(parse_side, sides))
        seen.refuse_repeats()
