"""A system file on a whole trial list."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from spkv.deploy.domain import pooled
from spkv.deploy.judging import doubt_about, judge
from spkv.deploy.store import Batch, stored
from spkv.deploy.system import Heard
from spkv.deploy.verifier import Verifier, hear_source, too_little
from spkv.errors import DataError
from spkv.flow.batches import Report, batches
from spkv.flow.extraction import fault, unusable_error
from spkv.io.ids import positions_of
from spkv.io.sources import Recording, by_source, file_size
from spkv.io.trials import Trials
from spkv.parallel import slices, thread_map
from spkv.protocols import Array, select


@dataclass(frozen=True)
class Applied:
    scored: Array  # a mask of the trials asked for
    llrs: Trials
    decisions: Array
    unusable: list[str]
    doubts: Counter[str]  # how many recordings have each


def _batches(
    verifier: Verifier, recordings: list[Recording], allow_pipes: bool, unusable: list[str], report: Report
) -> Iterator[Batch]:
    system, groups = verifier.system, by_source(recordings)

    def work(run: Array) -> tuple[Batch, list[str]]:
        sources = [groups[i] for i in run]
        results = [
            pair for own in sources for pair in zip(own, hear_source(system, own, verifier.channel, allow_pipes))
        ]
        faults = [fault(recording, own) for recording, own in results if isinstance(own, DataError)]
        if not (heard := {recording.id: own for recording, own in results if isinstance(own, Heard)}):
            return ([], [], {}), faults
        items = system.represent(list(heard.values()))
        return (list(heard), items, system.conditions(list(heard.values()), items)), faults

    sizes = np.array([file_size(group[0].source) for group in groups])
    for batch, faults in thread_map(work, batches(np.arange(len(groups)), sizes, 32)):
        unusable += faults
        report(len(batch[0]) + len(faults))
        yield batch


def apply_system(
    verifier: Verifier,
    recordings: list[Recording],
    enrolment: dict[str, list[str]],
    trials: Trials,
    skip_bad: bool,
    allow_pipes: bool,
    report: Report,
) -> Applied:
    unusable: list[str] = []
    with stored(verifier.system, _batches(verifier, recordings, allow_pipes, unusable, report)) as store:
        place, needed = {name: position for position, name in enumerate(store.ids)}, verifier.min_speech
        members = {model: own for model, names in enrolment.items() if (own := [place[n] for n in names if n in place])}
        tests = {name: [place[name]] for name in trials.compact().tests if name in place}
        lacking: dict[str, str] = {}
        for side in members, tests:
            for name, own in list(side.items()):
                if (seconds := store.rows["seconds"][own].sum()) < needed:
                    lacking[name] = f"{name}: {too_little(seconds, needed)}"
                    del side[name]
        if (unusable := unusable + list(lacking.values())) and not skip_bad:
            raise unusable_error(unusable, len(recordings), skip_bad)
        model = positions_of(trials.models, list(members))[trials.model]
        test = np.array([tests.get(name, [-1])[0] for name in trials.tests], int)[trials.test]
        scored = (model >= 0) & (test >= 0)
        model, test, groups = model[scored], test[scored], list(map(np.array, members.values()))
        llrs, decisions = np.zeros(len(model)), np.zeros(len(model), "S6")
        if scored.any():
            scores, enrolled = store.scores(groups, model, test), pooled(store.rows, groups)
            for part in slices(len(scores), 2**16):
                sides = select(enrolled, model[part]), select(store.rows, test[part])
                judgement = judge(verifier.system.domain, scores[part], *sides)
                llrs[part], decisions[part] = judgement.llrs, judgement.decisions(verifier.costs.bayes_threshold)
    doubts = Counter(doubt_about(store.rows, row).partition(":")[0] for row in range(len(place)))
    del doubts[""]
    return Applied(scored, replace(trials.subset(scored), values=llrs), decisions, unusable, doubts)
