"""A job array in Kaldi's notation, and running it with retries."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from spkv.errors import DataError, OptionError

MAX_JOBS = 100_000


@dataclass(frozen=True)
class Task:
    number: int
    log: Path
    command: list[str]


Failures = dict[int, str]  # how each failed task ended
Launcher = Callable[[list[Task]], Failures]


def parse_array(words: Sequence[str]) -> list[Task]:
    """`[JOB=1:N] LOG PROGRAM ARGS...`, with JOB replaced everywhere."""
    span = re.fullmatch(r"(\w+)=(\d{1,9})(?::(\d{1,9}))?", words[0]) if words else None
    rest = words[1:] if span else words
    if len(rest) < 2:
        raise OptionError("expected [JOB=1:N] LOG PROGRAM [ARGS]...")
    if not span:
        return [Task(1, Path(rest[0]), list(rest[1:]))]
    name, numbers = span[1], range(int(span[2]), int(span[3] or span[2]) + 1)
    if not (numbers.start >= 1 and 0 < len(numbers) <= MAX_JOBS):
        raise OptionError(f"{words[0]}: jobs count from 1, and an array has 1 to {MAX_JOBS:,} of them")
    if len(numbers) > 1 and name not in rest[0]:
        raise OptionError(f"the log's name must hold {name}, or the jobs would share it")
    filled = {number: [word.replace(name, str(number)) for word in rest] for number in numbers}
    return [Task(number, Path(log), command) for number, (log, *command) in filled.items()]


def log_end(log: Path, lines: int = 15) -> str:
    if not log.is_file():
        return ""
    with open(log, "rb") as file:
        file.seek(max(0, log.stat().st_size - 8192))
        return "\n".join(file.read().decode(errors="replace").splitlines()[-lines:])


def _is_a_log(task: Task) -> bool:
    """Ours, like Kaldi's, start with the command as a comment."""
    with open(task.log, "rb") as file:
        first = file.readline(2**16)
    return not first or (
        first.startswith(b"# ") and (task.log.suffix == ".log" or os.fsencode(task.command[0]) in first)
    )


def run_array(tasks: list[Task], launch: Launcher, retries: int, say: Callable[[str], object]) -> None:
    earlier = [task for task in tasks if task.log.is_file()]
    if foreign := next((task for task in earlier if not _is_a_log(task)), None):
        raise DataError(f"{foreign.log}: exists, and is not a job's log; name another LOG, or remove this file first")
    for task in earlier:
        os.truncate(task.log, 0)
    for task in tasks:
        task.log.parent.mkdir(parents=True, exist_ok=True)
    remaining = tasks
    for attempt in range(retries + 1):
        if attempt:
            say(f"retrying job {', '.join(str(task.number) for task in remaining)} ({attempt} of {retries})")
        failures = launch(remaining)
        if not (remaining := [task for task in remaining if task.number in failures]):
            return
    lines = [f"{len(remaining)} of {len(tasks)} jobs failed: {', '.join(str(t.number) for t in remaining[:50])}"]
    for task in remaining[:3]:
        lines += [f"--- job {task.number} {failures[task.number]}; the end of {task.log}:", log_end(task.log)]
    raise DataError("\n".join(lines))
