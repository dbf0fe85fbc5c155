"""Audio to frames for many recordings, gathering the unusable ones."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from spkv.errors import DataError
from spkv.features.augment import augment, change_speed, generator
from spkv.features.frontend import FrontEnd
from spkv.io.atomic import write_if_changed
from spkv.io.audio import decode
from spkv.io.sources import Recording, file_size
from spkv.parallel import thread_map
from spkv.protocols import Array

TASK_BYTES = 2**18  # small files go to a thread several at a time


@dataclass
class Extracted:
    ids: list[str] = field(default_factory=list)
    frames: list[Array] = field(default_factory=list)
    unusable: list[str] = field(default_factory=list)  # lines `id source: cause`
    recordings: int = 0


@dataclass(frozen=True)
class Extractor:
    front_end: FrontEnd
    channel: int | None = None  # from 0, for recordings that name none
    allow_pipes: bool = False
    copies: int = 0
    speeds: tuple[float, ...] = ()
    seed: int = 0

    def _add(self, result: Extracted, group: list[Recording]) -> None:
        """The recordings of one source."""
        result.recordings += len(group)
        try:
            audio = decode(group[0].source, self.front_end.rate, self.front_end.high_hz, self.allow_pipes)
        except DataError as error:
            result.unusable += [fault(recording, error) for recording in group]
            return
        for recording in group:
            try:
                versions = self._versions(recording.id, audio.cut(recording, self.channel))
            except DataError as error:
                result.unusable.append(fault(recording, error))
            else:
                result.ids += versions
                result.frames += versions.values()

    def _versions(self, name: str, samples: Array) -> dict[str, Array]:
        versions = {name: self.front_end.extract(samples)}
        for copy, distorted in self._distorted(name, samples):
            with suppress(DataError):  # a copy whose speech is drowned is no fault of the recording
                versions[copy] = self.front_end.extract(distorted)
        return versions

    def _distorted(self, name: str, samples: Array) -> Iterator[tuple[str, Array]]:
        for copy in (f"{name}#copy{number}" for number in range(1, self.copies + 1)):
            yield copy, augment(samples, self.front_end.rate, generator(self.seed, copy))
        for speed in self.speeds:
            yield f"{name}#speed{speed:g}", change_speed(samples, self.front_end.rate, speed)

    def run(self, groups: list[list[Recording]]) -> Iterator[Extracted]:
        def work(task: list[list[Recording]]) -> Extracted:
            result = Extracted()
            for group in task:
                self._add(result, group)
            return result

        return thread_map(work, _tasks(groups))


def fault(recording: Recording, error: DataError) -> str:
    return " ".join(f"{recording.id} {recording.source}: {error}".encode(errors="replace").decode().splitlines())


def _tasks(groups: list[list[Recording]]) -> Iterator[list[list[Recording]]]:
    task, size = [], 0
    for group in groups:
        task.append(group)
        if (size := size + file_size(group[0].source)) >= TASK_BYTES:
            yield task
            task, size = [], 0
    if task:
        yield task


def unusable_error(lines: list[str], total: int, remedy: str) -> DataError:
    return DataError("\n  ".join([f"{len(lines):,} of {total:,} recordings are unusable{remedy}:", *lines]))


def report_skipped(output: Path, lines: list[str]) -> str:
    """Write OUTPUT.skipped, or remove an earlier run's; return the words for the closing count."""
    path = output.with_name(output.name + ".skipped")
    if not lines:
        path.unlink(missing_ok=True)
        return ""
    write_if_changed(path, "".join(line + "\n" for line in lines))
    return f"; {len(lines):,} skipped, see {path}"
