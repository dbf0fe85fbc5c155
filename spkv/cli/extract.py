from pathlib import Path
from typing import Any

import click

from spkv.cli import options
from spkv.cli.options import DATA, OUTPUT, Data, Number
from spkv.cli.stage import Stage, header, progress
from spkv.features.presets import PRESETS
from spkv.io.shards import Job


def _speeds(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[float, ...]:
    return tuple(dict.fromkeys(Number(0.5, 2).convert(text, param, ctx) for text in value.split(","))) if value else ()


@click.command(cls=Stage)
@click.option("--preset", type=click.Choice(list(PRESETS)), default="lfcc", help="Base of the settings below.")
@click.option("--rate", type=click.IntRange(1000, 192000), help="Resample to this many Hz.")
@click.option("--scale", type=click.Choice(["linear", "mel"]), help="Spacing of the filters.")
@click.option("--window-ms", type=Number(1, 500), help="Length of the window.")
@click.option("--shift-ms", type=Number(1, 500), help="Time between frames.")
@click.option(
    "--tapers", type=click.IntRange(1, 16), help="1 is a Hamming window; more are sine tapers, with less variance."
)
@click.option("--low-hz", type=Number(0), help="Lower edge of the band.")
@click.option("--high-hz", type=Number(0), help="Upper edge of the band.")
@click.option("--filters", type=click.IntRange(2, 512), help="Number of triangular filters.")
@click.option("--cepstra", type=click.IntRange(1, 511), help="Keep c1 to cN.")
@click.option("--preemphasis", type=Number(0, 1), help="a in y[t] - a y[t-1].")
@click.option("--deltas", type=click.IntRange(0, 2), help="Orders of derivatives.")
@click.option("--delta-window", type=click.IntRange(1, 50), help="Frames on each side of a delta.")
@click.option("--delta-energy/--no-delta-energy", default=None, help="Add the log energy's derivatives.")
@click.option("--vad/--no-vad", default=None, help="Drop silence.")
@click.option("--normalise", type=click.Choice(["mvn", "mean", "warp", "none"]), help="Per recording.")
@click.option("--warp-frames", type=click.IntRange(3, 10001), help="Window of feature warping; odd.")
@click.option("--augment", type=click.IntRange(0, 100), default=0, help="Add N distorted copies, ID#copy1 and so on.")
@click.option(
    "--speeds", callback=_speeds, metavar="A,B...", help="Add copies at these speeds, as other voices: ID#speedA."
)
@options.seed
@options.channel
@options.allow_pipes
@click.option("--skip-bad", is_flag=True, help="Leave unusable recordings out, and list them in FEATS.skipped.")
@options.job
@click.argument("data", type=DATA)
@click.argument("output", metavar="FEATS", type=OUTPUT)
def command(
    preset: str,
    augment: int,
    speeds: tuple[float, ...],
    seed: int,
    channel: int | None,
    allow_pipes: bool,
    skip_bad: bool,
    job: Job | None,
    data: Data,
    output: Path,
    **settings: Any,
) -> str:
    """Compute cepstral features of the speech in each recording.

    DATA is a Kaldi data directory, a wav.scp, a folder of audio or one audio file.
    `spkv info FEATS` shows the settings that a preset gave.

    \b
    Example:
      spkv extract --preset mfcc data/world world.h5
    """
    import numpy as np

    from spkv.features.frontend import FrontEnd
    from spkv.flow.batches import share
    from spkv.flow.extraction import Extractor, report_skipped, unusable_error
    from spkv.io.objects import fingerprint
    from spkv.io.sources import by_source, file_size
    from spkv.io.writer import write_items

    front_end = FrontEnd(**PRESETS[preset] | {name: value for name, value in settings.items() if value is not None})
    groups = by_source(data.recordings)
    if job:
        groups = [groups[i] for i in share(np.array([file_size(group[0].source) for group in groups]), job)]
    total, unusable = sum(map(len, groups)), []
    extractor = Extractor(front_end, channel - 1 if channel else None, allow_pipes, augment, speeds, seed)
    attributes = header("features", fingerprint(front_end), front_end.describe())
    with write_items(output, attributes, front_end) as writer, progress(total, "recordings") as advance:
        for part in extractor.run(groups):
            writer.append(part.ids, {"frames": part.frames})
            unusable += part.unusable
            advance(part.recordings)
        if unusable and not (skip_bad and (job or writer.ids)):
            raise unusable_error(unusable, total, "" if skip_bad else " (--skip-bad goes on without them)")
    return f"{len(writer.ids):,} recordings, {sum(writer.sizes):,} frames{report_skipped(output, unusable)}"
