"""The audio that a system knows, and what it makes of a trial inside or outside it."""

from dataclasses import dataclass

import numpy as np

from spkv.features import traits
from spkv.protocols import Array, Rows
from spkv.scoring.calibration import Calibration
from spkv.scoring.familiarity import Region

CAUSES = (*traits.GROUPS, "codec, distortion or kind of voice")


@dataclass(frozen=True, eq=False)
class Familiar:
    """For each kind of audio, a region of traits and one of probe scores. The first kind is the audio as recorded."""

    kinds: tuple[tuple[Region, Region], ...]

    def conditions(self, facts: Rows) -> Rows:
        """A side of a trial for each recording, judged by the kind of audio that it is nearest to."""
        seconds, sizes = facts["seconds"].clip(0.1), list(traits.GROUPS.values())
        by_traits, by_probes = (
            np.array([kind[number].position(facts[view], seconds) for kind in self.kinds])  # (kinds, n, D)
            for number, view in enumerate(("traits", "probes"))
        )
        nearest = np.argmin([kind[0].surprise(own, seconds) for kind, own in zip(self.kinds, by_traits)], axis=0)
        position, probed = (own[nearest, np.arange(len(seconds))] for own in (by_traits, by_probes))
        distances = np.column_stack([np.vecdot(position, position), np.vecdot(probed, probed)])
        strangeness = distances / np.array([[region.limit for region in kind] for kind in self.kinds])[nearest]
        groups = np.add.reduceat(position**2, np.cumsum([0, *sizes[:-1]]), axis=1) / sizes
        return {
            "seconds": facts["seconds"],
            "files": np.ones(len(seconds)),
            "noise": traits.noise(facts["traits"]),
            "bandwidth": traits.bandwidth(facts["traits"]),
            "cohort": facts["cohort"],
            "channel": self.kinds[0][1].whitened(facts["probes"], seconds),
            "position": position.astype(np.float32),
            "distance": distances[:, 0],  # 1 is usual
            "strangeness": strangeness.max(axis=1),  # 1 is the limit
            "cause": np.where(strangeness.argmax(axis=1), len(sizes), groups.argmax(axis=1)),
        }


@dataclass(frozen=True, eq=False)
class References:
    """Models that every recording is scored against: each panel's probes, then a cohort of real speakers."""

    models: tuple[Rows, ...]  # for each branch
    panels: int
    probes: int

    def summary(self, scores: Array, strangers: Array | slice) -> Rows:
        """Of scores (recordings, models). Extremes are left out, since a panel or the cohort may hold the speaker."""
        probed, cohort = np.split(scores, [self.panels * self.probes], axis=1)
        probed = probed.reshape(len(scores), self.panels, self.probes)
        return {
            "probes": np.quantile(probed[:, :, 1:] - probed[:, :, :1], (0.25, 0.5, 0.75), axis=1).mean(axis=0),
            "cohort": np.quantile(cohort[:, strangers], (0.5, 0.6, 0.7, 0.8), axis=1).mean(axis=0),
        }


@dataclass(frozen=True, eq=False)
class Domain:
    references: References
    familiar: Familiar
    calibration: Calibration
    longest: float  # seconds of speech in one recording; any more is not used
    only: str = ""  # what it is limited to, in words


def pooled(conditions: Rows, members: list[Array]) -> Rows:
    """The side that each group of recordings makes together."""
    order, sizes = np.concatenate(members), np.array(list(map(len, members)))
    starts, group = np.cumsum(sizes) - sizes, np.arange(len(sizes)).repeat(sizes)
    sides = {}
    for name, values in conditions.items():
        if name == "cause":  # that of the strangest
            sides[name] = values[order][np.lexsort((-conditions["strangeness"][order], group))[starts]]
        else:
            sums = np.add.reduceat(values[order], starts)
            sides[name] = sums if name in ("seconds", "files") else (sums.T / sizes).T
    return sides
