from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spkv.cli import options
from spkv.cli.options import DATA, Data, Number, Output
from spkv.cli.stage import Stage, header, progress
from spkv.features.presets import PRESETS
from spkv.io.shards import Job

if TYPE_CHECKING:
    from spkv.flow.extraction import Order


def _speeds(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[float, ...]:
    return tuple(dict.fromkeys(Number(0.5, 2).convert(text, param, ctx) for text in value.split(","))) if value else ()


class Extraction(Stage):
    """The callback only describes an output, so that several can be made in one pass."""

    def runs(self, ctx: click.Context) -> list[click.Context]:
        """Each --also is a call of its own, on the same recordings."""
        runs, job, data = [ctx], ctx.params["job"], ctx.params["data"]
        for text, output in ctx.params.pop("also"):
            words = [*text.split(), *(["--job", f"{job.number}/{job.total}"] if job else []), "--", str(data.path)]
            run = self.make_context(ctx.info_name, [*words, output], ctx.parent)
            if run.params.pop("also") or run.params["job"] != job or run.params["threads"] or run.params["resume"]:
                raise click.UsageError("--job, --threads, --resume and --also do not go inside the OPTIONS of --also")
            run.params["data"] = data
            runs.append(run)
        return runs

    def work(self, runs: list[click.Context]) -> str:
        from spkv.flow.extraction import extract_all, share_of_sources

        assert self.callback
        orders = [run.invoke(self.callback, **run.params) for run in runs]
        groups = share_of_sources(runs[0].params["data"].recordings, runs[0].params["job"])
        with progress(sum(map(len, groups)) * len(orders), "recordings") as advance:
            return "; ".join(extract_all(orders, groups, advance))


@click.command(cls=Extraction)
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
@click.option("--vad/--no-vad", default=None, help="Keep only the speech.")
@click.option("--normalise", type=click.Choice(["mvn", "mean", "warp", "none"]), help="Per recording.")
@click.option("--warp-frames", type=click.IntRange(3, 10001), help="Window of feature warping; odd.")
@click.option("--augment", type=click.IntRange(0, 100), default=0, help="Add N distorted copies, ID#copy1 and so on.")
@click.option(
    "--speeds", callback=_speeds, metavar="A,B...", help="Add copies at these speeds, as other voices: ID#speedA."
)
@options.seed
@options.channel
@options.allow_pipes
@options.skip_bad
@click.option(
    "--also",
    nargs=2,
    multiple=True,
    metavar="OPTIONS OTHER",
    help="Write OTHER as `spkv extract OPTIONS DATA OTHER` would, from the same decoding. May be repeated.",
)
@options.job
@click.argument("data", type=DATA)
@click.argument("output", metavar="FEATS", type=Output("features"))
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
) -> "Order":
    """Compute cepstral features of the speech in each recording.

    DATA is a Kaldi data directory, a wav.scp, a folder of audio or one audio file.
    `spkv info FEATS` shows the settings that a preset gave.

    \b
    Example:
      spkv extract --preset mfcc data/world world.h5
    """
    from spkv.features.frontend import FrontEnd
    from spkv.flow.extraction import Extractor, Order
    from spkv.io.objects import fingerprint

    front_end = FrontEnd(**PRESETS[preset] | {name: value for name, value in settings.items() if value is not None})
    extractor = Extractor(front_end.rate, channel - 1 if channel else None, allow_pipes, augment, speeds, seed)
    return Order(
        extractor, front_end, skip_bad, output, header("features", fingerprint(front_end), front_end.describe())
    )
