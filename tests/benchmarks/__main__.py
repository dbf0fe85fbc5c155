"""`make bench`, or `make bench PARTS="calls scale"`. Timings live here, never in a test."""

import os
import sys

for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS":
    os.environ[name] = "1"

import tempfile
from importlib import import_module
from pathlib import Path

from tests.benchmarks import timing

PARTS = {
    "calls": "calls beside Python peers, one thread",
    "processes": "whole processes beside Kaldi's, one CPU",
    "startup": "start-up, on tiny inputs",
    "threads": "two threads against one",
    "sweep": "other sizes, through the command line",
    "systems": "every system and stage, in seconds and peak MB",
    "robustness": "deployed systems on audio unlike their own; bold figures miss their limit",
    "scale": "the thesis's full size, and ten times libritel's",
}

chosen = sys.argv[1:] or ["calls", "processes", "startup", "threads"]
if unknown := [part for part in chosen if part.partition(":")[0] not in PARTS]:
    sys.exit(f"unknown part {unknown[0]}; there are: {' '.join(PARTS)}")
print(timing.machine())
home = Path.cwd()
for part in chosen:
    part, _, only = part.partition(":")  # calls:em runs one workload
    module = import_module(f"tests.benchmarks.{part}")
    print(f"\n### {PARTS[part]}\n\n{module.HEADS}", flush=True)
    with tempfile.TemporaryDirectory(prefix="spkv-bench-") as folder:
        os.chdir(folder)
        for workload in module.WORKLOADS:
            if not only or workload.__name__ in only.split(","):
                try:
                    workload()
                except (ImportError, timing.MissingPeer) as error:
                    timing.row(workload.__name__, f"missing: {error}")
        os.chdir(home)
if timing.disagreements:
    sys.exit(f"results disagree: {', '.join(timing.disagreements)}")
