"""Assembling a system's branch from the files of the stages, checking that each fits the one before."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spkv.backends.cosine import Cosine
from spkv.deploy.system import Branch, Cohort
from spkv.errors import DataError, OptionError
from spkv.flow.enrolment import read_enrolment_for
from spkv.flow.scoring import backend_origin
from spkv.io.archive import Archive
from spkv.io.origins import UNKNOWN, Origin, after_normalising
from spkv.protocols import Mapping


def make_branch(parts: Sequence[Path], t_cohort: Path | None, z_cohort: Path | None, top: int) -> tuple[Branch, Origin]:
    if len(parts) < 2:
        raise OptionError("a branch needs features, and then a back end or adapted GMMs")
    previous = Archive(parts[0], "features")
    front_end, mappings = previous.model, list[Mapping]()
    if front_end is None:
        raise DataError(f"{parts[0]}: imported features have no front end that spkv could apply to audio")
    for path in parts[1:-1]:
        mapping = Archive(path, "transform" if mappings else "expansion")
        mapping.require_accepts(previous)
        mappings.append(mapping.model)
        previous = mapping
    last = None if str(parts[-1]) == "cosine" else Archive(parts[-1], "backend", "gmms")
    enroller = last.model if last else Cosine()
    if last:
        last.require_accepts(previous)
    if enroller.scorer.takes != ("vectors" if mappings else "features"):
        raise DataError(f"{parts[-1]}: scores {enroller.scorer.takes}, which the parts before it do not make")

    def cohort(path: Path) -> Archive:
        previous.require_alike(archive := Archive(path, enroller.scorer.takes))
        if len(archive.ids) < 2:
            raise DataError(f"{path}: a cohort needs at least two recordings")
        return archive

    sides = {side: cohort(path) for side, path in (("test", t_cohort), ("model", z_cohort)) if path}
    models, tests = None, sides["model"].items() if z_cohort else None
    if t_cohort:
        models = read_enrolment_for(sides["test"], None).models(enroller, np.arange(len(sides["test"].ids)))
    origin = after_normalising(backend_origin(last, previous), {side: own.ids for side, own in sides.items()}, top)
    return Branch(front_end, tuple(mappings), enroller, Cohort(models, tests, top)), origin


def branches_of(paths: Sequence[Path]) -> list[tuple[Branch, Origin]]:
    """Those of system files."""
    found: list[tuple[Branch, Origin]] = []
    for file in (Archive(path, "system") for path in paths):
        methods = file.header.scoring.split() or [UNKNOWN] * len(file.model.branches)
        lineages = file.header.lineage.split(" + ", len(methods) - 1)
        found += zip(file.model.branches, map(Origin, methods, lineages))
    return found
