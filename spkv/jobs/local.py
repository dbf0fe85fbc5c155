"""Running tasks on this machine, with its threads divided among them."""

import os
import shlex
import subprocess
from collections import deque

from spkv.jobs.array import Failures, Task


def _start(task: Task, threads: int) -> "subprocess.Popen[bytes] | None":
    with open(task.log, "ab", buffering=0) as log:
        log.write(os.fsencode(f"# {shlex.join(task.command)}\n"))
        try:
            environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
            return subprocess.Popen(task.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment)
        except OSError as error:
            log.write(os.fsencode(f"{task.command[0]}: {error.strerror}\n"))
            return None


def run_locally(tasks: list[Task], threads: int, most_at_once: int) -> Failures:
    at_once = min(len(tasks), threads, most_at_once)
    waiting, failures = deque(tasks), {}
    running: dict[int, tuple[Task, subprocess.Popen[bytes]]] = {}
    try:
        while waiting or running:
            if waiting and len(running) < at_once:
                task = waiting.popleft()
                if process := _start(task, threads // at_once):
                    running[process.pid] = task, process
                else:
                    failures[task.number] = "did not start"
            elif (ended := os.wait())[0] in running:
                task, process = running.pop(ended[0])
                process.returncode = status = os.waitstatus_to_exitcode(ended[1])
                if status:
                    failures[task.number] = f"ended with status {status}" if status > 0 else f"got signal {-status}"
    finally:
        for _, process in running.values():
            process.terminate()
        for _, process in running.values():
            process.wait()
    return failures
