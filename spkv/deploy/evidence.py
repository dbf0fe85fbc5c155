"""Running a system on many versions of a set of recordings, to see how strangers and true pairs score."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from spkv.corpora.split import by_speaker, thinned
from spkv.deploy.domain import References
from spkv.deploy.references import Member, make_member
from spkv.deploy.store import Batch, stored
from spkv.deploy.system import Heard, System
from spkv.deploy.versions import WHOLE, Plan, Version, plan_trials, versions
from spkv.errors import DataError
from spkv.features.augment import generator
from spkv.features.presets import ENOUGH_SPEECH
from spkv.flow.batches import Report, expect_frames
from spkv.flow.extraction import fault, unusable_error
from spkv.io.audio import decode
from spkv.io.datadir import DataSet
from spkv.io.sources import Recording, by_source
from spkv.parallel import thread_map
from spkv.protocols import Array, Rows

LONGEST = 600  # seconds taken from each recording
COHORT = 60  # recordings
PER_CHANNEL = 20  # recordings


@dataclass(frozen=True)
class Evidence:
    rows: Rows  # for each version: the system's facts, the fields of `Version`, and numbers for its speaker and sex
    plan: Plan
    scores: Array


@dataclass(frozen=True)
class Audition:
    data: DataSet
    channel: int | None  # from 0
    allow_pipes: bool
    skip_bad: bool
    seed: int
    unusable: list[str] = field(default_factory=list)  # filled by `gather`

    def _read(self, system: System, recordings: list[Recording]) -> tuple[dict[Recording, Array], list[str]]:
        """The samples of those that can be read, and a line about each of the others."""
        samples, faults = {}, []
        for group in by_source(recordings):
            audio = None
            for recording in group:
                try:
                    audio = audio or decode(recording.source, system.rate, system.high_hz, self.allow_pipes)
                    samples[recording] = audio.cut(recording, self.channel)[: LONGEST * system.rate].copy()
                except DataError as error:
                    faults.append(fault(recording, error))
        return samples, faults

    def cohort(self, system: System) -> list[Member]:
        def work(recording: Recording) -> tuple[Member | None, list[str]]:
            (samples, faults), speaker = self._read(system, [recording]), self.data.labels.speakers[recording.id]
            if faults:
                return None, faults
            try:
                return make_member(system, speaker, samples[recording], generator(self.seed, recording.id)), []
            except DataError as error:
                return None, [fault(recording, error)]

        results = list(thread_map(work, thinned(self.data, COHORT).recordings))
        members = [member for member, _ in results if member]
        if len({member.speaker for member in members}) < 2:  # otherwise `gather` reports the faults, with the rest
            faults = [line for _, lines in results for line in lines]
            raise DataError("\n  ".join(["fewer than two speakers have usable recordings:", *faults]))
        return members

    def _hear(self, system: System, number: int, recordings: list[Recording]) -> tuple[list[Heard], Rows, list[str]]:
        """The versions of one speaker's recordings, what each is, and the unusable recordings."""
        labels, speaker = self.data.labels, self.data.labels.speakers[recordings[0].id]
        samples, faults = self._read(system, recordings)
        usable = sorted(samples, key=lambda recording: labels.session(recording.id))
        sessions = np.unique([labels.session(recording.id) for recording in usable], return_inverse=True)[1].tolist()
        channels, rng = max(6, len(self.data.recordings) // PER_CHANNEL), generator(self.seed, speaker)
        heard, marks = [], []
        for version in versions([samples[own] for own in usable], sessions, system.rate, channels, self.seed, rng):
            try:
                if (own := system.hear(version.samples)).seconds >= ENOUGH_SPEECH:
                    heard.append(own)
                    marks.append((*version[1:], number, labels.sexes.get(speaker) == "f"))
            except DataError as error:
                if version.cut == WHOLE and not version.channel:
                    faults.append(fault(usable[version.source], error))
        return heard, dict(zip((*Version._fields[1:], "speaker", "sex"), np.array(marks).T)), faults

    def gather(self, system: System, references: References, cohort: list[Member], report: Report) -> Evidence:
        frames = 3 * len(self.data.recordings) * float(np.mean([len(member.heard.frames[0]) for member in cohort]))
        expect_frames((*system.branches[0].mappings, system.branches[0].enroller)[0], frames * len(system.branches))
        speakers = list(by_speaker(self.data).items())

        def work(number: int) -> tuple[Batch, list[str]]:
            speaker, recordings = speakers[number]
            heard, marks, faults = self._hear(system, number, recordings)
            if not heard:
                return ([], [], {}), faults
            items, strangers = system.represent(heard), np.array([member.speaker != speaker for member in cohort])
            return ([speaker] * len(heard), items, system.facts(heard, items, references, strangers) | marks), faults

        def batches() -> Iterator[Batch]:
            for (_, recordings), (batch, faults) in zip(speakers, thread_map(work, range(len(speakers)))):
                self.unusable.extend(faults)
                report(len(recordings))
                yield batch

        with stored(system, batches()) as store:
            if self.unusable and not self.skip_bad:
                raise unusable_error(self.unusable, len(self.data.recordings), self.skip_bad)
            if len(set(store.ids)) < 2:
                raise DataError(f"fewer than two speakers have a recording with {ENOUGH_SPEECH:g} s of speech")
            plan = plan_trials(store.rows, generator(self.seed, "trials"))
            return Evidence(store.rows, plan, store.scores(plan.members, plan.model, plan.test))
