import dataclasses
import json
from pathlib import Path
from typing import Any

import click

from spkv.cli import options
from spkv.cli.options import INPUT
from spkv.cli.stage import Stage


def _outline(value: Any, name: str) -> dict[str, Any]:
    """A model's settings, and the shapes of its arrays, by dotted name."""
    if dataclasses.is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        title = {name: type(value).__name__}
    elif isinstance(value, dict | tuple):
        parts, title = value if isinstance(value, dict) else {str(i): part for i, part in enumerate(value)}, {}
    elif isinstance(value, list):
        return {name: f"{len(value)} arrays"}
    elif hasattr(value, "shape"):
        return {name: value.tolist() if value.size <= 8 and value.dtype.kind == "f" else f"array {value.shape}"}
    else:
        return {} if value is None else {name: str(value) if value in (float("inf"), -float("inf")) else value}
    return title | {key: item for part in parts for key, item in _outline(parts[part], f"{name}.{part}").items()}


@click.command(cls=Stage)
@options.as_json
@click.option("--ids", is_flag=True, help="Print only the ids, one a line.")
@click.argument("file", type=INPUT)
def command(as_json: bool, ids: bool, file: Path) -> None:
    """Say what an archive or a directory of shards is, and how it was made.

    \b
    Example:
      spkv info world.h5
    """
    from spkv.errors import DataError
    from spkv.io.archive import Archive
    from spkv.io.header import COLLECTIONS, ITEMS

    archive = Archive(file)
    if ids:
        if archive.kind not in COLLECTIONS:
            raise DataError(f"{file}: a file of kind `{archive.kind}` has no ids")
        return click.echo("".join(name + "\n" for name in archive.ids), nl=False)
    facts = {name: value for name, value in vars(archive.header).items() if value and name not in ("run", "job")}
    if file.is_dir():
        facts["shards"] = len(archive.files)
    if archive.kind in COLLECTIONS:
        facts["items"] = len(archive.ids)
    if archive.kind in ITEMS and archive.ids:
        facts["dimension"] = archive.dimension
    if archive.kind == "features":
        facts["frames"] = int(archive.sizes.sum())
    facts |= _outline(archive.model, "model")
    width = max(map(len, facts))
    click.echo(json.dumps(facts, indent=2) if as_json else "\n".join(f"{k:<{width}}  {v}" for k, v in facts.items()))
