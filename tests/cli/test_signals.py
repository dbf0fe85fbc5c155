import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ENVIRONMENT, FOREGROUND, write


def test_ctrl_c_stops_a_shell_loop_over_stages():
    os.mkfifo("first")
    script = 'for scores in first second; do echo $scores >>started; spkv eval $scores "$0"; done'
    with subprocess.Popen(["bash", "-c", script, write("key", "a b target")], env=ENVIRONMENT, **FOREGROUND) as shell:
        with open("first", "w"):  # returns once the stage is reading
            os.killpg(shell.pid, signal.SIGINT)
        assert shell.wait(60) == -signal.SIGINT
    assert Path("started").read_text() == "first\n"


@pytest.mark.parametrize("number, status", [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 143)])
def test_a_signal_that_arrives_in_a_finaliser_stops_the_stage(number, status):
    script = f"""
import signal, time, weakref
from spkv.cli import info, main

def work(**options):
    watched = set()
    reference = weakref.ref(watched, lambda _: signal.raise_signal({number}))
    del watched
    for _ in range(2000):
        time.sleep(0.01)

info.command.callback = work
main(["info", "any"])
"""
    write("any", "")
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, **FOREGROUND)
    assert done.returncode == status and "Traceback" not in done.stderr
