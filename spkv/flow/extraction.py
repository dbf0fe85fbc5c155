"""Audio to frames for many recordings, gathering the unusable ones."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from spkv.errors import DataError
from spkv.features.augment import augment, change_speed, generator
from spkv.features.frontend import FrontEnd
from spkv.flow.batches import Report, share
from spkv.io.atomic import write_if_changed
from spkv.io.audio import Audio, decode, require_band
from spkv.io.header import Header
from spkv.io.ownership import is_of_kind
from spkv.io.shards import Job
from spkv.io.sources import Recording, by_source, file_size
from spkv.io.writer import write_items
from spkv.parallel import thread_map, threads
from spkv.protocols import Array

TASK_BYTES = 2**19  # small files go to a thread several at a time
SHORT_BYTES = 2**20  # on recordings smaller than this, threads mostly wait for the GIL
PER_WORKER = 250  # recordings that repay starting a process
MOST_WORKERS = 16  # about as many as one writer keeps up with


@dataclass
class Extracted:
    ids: list[str] = field(default_factory=list)
    frames: list[Array] = field(default_factory=list)
    unusable: list[str] = field(default_factory=list)  # lines `id source: cause`
    drowned: int = 0  # distorted copies with no speech left


Results = list[tuple[FrontEnd, Extracted]]


@dataclass(frozen=True)
class Extractor:
    """The settings that decide the samples. Front ends that agree on them share the decoding and distortion."""

    rate: int
    channel: int | None = None  # from 0, for recordings that name none
    allow_pipes: bool = False
    copies: int = 0
    speeds: tuple[float, ...] = ()
    seed: int = 0

    def _add_source(self, results: Results, group: list[Recording]) -> None:
        lowest_band = min(front_end.high_hz for front_end, _ in results)
        try:
            audio = decode(group[0].source, self.rate, lowest_band, self.allow_pipes)
        except DataError as error:
            for _, result in results:
                result.unusable += [fault(recording, error) for recording in group]
            return
        for recording in group:
            self._add_recording(results, audio, recording)

    def _add_recording(self, results: Results, audio: Audio, recording: Recording) -> None:
        usable, speech = [], None
        for front_end, result in results:
            try:
                require_band(audio.stored_rate, front_end.high_hz)
                samples = audio.cut(recording, self.channel)
                speech = speech or front_end.speech(samples)
                result.frames.append(front_end.extract(samples, speech))
            except DataError as error:
                result.unusable.append(fault(recording, error))
            else:
                result.ids.append(recording.id)
                usable.append((front_end, result))
        for copy, distorted in self._distorted(recording.id, samples) if usable else ():
            speech = None
            for front_end, result in usable:
                speech = speech or front_end.speech(distorted)
                try:
                    result.frames.append(front_end.extract(distorted, speech))
                    result.ids.append(copy)
                except DataError:  # a copy whose speech is drowned is no fault of the recording
                    result.drowned += 1

    def _distorted(self, name: str, samples: Array) -> Iterator[tuple[str, Array]]:
        for copy in (f"{name}#copy{number}" for number in range(1, self.copies + 1)):
            yield copy, augment(samples, self.rate, generator(self.seed, copy))
        for speed in self.speeds:
            yield f"{name}#speed{speed:g}", change_speed(samples, self.rate, speed)

    def _work(self, front_ends: list[FrontEnd], task: list[list[Recording]]) -> tuple[int, list[Extracted]]:
        results = [(front_end, Extracted()) for front_end in front_ends]
        for group in task:
            self._add_source(results, group)
        return sum(map(len, task)), [result for _, result in results]

    def run(self, front_ends: list[FrontEnd], groups: list[list[Recording]]) -> Iterator[tuple[int, list[Extracted]]]:
        """A few recordings at a time: their number, and what each front end made of them."""
        sizes, count = [file_size(group[0].source) for group in groups], sum(map(len, groups))
        work, tasks = partial(self._work, front_ends), _tasks(groups, sizes)
        if (workers := min(threads(), count // PER_WORKER, MOST_WORKERS)) > 1 and sum(sizes) < SHORT_BYTES * count:
            from spkv.workers import process_map

            return process_map(work, tasks, workers)
        return thread_map(work, tasks)


@dataclass(frozen=True)
class Order:
    """One features archive to make."""

    extractor: Extractor
    front_end: FrontEnd
    skip_bad: bool
    output: Path
    header: Header


def share_of_sources(recordings: list[Recording], job: Job | None) -> list[list[Recording]]:
    groups = by_source(recordings)
    return [groups[i] for i in share(np.array([file_size(own[0].source) for own in groups]), job)] if job else groups


def extract_all(orders: list[Order], groups: list[list[Recording]], report: Report) -> list[str]:
    """Write all the archives or none, and return their closing counts."""
    unusable: dict[Order, list[str]] = {order: [] for order in orders}
    drowned = dict.fromkeys(orders, 0)
    with ExitStack() as stack:
        writers = {own: stack.enter_context(write_items(own.output, own.header, own.front_end)) for own in orders}
        for extractor in dict.fromkeys(order.extractor for order in orders):
            sharing = [order for order in orders if order.extractor == extractor]
            for count, parts in extractor.run([order.front_end for order in sharing], groups):
                for order, part in zip(sharing, parts):
                    writers[order].append(part.ids, {"frames": part.frames})
                    unusable[order] += part.unusable
                    drowned[order] += part.drowned
                    report(count)
        for order, lines in unusable.items():
            if lines and not (order.skip_bad and (order.header.job or writers[order].ids)):
                raise unusable_error(lines, sum(map(len, groups)), order.skip_bad)
    return [
        f"{len(writer.ids):,} recordings, {sum(writer.sizes):,} frames{report_skipped(order.output, unusable[order])}"
        + f"; {drowned[order]:,} distorted copies left out for lack of speech" * bool(drowned[order])
        for order, writer in writers.items()
    ]


def fault(recording: Recording, error: DataError) -> str:
    return " ".join(f"{recording.id} {recording.source}: {error}".encode(errors="replace").decode().splitlines())


def _tasks(groups: list[list[Recording]], sizes: list[int]) -> Iterator[list[list[Recording]]]:
    task, size = [], 0
    for group, own in zip(groups, sizes):
        task.append(group)
        if (size := size + own) >= TASK_BYTES:
            yield task
            task, size = [], 0
    if task:
        yield task


def unusable_error(lines: list[str], total: int, skip_bad: bool) -> DataError:
    remedy = "" if skip_bad else " (--skip-bad goes on without them)"
    return DataError("\n  ".join([f"{len(lines):,} of {total:,} recordings are unusable{remedy}:", *lines]))


def report_skipped(output: Path, lines: list[str]) -> str:
    """Write OUTPUT.skipped, or remove an earlier run's; return the words for the closing count."""
    path, kind = output.with_name(output.name + ".skipped"), "a list of skipped recordings"
    if not lines:
        if path.is_file() and is_of_kind(path, kind):
            path.unlink()
        return ""
    write_if_changed(path, kind, "".join(line + "\n" for line in lines))
    return f"; {len(lines):,} skipped, see {path}"
