"""What the stages ask of a method. A new method implements one of these and gets a registry line."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol, Self

from numpy.typing import NDArray

Array = NDArray[Any]
Items = Sequence[Array] | Array  # one array per recording: its frames, its vector or its adapted means
Rows = dict[str, Any]  # per-model data by name: an (n, ...) array, or a list of n arrays of any lengths
Totals = dict[str, Array]  # training statistics; those of two sets of data add


class Speakers(NamedTuple):
    """Numbers from 0 for each training item. Sessions are not shared between speakers."""

    speaker: Array
    session: Array
    sex: Array


class Trainable(Protocol):
    """A background model, learned by calling `update` on the sum of what `accumulate` gives, until it is done."""

    @property
    def learns_from(self) -> str:
        """ "frames" (a sample of them), "recordings", or "" once there is nothing left to learn."""

    def accumulate(self, pieces: Iterable[Items]) -> Totals:
        """A piece is a few recordings, or one array of sampled frames."""

    def update(self, totals: Totals) -> Self: ...


class Mapping(Protocol):
    """An expansion (frames to vectors) or a transform (vectors to vectors)."""

    def apply(self, items: Items) -> Array:
        """One float32 row per item."""


class Scorer(Protocol):
    """The part that all the speaker models of one file share."""

    @property
    def takes(self) -> str:
        """The kind of archive that it scores."""

    @property
    def batch(self) -> int:
        """How many recordings or models make an efficient call."""

    def score(self, models: Rows, tests: Items, wanted: Array) -> Array:
        """Scores (tests, models). Entries where the mask `wanted` is false may hold anything."""


class Enroller(Protocol):
    """Makes speaker models from recordings of the kind that its scorer takes."""

    @property
    def scorer(self) -> Scorer: ...

    def enroll(self, speakers: Sequence[Items]) -> Rows: ...


def count_rows(rows: Rows) -> int:
    return len(next(iter(rows.values())))


def select(rows: Rows, indices: Array) -> Rows:
    return {
        name: [value[i] for i in indices] if isinstance(value, list) else value[indices] for name, value in rows.items()
    }


def add_totals(parts: Iterable[Totals]) -> Totals:
    """The sum in float64, taken in order. The first part is reused for it."""
    totals: Totals = {}
    for part in parts:
        for name, value in part.items():
            if name in totals:
                totals[name] += value
            else:
                totals[name] = value.astype("float64", copy=False)
    return totals
