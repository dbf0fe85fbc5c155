from pathlib import Path

import click

from spkv.cli import options
from spkv.cli.options import INPUT, Number, Output
from spkv.cli.stage import Stage
from spkv.errors import about


@click.command(cls=Stage)
@click.option("--key", type=INPUT, required=True, help="Labels of the trials.")
@click.option("--name", "names", multiple=True, help="One for each score list.  [default: the files' names]")
@click.option("--threshold", "thresholds", type=Number(), multiple=True, help="Marks the actual DCF; one, or one each.")
@click.option("--title", default="")
@options.costs()
@options.drop_missing
@options.score_column
@click.argument("kind", metavar="det|scores", type=click.Choice(["det", "scores"]))
@click.argument("scores", type=INPUT, nargs=-1, required=True)
@click.argument("output", metavar="IMAGE", type=Output("a plot"))
def command(
    key: Path,
    names: tuple[str, ...],
    thresholds: tuple[float, ...],
    title: str,
    costs: tuple[float, float, float],
    drop_missing: bool,
    score_column: str,
    kind: str,
    scores: tuple[Path, ...],
    output: Path,
) -> str:
    """Draw DET curves or score distributions, as .png, .svg or .pdf.

    \b
    Example:
      spkv plot det --key data/dev/trials fsns.dev supervector.dev det.png
    """
    image_format = output.suffix.lower()[1:]
    if image_format not in ("png", "svg", "pdf"):
        raise click.UsageError("IMAGE must end in .png, .svg or .pdf")
    if len(names) not in (0, len(scores)) or len(thresholds) not in (0, 1, len(scores)):
        raise click.UsageError("give one --name, and one --threshold, for each score list")

    from spkv.flow.evaluation import scores_for
    from spkv.io.atomic import replacing
    from spkv.io.trials import read_key
    from spkv.scoring.metrics import Costs, require_both
    from spkv.scoring.plots import Curve, render

    whole, curves = read_key(key), []
    plain = [path.name for path in scores]
    for number, name in enumerate(names or (plain if len(set(plain)) == len(plain) else map(str, scores))):
        trials, values = scores_for(whole, key, scores[number], drop_missing, score_column)
        with about(key):
            require_both(trials.values)
        curves.append(Curve(name, values, trials.values, thresholds[number % len(thresholds)] if thresholds else None))
    with replacing(output, "a plot") as temporary:
        temporary.write_bytes(render(kind, curves, Costs(*costs), title, image_format))
    dropped = max(len(whole) - len(curve.scores) for curve in curves)
    return f"{len(curves)} systems" + f" ({dropped:,} trials dropped)" * bool(dropped)
