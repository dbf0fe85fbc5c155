"""Steps that several stages share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np

from spkv.cli.stage import header, progress
from spkv.errors import DataError
from spkv.flow.batches import expect_frames, mapped, mapping_batches
from spkv.flow.enrolment import Enrolment
from spkv.flow.pools import Pool
from spkv.flow.training import Background
from spkv.io.archive import Archive
from spkv.io.header import Header
from spkv.io.objects import fingerprint
from spkv.io.shards import Job
from spkv.io.writer import write_items, write_model
from spkv.protocols import Enroller, Totals, Trainable


def save_model(output: Path, kind: str, name: str, model: Any, source: Archive, scoring: str = "") -> None:
    """A model that applies to data like `source`."""
    accepts, lineage = source.header.fingerprint, f"{source.header.lineage} > {name}"
    write_model(output, header(kind, fingerprint(accepts, model), lineage, accepts, scoring=scoring), model)


def save_mapped(output: Path, mapping: Archive, source: Archive, job: Job | None) -> str:
    mapping.require_accepts(source)
    attributes = header("vectors", mapping.header.fingerprint, mapping.header.lineage)
    runs = mapping_batches(source, job)
    with write_items(output, attributes) as writer, progress(sum(map(len, runs)), "recordings") as advance:
        for ids, vectors in mapped(mapping.model, source, runs):
            writer.append(ids, {"vectors": vectors})
            advance(len(ids))
    return f"{len(writer.ids):,} vectors"


def save_speakers(output: Path, attributes: Header, enroller: Enroller, enrolment: Enrolment, job: Job | None) -> str:
    runs = enrolment.batches(enroller, np.arange(len(enrolment.names)), job)
    expect_frames(enroller, enrolment.archive.sizes[np.concatenate(enrolment.members)].sum())
    with write_items(output, attributes, enroller.scorer) as writer, progress(sum(map(len, runs)), "models") as advance:
        for names, rows in enrolment.enroll(enroller, runs):
            writer.append(names, rows)
            advance(len(names))
    return f"{len(writer.ids):,} models" + f" ({enrolment.dropped:,} dropped)" * bool(enrolment.dropped)


def labelled(train: Callable[..., Any], kind: str, pool: Pool, data: tuple[Path, ...]) -> dict[str, Any]:
    """The `speakers` argument, if the method takes one."""
    if "speakers" not in inspect.signature(train).parameters:
        return {}
    if not data:
        raise click.UsageError(f"{kind} needs --data")
    return {"speakers": pool.speakers(data)}


def accumulate(model: Trainable, background: Background) -> Totals:
    with progress(background.size(model.learns_from), "frames") as advance:
        return background.totals(model, advance)


def _statistics_fingerprint(model: Trainable, features: Archive) -> str:
    return fingerprint(features.header.fingerprint, getattr(model, "statistics_depend_on", model))


def save_statistics(output: Path, model: Trainable, background: Background) -> str:
    """The accumulate half of a training step."""
    if click.get_current_context().params["stats"]:
        raise click.UsageError("--job writes statistics and --stats reads them; give one")
    background.expect(model)
    features = background.features
    attributes = header(
        "statistics", _statistics_fingerprint(model, features), features.header.lineage, source=features.contents
    )
    write_model(output, attributes, accumulate(model, background))
    return "statistics written"


def updated_from(path: Path, model: Any, features: Archive) -> Any:
    """The update half."""
    statistics = Archive(path, "statistics")
    if statistics.header.job and not path.is_dir():
        raise DataError(f"{path}: one job's statistics; give --stats the whole directory")
    if statistics.header.fingerprint != _statistics_fingerprint(model, features):
        raise DataError(f"{path}: these statistics are for another model or options ({statistics.header.command})")
    if statistics.header.source not in ("", features.contents):
        raise DataError(
            f"{path}: these statistics are of other recordings than {features.path} ({statistics.header.command})"
        )
    return model.update(statistics.totals()) if model.learns_from else model
