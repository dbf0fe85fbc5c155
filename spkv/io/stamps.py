"""A hidden note beside an output that says what it was made from, so that a rerun can keep it."""

import hashlib
import json
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from spkv import __version__
from spkv.errors import DataError
from spkv.io.atomic import text_output

States = dict[str, tuple[int, ...] | None]  # size, date, device and inode; None for a pipe, whose past is unknown


def states(files: Iterable[Path | str]) -> States:
    found: States = {}
    for file in files:
        try:
            status = os.fstat(0) if str(file) == "-" else os.stat(file)
        except (OSError, ValueError):
            found[os.path.abspath(file)] = (0, 0, 0, 0)  # the stage itself reports it
            continue
        if stat.S_ISREG(status.st_mode):
            found[os.path.abspath(file)] = status.st_size, status.st_mtime_ns, status.st_dev, status.st_ino
        else:
            found["-"] = None
    return found


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]


def _portable(files: States) -> list[Any]:
    """Devices and inodes differ between the machines of a cluster."""
    return [(name, state and state[:2]) for name, state in files.items()]


def run_digest(stage: str, options: dict[Any, Any], inputs: States) -> str:
    def plain(value: object) -> object:
        if isinstance(value, tuple):
            return [plain(part) for part in value]
        return "path" if isinstance(value, os.PathLike) else value  # `inputs` has its full name

    return _digest(__version__, stage, {name: plain(value) for name, value in options.items()}, _portable(inputs))


def refuse_overwriting(outputs: list[Path], inputs: States) -> None:
    identities = {state[2:] for state in inputs.values() if state and state[3]}
    outputs = [path for path in outputs if str(path) != "-"]
    for name, state in states(outputs).items():
        if state and state[2:] in identities:
            raise DataError(f"{name}: the output would overwrite an input")
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise DataError(f"{outputs[0]}: two outputs have the same name")


def _note(output: Path) -> Path:
    return output.with_name(f".{output.name}.done")


def _outputs_digest(outputs: list[Path]) -> str:
    return _digest(_portable(states(outputs)))


def is_current(output: Path, outputs: list[Path], inputs: States, run: str) -> bool:
    try:
        note = json.loads(_note(output).read_text())
    except (OSError, ValueError):
        return False
    return None not in inputs.values() and (note["run"], note["outputs"]) == (run, _outputs_digest(outputs))


def record(output: Path, outputs: list[Path], run: str, facts: dict[str, Any]) -> None:
    if all(path.is_file() for path in outputs):
        with text_output(_note(output)) as file:
            json.dump({"run": run, "outputs": _outputs_digest(outputs)} | facts, file)


def recorded(directory: Path) -> Iterator[dict[str, Any]]:
    """The notes of the outputs below `directory`, oldest first."""
    for note in sorted(directory.rglob(".*.done"), key=lambda path: path.stat().st_mtime_ns):
        if note.with_name(note.name[1:-5]).exists():
            yield json.loads(note.read_text())
