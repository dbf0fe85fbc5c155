"""A system file at work on audio."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spkv.deploy.domain import pooled
from spkv.deploy.judging import Judgement, judge
from spkv.deploy.system import Heard, System
from spkv.errors import DataError
from spkv.io.archive import Archive
from spkv.io.audio import decode
from spkv.io.sources import Recording, Source
from spkv.parallel import thread_map
from spkv.protocols import Rows, count_rows, select
from spkv.scoring.metrics import Costs

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Verdict:
    llr: float  # natural logarithm; positive favours the same speaker
    accept: bool
    threshold: float
    costs: Costs
    enrolment_seconds: float
    test_seconds: float
    decision: str  # accept, reject or unsure
    reason: str | None  # why it is unsure
    caveat: str | None  # about the system, whatever the audio


@dataclass(frozen=True)
class Enrolled:
    """Speakers' models in each branch, and the conditions of their recordings."""

    models: tuple[Rows, ...]
    conditions: Rows


def hear_source(
    system: System, group: list[Recording], channel: int | None, allow_pipes: bool = False
) -> list[Heard | DataError]:
    """Each recording of one source, or why it is unusable. `channel` counts from 0."""
    try:
        audio = decode(group[0].source, system.rate, system.high_hz, allow_pipes)
    except DataError as error:
        return [error] * len(group)
    results: list[Heard | DataError] = []
    for recording in group:
        try:
            results.append(system.hear(audio.cut(recording, channel)))
        except DataError as error:
            results.append(error)
    return results


def too_little(seconds: float, needed: float) -> DataError:
    return DataError(f"too little speech: {math.floor(10 * seconds) / 10:.1f} s, and {needed:g} s is needed")


class Verifier:
    """A calibrated system. `costs` replaces those it was made with; `channel` counts from 1."""

    def __init__(
        self, path: PathLike, costs: Costs | None = None, min_speech: float = 0.0, channel: int | None = None
    ) -> None:
        file = Archive(Path(path), "system")
        if not (file.model.calibration and (file.model.domain or file.model.calibration.calibrated)):
            raise DataError(f"{path}: not calibrated; `spkv calibrate` fits it to your recordings")
        self.system: System = file.model
        self.header, self.costs = file.header, costs or file.model.calibration.costs
        self.min_speech, self.channel = min_speech, channel - 1 if channel else None

    @property
    def caveat(self) -> str | None:
        if not (domain := self.system.domain):
            return "This system cannot tell when audio is unfamiliar; `spkv calibrate` teaches it."
        return f"This system knows only {domain.only}." if domain.only else None

    def listen(self, *sides: Sequence[PathLike], least: float = 0.0) -> list[list[Heard]]:
        """Each side's files, which together must hold `least` and `min_speech` seconds of speech."""
        paths, needed = list(dict.fromkeys(path for side in sides for path in side)), max(least, self.min_speech)
        groups = ([Recording("", Source(os.fspath(path)))] for path in paths)
        results = dict(zip(paths, thread_map(lambda group: hear_source(self.system, group, self.channel)[0], groups)))
        heard = {path: own for path, own in results.items() if isinstance(own, Heard)}
        if faults := [f"{path}: {own}" for path, own in results.items() if path not in heard]:
            raise DataError("\n".join(faults))
        for side in sides:
            if not side:
                raise DataError("a speaker needs at least one recording")
            if (seconds := sum(heard[path].seconds for path in set(side))) < needed:
                raise DataError(f"{' and '.join(map(str, side))}: {too_little(seconds, needed)}")
        return [[heard[path] for path in dict.fromkeys(side)] for side in sides]

    def enroll(self, recordings: Sequence[Heard]) -> Enrolled:
        """One speaker."""
        items, members = self.system.represent(recordings), [np.arange(len(recordings))]
        return Enrolled(self.system.enroll(items, members), pooled(self.system.conditions(recordings, items), members))

    def compare(self, speakers: Enrolled, test: Heard) -> Judgement:
        """One trial for each speaker."""
        items = self.system.represent([test])
        scores = self.system.fuse(self.system.scores(speakers.models, items))[0]
        tested = select(self.system.conditions([test], items), np.zeros(count_rows(speakers.conditions), int))
        return judge(self.system.domain, scores, speakers.conditions, tested)

    def verify(self, enrolment: PathLike | Sequence[PathLike], test: PathLike) -> Verdict:
        """Is the speaker of the `enrolment` files the one in `test`?"""
        known, (heard,) = self.listen([enrolment] if isinstance(enrolment, str | os.PathLike) else enrolment, [test])
        judgement, threshold = self.compare(self.enroll(known), heard), self.costs.bayes_threshold
        decision = str(judgement.decisions(threshold)[0])
        return Verdict(
            llr=float(judgement.llrs[0]),
            accept=decision == "accept",
            threshold=threshold,
            costs=self.costs,
            enrolment_seconds=sum(own.seconds for own in known),
            test_seconds=heard.seconds,
            decision=decision,
            reason=judgement.reason(0) if decision == "unsure" else None,
            caveat=self.caveat,
        )
