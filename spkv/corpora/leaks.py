"""Audio that would be on both sides of a test."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spkv.errors import examples
from spkv.io.datadir import DataSet
from spkv.io.duplicates import Span, overlap, repeats, spans
from spkv.io.sources import Recording
from spkv.protocols import Array


def distinct(data: DataSet, beside: Sequence[Recording] = ()) -> tuple[DataSet, list[str]]:
    """Without the recordings that repeat an earlier one's audio, or that of any `beside`; and a note of them."""
    recordings = [*beside, *data.recordings]
    names = [recording.id for recording in recordings]
    if not (repeated := {later: own for later, own in sorted(repeats(spans(recordings))) if later >= len(beside)}):
        return data, []
    kept = [recording for position, recording in enumerate(data.recordings, len(beside)) if position not in repeated]
    shown = examples([f"{names[later]} (as {names[earlier]})" for later, earlier in repeated.items()])
    return replace(data, recordings=kept), [f"{len(repeated):,} duplicate recordings are left out: {shown}"]


def leaking_trials(data: DataSet, audio: dict[str, Span]) -> Array:
    """The places of the trials whose test is enrolled in their model. Two people who talk at once may overlap."""
    key = data.key
    assert key is not None
    tests_of = defaultdict(list)
    for number, name in enumerate(key.tests):
        if name in audio:
            tests_of[audio[name].sound or name].append(number)
    same, overlapping = list[int](), list[int]()
    for model, name in enumerate(key.models):
        for own in filter(audio.__contains__, data.enrolment.get(name, ())):
            for test in tests_of.get(audio[own].sound or own, ()):
                other = audio[key.tests[test]]
                if own == key.tests[test] or overlap(audio[own], other):
                    (same if audio[own] == other else overlapping).append(model * len(key.tests) + test)
    codes = key.codes()
    return np.flatnonzero(np.isin(codes, same) | (np.isin(codes, overlapping) & key.values))
