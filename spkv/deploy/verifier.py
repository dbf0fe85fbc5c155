"""A system file at work on audio."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spkv.errors import DataError
from spkv.features.presets import MIN_SPEECH
from spkv.io.archive import Archive
from spkv.io.audio import decode
from spkv.io.sources import Recording, Source
from spkv.parallel import thread_map
from spkv.protocols import Array, Rows, count_rows
from spkv.scoring.metrics import Costs

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Speech:
    """One recording as each branch of a system sees it."""

    items: list[Array]
    seconds: float  # of speech, after silence removal


@dataclass(frozen=True)
class Verdict:
    llr: float  # natural logarithm; positive favours the same speaker
    accept: bool
    threshold: float
    costs: Costs
    enrolment_seconds: float
    test_seconds: float


class Verifier:
    """A calibrated system. `costs` replaces those it was made with; `channel` counts from 1."""

    def __init__(
        self, path: PathLike, costs: Costs | None = None, min_speech: float = MIN_SPEECH, channel: int | None = None
    ) -> None:
        file = Archive(Path(path), "system")
        if file.model.calibration is None:
            raise DataError(f"{path}: not calibrated; bundle it with --calibration")
        self.branches, self.calibration = file.model.branches, file.model.calibration
        self.header, self.costs = file.header, costs or self.calibration.costs
        self._min_speech, self._channel = min_speech, channel - 1 if channel else None

    def hear(self, group: list[Recording], allow_pipes: bool = False) -> list[Speech | DataError]:
        """Each recording of one source, or why it is unusable. Audio is decoded once per sampling rate."""
        front_ends = dict.fromkeys(branch.front_end for branch in self.branches)
        highest = max(front_end.high_hz for front_end in front_ends)
        try:
            audio = {rate: decode(group[0].source, rate, highest, allow_pipes) for rate in {f.rate for f in front_ends}}
        except DataError as error:
            return [error] * len(group)

        def speech(recording: Recording) -> Speech | DataError:
            try:
                frames = {f: f.extract(audio[f.rate].cut(recording, self._channel)) for f in front_ends}
            except DataError as error:
                return error
            seconds = min(len(own) * front_end.shift_ms / 1000 for front_end, own in frames.items())
            if seconds < self._min_speech:
                return DataError(
                    f"too little speech: {seconds:.1f} s, and {self._min_speech:g} s is needed (--min-speech)"
                )
            return Speech([branch.represent([frames[branch.front_end]])[0] for branch in self.branches], seconds)

        return list(map(speech, group))

    def listen(self, paths: Sequence[PathLike]) -> list[Speech]:
        heard = list(thread_map(lambda path: self.hear([Recording("", Source(os.fspath(path)))])[0], paths))
        if faults := [f"{path}: {result}" for path, result in zip(paths, heard) if isinstance(result, DataError)]:
            raise DataError("\n".join(faults))
        return [result for result in heard if isinstance(result, Speech)]

    def enroll(self, recordings: Sequence[Speech]) -> tuple[Rows, ...]:
        """One speaker's model in each branch."""
        if not recordings:
            raise DataError("a speaker needs at least one recording")
        return tuple(branch.enroll([[own.items[i] for own in recordings]]) for i, branch in enumerate(self.branches))

    def llrs(self, models: Sequence[Rows], test: Speech) -> Array:
        """One log-likelihood ratio for each speaker in `models`, which has an entry per branch."""
        wanted = np.ones((1, count_rows(models[0])), bool)
        scores = [branch.score(own, [item], wanted)[0] for branch, own, item in zip(self.branches, models, test.items)]
        return self.calibration.apply(np.column_stack(scores))

    def verify(self, enrolment: PathLike | Sequence[PathLike], test: PathLike) -> Verdict:
        """Is the speaker of the `enrolment` files the one in `test`?"""
        *known, heard = self.listen([*([enrolment] if isinstance(enrolment, str | os.PathLike) else enrolment), test])
        llr, threshold = float(self.llrs(self.enroll(known), heard)[0]), self.costs.bayes_threshold
        return Verdict(llr, llr >= threshold, threshold, self.costs, sum(own.seconds for own in known), heard.seconds)
