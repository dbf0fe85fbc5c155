"""A system file on a whole trial list. Each branch's items pass through a temporary archive, so memory stays flat."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from spkv.deploy.verifier import Verifier
from spkv.errors import DataError
from spkv.flow.batches import Report
from spkv.flow.enrolment import Enrolment
from spkv.flow.extraction import fault, unusable_error
from spkv.flow.scoring import models_of, score_trials
from spkv.io.archive import Archive
from spkv.io.header import ITEMS, Header
from spkv.io.ids import positions_of
from spkv.io.sources import Recording, by_source
from spkv.io.trials import Trials
from spkv.io.writer import write_items
from spkv.parallel import thread_map
from spkv.protocols import Array


def _represent(
    verifier: Verifier, recordings: list[Recording], paths: list[Path], allow_pipes: bool, report: Report
) -> list[str]:
    """Write each branch's archive; return the unusable recordings."""
    groups, unusable = by_source(recordings), []
    with ExitStack() as stack:
        kinds = [branch.takes for branch in verifier.branches]
        writers = [stack.enter_context(write_items(path, Header(kind, "", ""))) for path, kind in zip(paths, kinds)]
        for group, results in zip(groups, thread_map(lambda group: verifier.hear(group, allow_pipes), groups)):
            for recording, speech in zip(group, results):
                if isinstance(speech, DataError):
                    unusable.append(fault(recording, speech))
                    continue
                for writer, kind, item in zip(writers, kinds, speech.items):
                    writer.append([recording.id], {ITEMS[kind]: [item] if kind == "features" else item[None]})
            report(len(group))
    return unusable


def apply_system(
    verifier: Verifier,
    recordings: list[Recording],
    enrolment: dict[str, list[str]],
    trials: Trials,
    skip_bad: bool,
    allow_pipes: bool,
    report: Report,
) -> tuple[Trials, Array, list[str]]:
    """The scored trials, a mask of them in `trials`, and the unusable recordings."""
    with TemporaryDirectory(prefix="spkv-") as folder:
        paths = [Path(folder, f"{number}.h5") for number in range(len(verifier.branches))]
        if (unusable := _represent(verifier, recordings, paths, allow_pipes, report)) and not skip_bad:
            raise unusable_error(unusable, len(recordings), skip_bad)
        archives = list(map(Archive, paths))
        place = {name: position for position, name in enumerate(archives[0].ids)}
        members = {model: own for model, names in enrolment.items() if (own := [place[n] for n in names if n in place])}
        model = positions_of(trials.models, list(members))[trials.model]
        test = positions_of(trials.tests, archives[0].ids)[trials.test]
        scored = (model >= 0) & (test >= 0)
        table = np.zeros((scored.sum(), len(archives)))
        for column, branch, archive in zip(table.T, verifier.branches, archives if scored.any() else []):
            models = models_of(branch, Enrolment(archive, list(members), list(map(np.array, members.values()))))
            column[:] = score_trials(models, archive, model[scored], test[scored])
    return replace(trials.subset(scored), values=verifier.calibration.apply(table)), scored, unusable
