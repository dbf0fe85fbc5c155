"""Versions of one speaker's recordings, cut, joined and degraded, and the trials among many speakers' versions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from spkv.features.augment import add_noise, generator, handset
from spkv.protocols import Array, Rows

SHORTEST_PIECE = 1.5  # seconds
LONGEST_JOIN = 180  # seconds
SENTENCE = 15  # seconds; shorter recordings are all joined to others, and a fifth of the longer ones
MOST_FILES = 10  # in an enrolment
MOST_MODELS = 2000
STRANGERS = 12_000  # trials of each sort, at most
TRUE_PAIRS = 0.1  # for each of those, at most
LENGTHS = (3, 6, 12, 24, 48)  # seconds of speech on a trial's shorter side that divide the sorts
WHOLE, PIECE, JOINED = range(3)
AS_RECORDED, NOISY, NARROW = range(3)


class Version(NamedTuple):
    samples: Array
    sessions: int  # a bit for each of the speaker's sessions that it holds
    source: int  # the recording that it comes from, or starts with
    cut: int = WHOLE
    channel: int = 0  # from 1 if it is degraded; strangers share these


def kind_of(channel: Array) -> Array:
    return np.where(channel == 0, AS_RECORDED, np.where(channel % 3 == 2, NARROW, NOISY))


def _degraded(samples: Array, rate: int, channel: int, seed: int, source: Generator) -> Array:
    """Every channel is noisy or narrow, and half of the narrow ones are both."""
    rng = generator(seed, f"channel {channel}")
    if kind_of(np.array(channel)) == NARROW:
        samples = handset(samples, rate, rng)
    return samples if channel % 6 == 2 else add_noise(samples, rng, source)


def versions(
    recordings: list[Array], sessions: list[int], rate: int, channels: int, seed: int, rng: Generator
) -> Iterator[Version]:
    """`sessions` numbers each recording's session from 0."""
    own_channels = 1 + rng.permutation(channels)[: max(2, len(recordings) // 2)]
    for number, samples in enumerate(recordings):
        bit = 1 << sessions[number]
        made = [Version(samples, bit, number)]
        shortest, longest = SHORTEST_PIECE * rate, len(samples) / 2
        if shortest <= longest and (len(recordings) < 4 or number % 2):
            size = int(shortest * (longest / shortest) ** rng.random())
            count = min(len(samples) // size, int(rng.integers(2, 6)))
            pieces = samples[rng.integers(len(samples) - count * size + 1) :][: count * size].reshape(count, size)
            made += [Version(piece, bit, number, PIECE) for piece in pieces]
        others = [*range(number, len(recordings)), *range(number)]
        if sessions.count(sessions[number]) > 1 and number % 4:  # mostly within a session, which leaves more true pairs
            others = [other for other in others if sessions[other] == sessions[number]]
        lengths = np.cumsum([len(recordings[other]) for other in others[: rng.integers(2, 9)]])
        others = others[: np.searchsorted(lengths, LONGEST_JOIN * rate, side="right")]
        if len(others) > 1 and (len(samples) < SENTENCE * rate or number % 5 == 0):
            bits = sum({1 << sessions[other] for other in others})
            made.append(Version(np.concatenate([recordings[other] for other in others]), bits, number, JOINED))
        yield from made
        chosen = made[rng.integers(len(made)) if rng.random() < 0.5 else 0]
        channel = int(own_channels[number % len(own_channels)])
        yield chosen._replace(samples=_degraded(chosen.samples, rate, channel, seed, rng), channel=channel)


@dataclass(frozen=True)
class Plan:
    members: list[Array]  # each model's versions
    model: Array  # (trials,) positions in `members`
    test: Array  # (trials,) versions
    is_target: Array
    plain: Array  # whether both sides are one whole recording

    @property
    def first(self) -> Array:
        """Each trial's first enrolled version."""
        return np.array([own[0] for own in self.members])[self.model]


def _groups(rows: Rows, rng: Generator) -> Iterator[Array]:
    """Enrolments of several files: runs of a speaker's recordings, the pieces of one, and those on one channel."""
    for speaker in np.unique(rows["speaker"]):
        own = np.flatnonzero(rows["speaker"] == speaker)
        cut, source, channel = (rows[name][own] for name in ("cut", "source", "channel"))
        whole = own[(cut == WHOLE) & (channel == 0)]
        for start in range(0, len(whole), 2):
            yield whole[start:][: int(2 * (MOST_FILES / 2 + 0.5) ** rng.random())]
        yield from (own[(cut == PIECE) & (channel == 0) & (source == number)] for number in np.unique(source))
        yield from (own[channel == number] for number in np.unique(channel) if number)


def plan_trials(rows: Rows, rng: Generator) -> Plan:
    """Trials of every sort in like numbers. True pairs cross sessions; strangers share a sex."""
    members = [*np.arange(len(rows["speaker"]))[:, None], *(own for own in _groups(rows, rng) if len(own) > 1)]
    members = [members[i] for i in np.sort(rng.permutation(len(members))[:MOST_MODELS])]
    first = np.array([own[0] for own in members])[:, None]  # masks are (models, versions)
    sessions = np.array([np.bitwise_or.reduce(rows["sessions"][own]) for own in members])[:, None]
    same, same_sex, alike = (rows[name][first] == rows[name] for name in ("speaker", "sex", "channel"))
    targets, strangers = same & (sessions & rows["sessions"] == 0), ~same & same_sex
    strangers = strangers if strangers.any() else ~same
    clean = rows["channel"] == 0
    untouched = clean & (rows["cut"] == WHOLE)
    plain = np.outer([len(own) == 1 and untouched[own[0]] for own in members], untouched)
    enrolled = np.array([rows["seconds"][own].sum() for own in members])[:, None]
    length = np.minimum(*(np.digitize(seconds, LENGTHS).astype(np.int8) for seconds in (enrolled, rows["seconds"])))
    sorts = [plain, alike & ~clean, ~alike, *(alike & clean & ~plain & (length == n) for n in range(len(LENGTHS) + 1))]
    chosen = []
    for sort in sorts:
        pools = [np.flatnonzero(sort & own) for own in (targets, strangers)]
        count = min(STRANGERS * (2 if sort is plain else 1), len(pools[1]))
        sizes = min(len(pools[0]), max(int(count * TRUE_PAIRS), 100)), count
        chosen += [rng.choice(pool, size, replace=False) for pool, size in zip(pools, sizes)]
    places = np.concatenate(chosen)
    return Plan(members, *np.divmod(places, same.shape[1]), targets.take(places), plain.take(places))
