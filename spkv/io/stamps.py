"""A hidden note beside an output that says what it was made from, so that a rerun can keep it."""

import hashlib
import json
import os
import re
import shlex
import stat
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from spkv.errors import DataError
from spkv.io.atomic import text_output
from spkv.io.origins import digest, file_digest
from spkv.io.ownership import ANY, hidden_note, is_hdf5

Note = dict[str, Any]
SHORT_LIST = 2**24  # bytes


class State(NamedTuple):
    size: int = 0
    date: int = 0
    device: int = 0
    inode: int = 0
    changed: int = 0  # renaming moves this date, and nothing can set it back


States = dict[str, State | None]  # None for a pipe, whose past is unknown


def states(files: Iterable[Path | str]) -> States:
    found: States = {}
    for file in files:
        try:
            own = os.fstat(0) if str(file) == "-" else os.stat(file)
        except (OSError, ValueError):
            found[os.path.abspath(file)] = State()  # the stage itself reports it
            continue
        if stat.S_ISREG(own.st_mode):
            found[os.path.abspath(file)] = State(own.st_size, own.st_mtime_ns, own.st_dev, own.st_ino, own.st_ctime_ns)
        else:
            found["-"] = None
    return found


@cache
def code_digest() -> str:
    """Of the package's own files, since a checkout changes under one version number."""
    package, found = Path(__file__).parents[1], hashlib.sha256()
    for folder, folders, names in os.walk(package):
        folders[:] = sorted(set(folders) - {"__pycache__", "recipes"})
        for name in sorted(name for name in names if name.endswith((".py", ".npz")) and name[0] != "."):
            found.update(Path(folder, name).read_bytes())
    return found.hexdigest()[:16]


def run_digest(stage: str, options: dict[Any, Any], inputs: States) -> str:
    """The same for all the jobs of a run, on any machine."""

    def plain(value: object) -> object:
        if isinstance(value, tuple):
            return [plain(part) for part in value]
        return "path" if isinstance(value, os.PathLike) else value  # `inputs` has its full name

    files = [(name, state and state[:2]) for name, state in inputs.items()]
    return digest(code_digest(), stage, {name: plain(value) for name, value in options.items()}, files)


def inputs_digest(inputs: States) -> str:
    """Devices differ between the machines of a cluster."""
    return digest([(name, state and state._replace(device=0)) for name, state in inputs.items()])


def files_in(path: Path) -> list[Path]:
    return sorted(own for own in path.glob("[!.]*") if own.is_file()) if path.is_dir() else [path]


def version_of(path: Path) -> str:
    """Of a file or a folder, wherever it has moved. Lists count by their text, and anything larger by its date."""

    def version(file: Path) -> object:
        status = file.stat()
        return (
            (status.st_size, status.st_mtime_ns) if status.st_size > SHORT_LIST or is_hdf5(file) else file_digest(file)
        )

    return digest([version(file) for file in files_in(path) if file.is_file()])


def without_paths(word: str) -> str:
    """A word of a command, with only the last part of any path."""
    if "/" not in word or re.fullmatch(r"\d+/\d+", word):
        return word
    option = re.match(r"(--[\w-]+=)?", word)
    return (option[0] if option else "") + Path(word).name


def refuse_overwriting(outputs: list[Path], inputs: States) -> None:
    identities = {(state.device, state.inode) for state in inputs.values() if state and state.inode}
    outputs = [path for path in outputs if str(path) != "-"]
    for name, state in states(outputs).items():
        if state and (state.device, state.inode) in identities:
            raise DataError(f"{name}: the output would overwrite an input")
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise DataError(f"{outputs[0]}: two outputs have the same name")


def read_note(path: Path) -> Note | None:
    """None for a file that is not one of these notes."""
    try:
        note = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return note if isinstance(note, dict) and {"run", "outputs", "stage", "command"} <= note.keys() else None


def output_of(note: Path) -> Path:
    return note.with_name(note.name[1:].removesuffix(".done"))


def is_current(output: Path, outputs: list[Path], inputs: States, run: str) -> bool:
    if None in inputs.values() or not (note := read_note(hidden_note(output, "done"))):
        return False
    versions = list(map(version_of, outputs))
    return (note["run"], note.get("inputs"), note["outputs"]) == (run, inputs_digest(inputs), versions)


def record(output: Path, outputs: list[Path], inputs: States, run: str, facts: Note) -> None:
    if all(path.is_file() for path in outputs):
        note = {"run": run, "code": code_digest(), "inputs": inputs_digest(inputs)}
        with text_output(hidden_note(output, "done"), ANY) as file:
            json.dump(note | {"outputs": list(map(version_of, outputs))} | facts, file)


def recorded(directory: Path) -> Iterator[Note]:
    """The notes of the outputs below `directory`, oldest first."""
    found = [(path, note) for path in directory.rglob(".?*.done") if (note := read_note(path))]
    for path, note in sorted(found, key=lambda pair: pair[0].stat().st_mtime_ns):
        if output_of(path).exists():
            yield note


def departures(directory: Path) -> list[str]:
    """Where the stages below `directory` did otherwise than they were asked."""
    named = ((Path(shlex.split(note["command"])[-1]).name, note.get("departures", ())) for note in recorded(directory))
    return [f"{name}: {text}" for name, texts in named for text in texts]
