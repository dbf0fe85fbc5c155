"""Checking that the stages which --stage skips were made as the present settings would make them."""

import shlex
from pathlib import Path

from spkv.errors import DataError, examples
from spkv.io import stamps
from spkv.io.ownership import hidden_note

# Options that change how a stage runs, or what it tolerates, and their numbers of values.
INCIDENTAL = {"--resume": 0, "--job": 1, "--also": 2, "--": 0, "--skip-bad": 0, "--drop-missing": 0, "--allow-pipes": 0}


def _essence(words: list[str]) -> str:
    kept, rest = [], iter(words)
    for word in rest:
        if word in INCIDENTAL:
            for _ in range(INCIDENTAL[word]):
                next(rest, None)
        else:
            kept.append(stamps.without_paths(word))
    return shlex.join(kept)


def _is_known(output: Path, note_path: Path, words: list[str]) -> bool:
    """Whether the note vouches for its output. One that contradicts the command is an error."""
    note, file = stamps.read_note(note_path), stamps.output_of(note_path)
    if not note or "made_from" not in note or (file.exists() and stamps.version_of(file) not in note["outputs"]):
        return False
    remedy = "rerun with a lower --stage, or with the settings that made it"
    if (made := _essence(shlex.split(note["command"])[1:])) != (wanted := _essence(words)):
        raise DataError(f"{output}: was made by `{made}`, and these settings ask for `{wanted}`; {remedy}")
    for name, version in note["made_from"].items():
        if (source := note_path.resolve().parent / name).exists() and stamps.version_of(source) != version:
            raise DataError(f"{output}: was made before its input {Path(name).name} changed; {remedy}")
    return note["code"] == stamps.code_digest()


def check_skipped(exp: Path, commands: list[list[str]]) -> str:
    """Each command ends with its output. Returns a sentence about the outputs that nothing vouches for, or nothing."""
    unknown = []
    for output, words in {Path(words[-1]): words for words in commands}.items():
        notes = sorted(output.glob(".*-of-*.h5.done")) or [hidden_note(output, "done")]
        notes = [path for path in notes if stamps.output_of(path).exists()] or notes[:1]
        if False in [_is_known(output, path, words) for path in notes]:
            unknown.append(output.relative_to(exp).as_posix())
    if not unknown:
        return ""
    return (
        f"--stage skipped {len(unknown)} outputs that are not known to come from these settings and this version of "
        f"spkv: {examples(unknown, 8)}"
    )
