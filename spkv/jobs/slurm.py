"""Running tasks as one Slurm job array."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from spkv.errors import DataError
from spkv.jobs.array import Failures, Task

SHARED_DISK_DELAY = 5  # seconds for a task's status to show on this machine once Slurm is done


def _script(tasks: list[Task], folder: Path, cpus: int) -> str:
    """Each word is quoted, so the program gets it as typed. A task leaves a file named `number.status`."""
    cases = [
        f"{task.number}) log={shlex.quote(str(task.log.absolute()))}; set -- {shlex.join(task.command)};;"
        for task in tasks
    ]
    return "\n".join(
        [
            "#!/bin/sh",
            f"export OMP_NUM_THREADS={cpus}",
            "case $SLURM_ARRAY_TASK_ID in",
            *cases,
            "esac",
            'printf "# on %s: %s\\n" "$SLURMD_NODENAME" "$*" >>"$log"',
            '"$@" >>"$log" 2>&1',
            "status=$?",
            f': >{shlex.quote(str(folder))}/"$SLURM_ARRAY_TASK_ID.$status"',
            "exit $status\n",
        ]
    )


def _statuses(folder: Path) -> dict[int, int]:
    names = (name.partition(".") for name in os.listdir(folder))
    return {int(number): int(status) for number, _, status in names if number.isdigit() and status.isdigit()}


def _wait(waiter: "subprocess.Popen[bytes]", folder: Path, count: int) -> dict[int, int]:
    """`sbatch --wait` notices the end up to half a minute late, so the status files are watched as well."""
    start, deadline = time.monotonic(), float("inf")
    while len(statuses := _statuses(folder)) < count and time.monotonic() < deadline:
        if waiter.poll() is not None:
            if not (folder / "sbatch.out").stat().st_size:
                raise DataError(f"sbatch refused the job: {(folder / 'sbatch.err').read_text().strip()}")
            deadline = min(deadline, time.monotonic() + SHARED_DISK_DELAY)
        time.sleep(min(2, 0.05 + (time.monotonic() - start) / 50))
    return statuses


def _clusters(sbatch_options: list[str]) -> list[list[str]]:
    """scancel's options for each cluster that sbatch may choose. It takes one, and does not read sbatch's variable."""
    chosen = os.environ.get("SBATCH_CLUSTERS")
    for option, following in zip(sbatch_options, [*sbatch_options[1:], ""]):
        if found := re.fullmatch(r"-M\s*(.*)|--clusters?(?:=(.*))?", option):
            chosen = found[1] or found[2] or following
    return [[f"--clusters={name}"] for name in chosen.split(",")] if chosen else [[]]


def run_on_slurm(tasks: list[Task], cpus: int, most_at_once: int | None, sbatch_options: list[str]) -> Failures:
    if not shutil.which("sbatch"):
        raise DataError("--slurm needs the program sbatch on the PATH")
    scratch = tempfile.TemporaryDirectory(prefix=".slurm-", dir=tasks[0].log.parent, ignore_cleanup_errors=True)
    with scratch:
        folder = Path(scratch.name).absolute()
        (folder / "job.sh").write_bytes(os.fsencode(_script(tasks, folder, cpus)))
        name = f"spkv-{os.urandom(6).hex()}"  # cancelling by name works even before the job's id is known
        whole = tasks[-1].number - tasks[0].number + 1 == len(tasks)
        array = f"{tasks[0].number}-{tasks[-1].number}" if whole else ",".join(str(task.number) for task in tasks)
        command = [
            *("sbatch", "--wait", "--parsable", "--export=ALL", f"--cpus-per-task={cpus}", *sbatch_options),
            f"--array={array}" + (f"%{most_at_once}" if most_at_once else ""),
            f"--job-name={name}",
            f"--output={str(folder).replace('%', '%%')}/%a.slurm",
            str(folder / "job.sh"),
        ]
        statuses: dict[int, int] = {}
        with open(folder / "sbatch.out", "w") as out, open(folder / "sbatch.err", "w") as err:
            waiter = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        try:
            statuses = _wait(waiter, folder, len(tasks))
        finally:
            waiter.kill()
            waiter.wait()
            if len(statuses) < len(tasks):
                for cluster in _clusters(sbatch_options):
                    subprocess.run(["scancel", *cluster, f"--name={name}"], check=False)
        failures = {}
        for task in tasks:
            if (status := statuses.get(task.number)) != 0:
                failures[task.number] = f"ended with status {status}" if status else "was stopped by Slurm"
                messages = folder / f"{task.number}.slurm"  # time limit, out of memory
                if messages.exists() and messages.stat().st_size:
                    with open(task.log, "ab") as log:
                        log.write(os.fsencode(f"# Slurm on {task.command[0]}:\n") + messages.read_bytes())
        return failures
