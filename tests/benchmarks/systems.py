"""Every system and every stage through the recipe and the command line, on all CPUs.

The inputs are a tiny one, the prepared sets in $DATA if given, and a larger one at sizes that nothing was tuned to.
"""

import os
import shlex
import sys
from collections import defaultdict
from pathlib import Path

from spkv.io import stamps
from spkv.io.sources import read_data
from tests.benchmarks.timing import heads, row, shell, stage, timed
from tests.helpers import ROOT, write

SYSTEMS = """ubm-gmm ubm-gmm-tnorm glds glds-ztnorm fsns fsms supervector supervector-nap fisher product top vector-svm
pairs fusion ivector best""".split()  # noqa: SIM905
LARGER = "components=192 best_components=192 dictionary_size=1500 ivector_rank=100 max_impostors=400 best_nap_rank=20"
DATA = os.environ.get("DATA") and Path(os.environ["DATA"]).resolve()
HEADS = heads("System or stage", "Tiny", *[DATA.name, "its eval EER / minDCF"] if DATA else [], "Larger")


def cell(seconds, notes):
    return f"{seconds:.1f} s, {max(note['megabytes'] for note in notes):,.0f} MB"


def measure(data, config):
    """Cells and eval figures by row. A system's time leaves out the work that earlier ones have done."""
    cells, figures, by_stage = {}, {}, defaultdict(list)
    recipe = shlex.join([f"{ROOT}/recipes/nist05/run.sh", "--data", str(data), "--exp", "exp", "--config", str(config)])
    for system in SYSTEMS:
        command = f"{recipe} --systems {system} --deploy {'best' if system == 'best' else 'none'}"
        before = list(stamps.recorded(Path("exp")))
        seconds = timed(lambda command=command: shell(command, OMP_NUM_THREADS=""), 1)[0]
        notes = [note for note in stamps.recorded(Path("exp")) if note not in before]
        cells[f"`{system}`"] = cell(seconds, notes)
        eer, dcf = map(float, Path("exp/results.tsv").read_text().split()[-3:-1])
        figures[f"`{system}`"] = f"{100 * eer:.2f} / {1000 * dcf:.1f}"
        print(data, system, cells[f"`{system}`"], figures[f"`{system}`"], file=sys.stderr)  # the table comes last
        for note in notes:
            by_stage[note["stage"]].append(note)
    for name, notes in by_stage.items():
        cells[f"{name}, in all"] = cell(sum(note["seconds"] for note in notes), notes)
    tested = Path("exp/data/eval")
    one, other = (shlex.quote(own.source.path) for own in read_data(tested)[:2])
    for command in (
        f"prepare data {shlex.quote(str(data))} exp/prepared",
        "validate exp/data",
        f"degrade {tested} exp/degraded",
        "calibrate exp/system.h5 exp/data/dev exp/again.h5",
        f"apply --enroll {tested}/enroll --trials {tested}/trials exp/system.h5 {tested} out",
        f"verify exp/system.h5 {one} {other}",
        f"enroll --name one exp/system.h5 {one} exp/speakers.h5",
        f"identify exp/system.h5 exp/speakers.h5 {other}",
        f"eval --data {tested} out {tested}/trials",
        f"plot det --key {tested}/trials out det.png",
        f"report exp {' '.join(SYSTEMS)}",
        "info exp/feats/lfcc/world",
    ):
        seconds, peak = stage(command)
        cells[command.split()[0]] = f"{seconds:.1f} s" + f", {peak} MB" * bool(peak)
    shell("rm -r exp")
    return cells, figures


def systems():
    shell("spkv prepare synthetic --speakers 40 --sessions 3 --seconds 5 tiny")
    columns = [measure("tiny", ROOT / "tests/small.conf")[0]]
    if DATA:
        columns += measure(DATA, write("default.conf", ""))
    shell("spkv prepare synthetic --speakers 1000 --sessions 6 --seconds 12 larger", OMP_NUM_THREADS="")
    columns.append(measure("larger", write("larger.conf", LARGER.replace(" ", "\n")))[0])
    for name in columns[0]:
        row(name, *(column.get(name, "") for column in columns))


WORKLOADS = [systems]
