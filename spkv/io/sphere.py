"""The NIST SPHERE cases that libsndfile misreads or refuses."""

import os
import re
import shutil

from spkv.errors import DataError


def read_header(path: str) -> dict[str, str] | None:
    """The header's fields and its `size`, or None for a file of another format."""
    with open(path, "rb") as file:
        start = file.read(16)
        if not start.startswith(b"NIST_1A"):
            return None
        if not re.fullmatch(rb"\s*\d+\s*", start[7:]) or not 16 < int(start[7:]) <= 2**20:
            raise DataError("the SPHERE header gives no sensible size for itself")
        text = file.read(int(start[7:]) - 16).decode("latin-1").partition("end_head")[0]
    fields = re.findall(r"^(\w+) +-\w+ +(.*?)\s*$", text, re.MULTILINE)
    return dict(fields) | {"size": str(int(start[7:]))}


def is_shortened(header: dict[str, str]) -> bool:
    return "shorten" in header.get("sample_coding", "")


def shorten_command(path: str) -> list[str]:
    if not (program := shutil.which("sph2pipe")):
        raise DataError("shorten-compressed SPHERE needs the program sph2pipe (from LDC or Kaldi) on the PATH")
    return [program, "-f", "wav", "-p", os.path.abspath(path)]


def sample_count(path: str, header: dict[str, str]) -> int:
    """Samples per channel, checked against the file's size."""
    header = {"channel_count": "1"} | header
    for name in ("sample_count", "sample_n_bytes", "channel_count"):
        if not re.fullmatch(r"[0-9]{1,18}", header.get(name, "")):
            raise DataError(f"the SPHERE header has no valid {name}")
    count, width, channels = (int(header[name]) for name in ("sample_count", "sample_n_bytes", "channel_count"))
    if width == 1 and "sample_coding" not in header:
        raise DataError("one-byte SPHERE without sample_coding may be mu-law, A-law or PCM; add the field")
    held = os.path.getsize(path) - int(header["size"])
    if held < count * width * channels:
        raise DataError(f"truncated: the header declares {count * width * channels:,} bytes of samples, not {held:,}")
    return count
