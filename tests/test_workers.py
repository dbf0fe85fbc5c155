import math
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import psutil
import pytest

from spkv import api, workers
from spkv.errors import DataError
from spkv.flow import extraction
from tests.helpers import FOREGROUND, PROGRAM, spkv, voice, write, write_audio
from tests.jobs.conftest import wait_until


def test_results_come_in_order_and_errors_are_raised_here():
    write("pickle.py", "raise SystemExit('modules in the working folder must not be imported')")
    assert list(workers.process_map(math.isqrt, [n * n for n in range(50)], 3)) == list(range(50))
    with pytest.raises(ValueError, match="nonnegative"):
        list(workers.process_map(math.isqrt, [4, -1, 9], 2))


def test_a_killed_worker_is_one_clear_error():
    with pytest.raises(DataError, match="a worker process died"):
        list(workers.process_map(signal.raise_signal, [signal.SIGKILL] * 9, 2))


def test_workers_extract_what_one_thread_does(monkeypatch):
    for number in range(9):
        write_audio(f"audio/{number}.wav", voice(1, number))
    write("audio/4.wav", "not audio")
    counts, process_map = [], workers.process_map
    monkeypatch.setattr(workers, "process_map", lambda *given: counts.append(given[-1]) or process_map(*given))
    monkeypatch.setattr(extraction, "PER_WORKER", 3)
    monkeypatch.setattr(extraction, "TASK_BYTES", 20_000)
    for threads in 1, 8:
        spkv(f"extract --threads {threads} --skip-bad --augment 1 audio {threads}.h5")
    assert counts == [3] and Path("8.h5.skipped").read_text() == Path("1.h5.skipped").read_text() != ""
    np.testing.assert_equal(list(api.read_archive("8.h5")), list(api.read_archive("1.h5")))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_their_stage(number):
    write_audio("a.wav", voice(20))
    write("wav.scp", "".join(f"r{i} a.wav\n" for i in range(20_000)))
    command = [PROGRAM, "extract", "--threads", "2", "wav.scp", "out.h5"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **FOREGROUND) as stage:
        wait_until(lambda: len(psutil.Process(stage.pid).children()) == 2, "the workers")
        (os.killpg if number == signal.SIGINT else os.kill)(stage.pid, number)
        said = stage.communicate(timeout=60)[1]  # the workers hold its stderr open while they live
    assert stage.returncode and "Traceback" not in said and not Path("out.h5").exists()
