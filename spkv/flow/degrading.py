"""Writing a copy of a data directory whose sessions each have another channel."""

import shutil
from pathlib import Path

import numpy as np
import soundfile

from spkv.errors import DataError
from spkv.features.augment import degrade, generator
from spkv.flow.batches import Report
from spkv.flow.extraction import fault
from spkv.io.atomic import inside, replacing_folder
from spkv.io.audio import decode
from spkv.io.datadir import LABEL_LISTS, Labels, read_labels
from spkv.io.sources import Recording, by_source
from spkv.parallel import thread_map


def write_degraded(
    data: Path,
    recordings: list[Recording],
    out: Path,
    seed: int,
    channel: int | None,
    allow_pipes: bool,
    report: Report,
) -> None:
    labels = read_labels(data) if (data / "utt2session").exists() else Labels()

    def write(folder: Path, group: list[Recording]) -> int:
        recording = group[0]
        try:
            audio = decode(recording.source, allow_pipes=allow_pipes)
            for recording in group:
                session = generator(seed, f"channel {labels.session(recording.id)}")
                samples = degrade(audio.cut(recording, channel), audio.rate, session, generator(seed, recording.id))
                path = inside(folder / "wav", recording.id, ".wav")
                soundfile.write(path, samples / max(1, np.abs(samples).max()), audio.rate)
        except (DataError, soundfile.SoundFileError) as error:
            raise DataError(fault(recording, DataError(error))) from None
        return len(group)

    with replacing_folder(out) as folder:
        for count in thread_map(lambda group: write(folder, group), by_source(recordings)):
            report(count)
        (folder / "wav.scp").write_text("".join(f"{r.id} wav/{r.id}.wav\n" for r in recordings), encoding="utf-8")
        for name in filter(lambda name: (data / name).exists(), LABEL_LISTS):
            shutil.copyfile(data / name, folder / name)
