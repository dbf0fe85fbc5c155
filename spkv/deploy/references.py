"""The models that a calibrated system scores every recording against: probes, and a cohort of real speakers."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from spkv.deploy.domain import References
from spkv.deploy.system import Heard, System
from spkv.errors import DataError
from spkv.features.probes import PROBES
from spkv.features.speech import find_speech
from spkv.flow.enrolment import join_rows
from spkv.parallel import thread_map
from spkv.protocols import Array, Items, Rows
from spkv.scoring.fusion import Fusion
from spkv.scoring.metrics import Costs

PROBE_SECONDS = 6  # of each cohort recording
PANELS = 5  # of different speakers


@dataclass(frozen=True)
class Member:
    """A recording of the cohort, and a little of it under each probe."""

    speaker: str
    heard: Heard
    probed: list[Heard]


def make_member(system: System, speaker: str, samples: Array, rng: Generator) -> Member:
    heard = system.hear(samples)
    piece = find_speech(samples, system.rate).alone(samples)[: PROBE_SECONDS * system.rate]
    probed = [system.hear(piece)] * len(PROBES)
    for number, distort in enumerate(PROBES.values()):
        with suppress(DataError):  # where a probe drowns the speech, the plain piece stands in
            probed[number] = system.hear(distort(piece, system.rate, rng))
    return Member(speaker, heard, probed)


def _one_model_each(system: System, heard: list[Heard]) -> tuple[tuple[Rows, ...], list[Items]]:
    items = system.represent(heard)
    return system.enroll(items, np.arange(len(heard))[:, None]), items


def make_references(system: System, cohort: list[Member]) -> References:
    """A probe is one model of the pieces of a whole panel, in which their voices average out."""
    speakers = list(dict.fromkeys(member.speaker for member in cohort))
    panels = [[own for own in cohort if own.speaker in speakers[i::PANELS]] for i in range(min(PANELS, len(speakers)))]

    def probes(panel: list[Member]) -> list[Heard]:
        return [
            replace(pieces[0], frames=list(map(np.concatenate, zip(*(piece.frames for piece in pieces)))))
            for pieces in zip(*(member.probed for member in panel))
        ]

    groups = [*map(probes, panels), [member.heard for member in cohort]]
    parts = thread_map(lambda heard: _one_model_each(system, heard)[0], groups)
    return References(tuple(join_rows(list(own)) for own in zip(*parts)), len(panels), len(PROBES))


def with_weights(system: System, cohort: list[Member], costs: Costs) -> System:
    """A system that has no weights for its branches gets equal ones, on standardised scores."""
    if not (fusion := system.calibration):
        scores = system.scores(*_one_model_each(system, [member.heard for member in cohort]))
        speakers = np.array([member.speaker for member in cohort])
        fusion = Fusion(1 / (scores[speakers[:, None] != speakers].std(axis=0) + 1e-12), 0.0, 0.0, costs, False)
    return replace(system, calibration=replace(fusion, costs=costs, threshold=costs.bayes_threshold))
