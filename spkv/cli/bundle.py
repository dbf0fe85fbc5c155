from pathlib import Path

import click

from spkv.cli.options import INPUT, Output, Whole
from spkv.cli.stage import Stage, header


@click.command(cls=Stage)
@click.option("--calibration", type=INPUT, help="From `spkv train-fusion`, on the scores of these very parts.")
@click.option("--t-cohort", type=INPUT, help="Features or vectors to enrol as a T-norm cohort.")
@click.option("--z-cohort", type=INPUT, help="Features or vectors for Z-norm; with --t-cohort, S-norm.")
@click.option("--top", type=Whole(2), help="Adaptive: use only the N highest cohort scores.")
@click.option("--replace", is_flag=True, help="Do not keep a different system that SYSTEM holds.")
@click.argument("parts", metavar="PART...", type=INPUT, nargs=-1, required=True)
@click.argument("output", metavar="SYSTEM", type=Output("system"))
def command(
    calibration: Path | None,
    t_cohort: Path | None,
    z_cohort: Path | None,
    top: int | None,
    replace: bool,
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
    from spkv.deploy.bundling import branches_of, make_branch
    from spkv.deploy.saving import save_system
    from spkv.deploy.system import System
    from spkv.errors import DataError
    from spkv.io.archive import Archive
    from spkv.io.objects import fingerprint
    from spkv.io.origins import joined, require_methods

    whole = Archive(parts[0], "features", "system").kind == "system"
    if whole and (t_cohort or z_cohort or top):
        raise click.UsageError("cohorts and --top belong to a single branch, not to system files")
    if top and not (t_cohort or z_cohort):
        raise click.UsageError("--top needs --t-cohort or --z-cohort")
    branches, origins = zip(*(branches_of(parts) if whole else [make_branch(parts, t_cohort, z_cohort, top or 0)]))
    if fusion := Archive(calibration, "fusion") if calibration else None:
        if len(fusion.model.weights) != len(branches):
            raise DataError(f"{calibration}: needs one score list for each of {len(branches)} branches")
        require_methods(fusion.path, fusion.header.scoring, fusion.header.lineage, origins, "part")
    lineage, scoring = " + ".join(own.lineage for own in origins), joined(own.method for own in origins)
    source = fusion.header.fingerprint if fusion else ""
    attributes = header("system", fingerprint(branches), lineage, scoring=scoring, source=source)
    save_system(output, attributes, System(branches, fusion.model if fusion else None), keep=not replace)
    return f"{lineage}; next, `spkv calibrate` fits it to your audio"
