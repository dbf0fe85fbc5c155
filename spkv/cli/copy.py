from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from spkv.cli.options import COUNT, IMPORTED, INPUT, Output, files_behind
from spkv.cli.stage import Stage, header
from spkv.errors import DataError


@click.command(cls=Stage)
@click.option("--ids", type=INPUT, help="Keep only the ids in the first column of this list.")
@click.option("--without", type=INPUT, help="Leave out the ids in the first column of this list.")
@click.option("--tag", default="", help="Name what made imported data; different tags are refused together.")
@click.option("--pieces", type=COUNT, help="Cut each recording's frames into N pieces, ID#piece1 and so on.")
@click.option("--compress", is_flag=True, help="Compress .npz, or matrices in .ark (Kaldi's lossy method).")
@click.option("--htk", is_flag=True, help="OUT is a new folder of HTK files.")
@click.argument("inputs", metavar="IN...", type=IMPORTED, nargs=-1, required=True)
@click.argument("output", metavar="OUT", type=Output())
def command(
    ids: Path | None,
    without: Path | None,
    tag: str,
    pieces: int | None,
    compress: bool,
    htk: bool,
    inputs: tuple[Path, ...],
    output: Path,
) -> str:
    """Subset, merge and convert features, vectors and speaker models; turn score shards into text.

    The name gives the format: .npz, .ark, .scp (as output, with an .ark beside it), an HTK file or
    folder, and otherwise an spkv archive. Matrices are features; 1-D arrays are vectors.

    \b
    Example:
      spkv copy dev-vectors.h5 dev-vectors.scp
    """
    from spkv.flow.copying import in_pieces, merged, open_stream
    from spkv.io import stamps
    from spkv.io.archive import Archive
    from spkv.io.formats import outside_reader
    from spkv.io.header import ITEMS
    from spkv.io.htk import SUFFIXES, write_htk
    from spkv.io.kaldi import write_ark
    from spkv.io.lists import read_ids
    from spkv.io.npz import write_npz
    from spkv.io.scores import origin_of, read_shards, write_scores
    from spkv.io.writer import write_items

    if not outside_reader(inputs[0]) and Archive(inputs[0]).kind == "scores":
        if len(inputs) > 1 or ids or without or tag or pieces or compress or htk:
            raise click.UsageError("scores are copied whole, from one directory of shards")
        scores, decisions = read_shards(inputs[0])
        write_scores(output, scores, origin_of(inputs[0]), decisions)
        return f"{len(scores):,} scores"
    if tag and not any(map(outside_reader, inputs)):
        raise click.UsageError("--tag names imported data; an archive keeps the name that it has")
    if compress and (htk or output.suffix.lower() not in (".npz", ".ark", ".scp")):
        raise click.UsageError("--compress applies to .npz, .ark and .scp")
    streams = [open_stream(path, tag) for path in inputs]
    made, shared, suffix = streams[0].header, streams[0].shared, output.suffix.lower()
    if suffix in SUFFIXES and not htk:
        raise click.UsageError("HTK output is a folder with one file per id: pass --htk")
    if pieces and made.kind != "features":
        raise DataError(f"{inputs[0]}: only features can be cut into pieces")
    stream = merged(streams, read_ids(ids) if ids else None, ids, set(read_ids(without) if without else ()))
    stream = in_pieces(stream, pieces) if pieces else stream
    if not (htk or suffix in (".npz", ".ark", ".scp")):
        with write_items(
            output, header(made.kind, made.fingerprint, made.lineage, made.accepts, scoring=made.scoring), shared
        ) as writer:
            for batch in stream:
                writer.append(*batch)
        return f"{len(writer.ids):,} items"
    if made.kind not in ("features", "vectors"):
        raise DataError(f"{inputs[0]}: only features and vectors have outside formats")
    written: list[str] = []

    def items() -> Iterator[tuple[str, Any]]:
        for names, rows in stream:
            written.extend(names)
            yield from zip(names, rows[ITEMS[made.kind]])

    if htk:
        write_htk(output, items(), getattr(shared, "shift_ms", 10))
    elif suffix == ".npz":
        write_npz(output, items(), compress)
    else:
        stamps.refuse_overwriting([output.with_suffix(".ark")], stamps.states(files_behind(IMPORTED, inputs)))
        write_ark(output, items(), compress)
    return f"{len(written):,} items"
