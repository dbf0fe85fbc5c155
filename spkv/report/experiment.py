"""An experiment's folder: what in it is spkv's, and keeping its results with the settings that made them."""

import json
import re
from collections.abc import Collection
from itertools import count
from pathlib import Path
from typing import Any

from spkv.errors import note
from spkv.io import stamps
from spkv.io.atomic import TEMPORARY, write_if_changed
from spkv.io.origins import digest
from spkv.io.ownership import ANY, hidden_note, is_of_kind, require_replaceable

RECORD = ".spkv-run.json"
SETTINGS = "a recipe's settings"
RESULTS = {"results.tsv": "a results table", "report.html": "a report"}
RESULT_FOLDERS = ("scores", "decisions", "calibrated", "nist")
FOLDERS = ("data", "feats", "models", "stats", "vectors", "gmms", "speakers", "raw-scores", *RESULT_FOLDERS)


def _is_the_config(exp: Path, config: Path | None) -> bool:
    return bool(config and (exp / "settings.conf").exists() and config.samefile(exp / "settings.conf"))


def take_over(exp: Path, config: Path | None) -> None:
    """Refuse a folder where a run would replace someone's file, and remove what killed stages left."""
    for name, kind in (RESULTS | {"system.h5": "system"}).items():
        require_replaceable(exp / name, kind)
    if not _is_the_config(exp, config):
        require_replaceable(exp / "settings.conf", SETTINGS)
    for path in [*exp.glob(".*.partial"), *(own for name in FOLDERS for own in (exp / name).rglob(".*.partial"))]:
        if re.fullmatch(TEMPORARY, path.name):
            path.unlink()


def recorded_run(exp: Path) -> dict[str, Any]:
    """The `settings` of the results in `exp`, a digest of the rest of their `causes`, and any `doubt` about both."""
    if (exp / RECORD).exists():
        return json.loads((exp / RECORD).read_bytes())
    plain = exp / "settings.conf"
    return {"settings": plain.read_text("utf-8", "replace") if plain.exists() else "", "causes": "", "doubt": ""}


def _causes(exp: Path, flags: str) -> str:
    from spkv.corpora.split import SETS
    from spkv.io.sources import read_data

    sets = [exp / "data" / name for name in SETS]
    audio = stamps.states(file for path in sets for own in read_data(path) for file in own.source.files())
    return digest(stamps.code_digest(), flags, list(map(stamps.version_of, sets)), stamps.inputs_digest(audio))


def _differ(old: str, new: str) -> bool:
    """A release may add settings."""
    before, now = (dict(line.partition("=")[::2] for line in text.splitlines()) for text in (old, new))
    return not before or any(before.get(name, value) != value for name, value in now.items())


def _put_results_aside(exp: Path, settings: str, still_good: Collection[Path]) -> None:
    made = [exp / name for name, kind in RESULTS.items() if (exp / name).is_file() and is_of_kind(exp / name, kind)]
    made += [path for path in exp.glob("nist/*.txt") if is_of_kind(path, "a NIST result file")]
    for folder in RESULT_FOLDERS:
        made += [path for path in (exp / folder).glob("[!.]*") if _is_noted(path) and path not in still_good]
    if not made:
        return
    earlier = next(path for number in count(1) if not (path := exp / "earlier" / str(number)).exists())
    write_if_changed(earlier / "settings.conf", ANY, settings)
    for path in made:
        (moved := earlier / path.relative_to(exp)).parent.mkdir(exist_ok=True)
        path.rename(moved)
        if hidden_note(path, "origin").exists():
            hidden_note(path, "origin").rename(hidden_note(moved, "origin"))
    note(f"the settings, data or code have changed; the results so far are now in {earlier}")


def _is_noted(path: Path) -> bool:
    """Whether a stage made this score list."""
    return path.is_file() and bool(hidden_note(path, "origin").exists() or stamps.read_note(hidden_note(path, "done")))


def begin_run(
    exp: Path,
    config: Path | None,
    settings: str,
    flags: str | None,
    deploys: bool,
    skipped: Collection[Path],
    doubt: str,
) -> None:
    """Record the settings, after moving away all that others made. `flags` is None for a run that only reports."""
    old = recorded_run(exp)
    causes = old["causes"] if flags is None else _causes(exp, flags)
    if changed := causes != old["causes"] or _differ(old["settings"], settings):
        _put_results_aside(exp, old["settings"], skipped)
    if (changed or not deploys) and (system := exp / "system.h5").is_file() and system.stat().st_size:
        from spkv.deploy.saving import set_aside

        if set_aside(system):
            system.unlink()
    write_if_changed(exp / RECORD, ANY, json.dumps({"settings": settings, "causes": causes, "doubt": doubt}))
    if not _is_the_config(exp, config):
        write_if_changed(exp / "settings.conf", SETTINGS, settings)
