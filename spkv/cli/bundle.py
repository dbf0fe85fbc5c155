from pathlib import Path

import click

from spkv.cli.options import INPUT, OUTPUT
from spkv.cli.stage import Stage, header


@click.command(cls=Stage)
@click.option("--calibration", type=INPUT, help="From `spkv train-fusion`, with one weight per branch.")
@click.option("--t-cohort", type=INPUT, help="Features or vectors to enrol as a T-norm cohort.")
@click.option("--z-cohort", type=INPUT, help="Features or vectors for Z-norm; with --t-cohort, S-norm.")
@click.option("--top", type=click.IntRange(2), help="Adaptive: use only the N highest cohort scores.")
@click.argument("parts", metavar="PART...", type=INPUT, nargs=-1, required=True)
@click.argument("output", metavar="SYSTEM", type=OUTPUT)
def command(
    calibration: Path | None,
    t_cohort: Path | None,
    z_cohort: Path | None,
    top: int | None,
    parts: tuple[Path, ...],
    output: Path,
) -> str:
    """Pack trained models into one file for `spkv calibrate` to finish. Recipes do this for you.

    The parts of one branch are, in order: any features (for their front end), an expansion and
    transforms, then a back end, `cosine`, or any adapted GMMs. Or the parts are system files, to be fused.

    \b
    Example:
      spkv bundle world.h5 gmms.h5 uncalibrated.h5
    """
    from spkv.deploy.bundling import make_branch
    from spkv.deploy.system import System
    from spkv.errors import DataError
    from spkv.io.archive import Archive
    from spkv.io.objects import fingerprint
    from spkv.io.writer import write_model

    if Archive(parts[0], "features", "system").kind == "features":
        branch, lineage = make_branch(parts, t_cohort, z_cohort, top or 0)
        branches = (branch,)
    elif t_cohort or z_cohort:
        raise click.UsageError("cohorts belong to a single branch, not to system files")
    else:
        files = [Archive(path, "system") for path in parts]
        branches = tuple(branch for file in files for branch in file.model.branches)
        lineage = " + ".join(file.header.lineage for file in files)
    fusion = Archive(calibration, "fusion").model if calibration else None
    if fusion and (not fusion.calibrated or len(fusion.weights) != len(branches)):
        raise DataError(
            f"{calibration}: needs the logistic method and one score list for each of {len(branches)} branches"
        )
    write_model(output, header("system", fingerprint(branches), lineage), System(branches, fusion))
    return f"{lineage}; next, `spkv calibrate` fits it to your audio"
