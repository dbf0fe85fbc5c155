"""report.html: one file with no scripts and no outside resources. All text passes through `escape`."""

import hashlib
import shlex
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

import numpy as np

from spkv import __version__
from spkv.io import stamps
from spkv.report.experiment import recorded_run
from spkv.report.results import TESTED, Result
from spkv.scoring.metrics import Costs
from spkv.scoring.plots import Curve, render
from spkv.scoring.summary import describe_costs

WORST = 5
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 66rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; margin: .6rem 0; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #ddd; text-align: left; overflow-wrap: anywhere }
h2 { margin-top: 2.2rem } img { max-width: 100% } .pair img { width: 32rem }
pre { white-space: pre-wrap; overflow-wrap: anywhere; background: #f4f4f4; padding: .6rem; font-size: 13px }
"""


def _tag(name: str, text: object) -> str:
    return f"<{name}>{escape(str(text))}</{name}>"


def _table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["".join(_tag("th", head) for head in heads), *("".join(_tag("td", cell) for cell in row) for row in rows)]
    return "<table>" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table>"


def _image(kind: str, results: Sequence[Result], name: str, costs: Costs) -> str:
    curves = [Curve(r.system, r.scores, r.key.values, r.figures["threshold"]) for r in results if r.set == name]
    data = b64encode(render(kind, curves, costs, name, "svg")).decode()
    return f'<img alt="{kind} plot of {name}" src="data:image/svg+xml;base64,{data}">'


def _figures(results: Sequence[Result]) -> str:
    def cell(result: Result, name: str, scale: int, form: str) -> str:
        low, high = (scale * value for value in result.figures["intervals"][name])
        return f"{scale * result.figures[name]:{form}}  [{low:.1f}, {high:.1f}]"

    rows = [
        (r.set, r.system, cell(r, "eer", 100, ".2f"), cell(r, "min_dcf", 1000, ".1f"),
         f"{1000 * r.figures['act_dcf']:.1f}", f"{r.figures['threshold']:.4g}", f"{r.figures['dropped']:,}")
        for r in sorted(results, key=lambda result: result.set)
    ]  # fmt: skip
    return _table(("set", "system", "EER %", "minDCF x 1000", "actDCF x 1000", "threshold", "trials dropped"), rows)


def _worst(result: Result) -> str:
    order, rows = np.argsort(result.scores), []
    for kind, trials in (
        ("lowest target", order[result.key.values[order]]),
        ("highest nontarget", order[~result.key.values[order]][::-1]),
    ):
        rows += [(kind, *result.key.name(trial).split(), f"{result.scores[trial]:.4g}") for trial in trials[:WORST]]
    title = f"{result.system}, {result.set} (threshold {result.figures['threshold']:.4g})"
    return f"<details>{_tag('summary', title)}{_table(('', 'model', 'test', 'score'), rows)}</details>"


def _lists(exp: Path) -> str:
    def row(path: Path) -> tuple[object, ...]:
        with open(path, "rb") as file:
            lines = sum(1 for _ in file)
            file.seek(0)
            return path.relative_to(exp).as_posix(), f"{lines:,}", hashlib.file_digest(file, "sha256").hexdigest()

    names = ("utt2spk", "enroll", "trials")
    return _table(("list", "lines", "SHA-256"), (row(p) for p in sorted(exp.glob("data/*/*")) if p.name in names))


def _stages(exp: Path) -> str:
    def shown(word: str) -> str:
        """The page is handed on, so it holds no path from outside the experiment."""
        return word.removeprefix(f"{exp}/") if word.startswith(f"{exp}/") else stamps.without_paths(word)

    notes, by_stage = list(stamps.recorded(exp)), defaultdict(list)
    for note in notes:
        by_stage[note["stage"]].append(note)
    rows = [
        (stage, len(own), f"{sum(n['seconds'] for n in own):.1f}", f"{max(n['megabytes'] for n in own):,.0f}")
        for stage, own in by_stage.items()
    ]
    lines = (f"{note['seconds']:7.1f} s  {shlex.join(map(shown, shlex.split(note['command'])))}" for note in notes)
    commands = _tag("pre", "\n".join(lines))
    table = _table(("stage", "runs", "seconds, summed", "peak MB"), rows)
    return f"{table}<details><summary>Every command</summary>{commands}</details>"


def page(exp: Path, results: Sequence[Result], tables: Sequence[tuple[str, list[str]]], costs: Costs) -> str:
    def text_of(path: Path) -> str:
        return _tag("pre", path.read_text(encoding="utf-8", errors="replace")) if path.exists() else ""

    run = recorded_run(exp)
    parts = [
        _tag("h1", f"Speaker verification results: {exp.resolve().name}"),
        _tag("strong", f"{run['doubt']}. The settings below may not be theirs.") if run["doubt"] else "",
        text_of(exp / "data" / "prepared.txt"),
        _tag(
            "p",
            f"DCFs are raw, for costs {describe_costs(vars(costs))}. Thresholds come from dev, so only eval's actual "
            "DCF is a test. Brackets are 95% intervals from a bootstrap over speakers.",
        ),
    ]
    for title, systems in tables:
        own = [result for system in systems for result in results if result.system == system]
        parts += [_tag("h2", title), _figures(own)]
        parts += ['<div class="pair">', *(_image("det", own, name, costs) for name in TESTED), "</div>"]
    parts += [_tag("h2", "Score distributions"), _image("scores", results, "eval", costs)]
    parts += [_tag("h2", "Worst errors"), *map(_worst, results)]
    parts += [_tag("h2", "Lists"), _lists(exp)]
    parts += [_tag("h2", "Settings"), _tag("pre", run["settings"]), *(_tag("p", own) for own in stamps.departures(exp))]
    parts += [_tag("h2", "Time per stage"), _tag("p", "Of all the work kept in this folder."), _stages(exp)]
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><style>{STYLE}</style>'
    body = "\n".join([*parts, _tag("p", f"spkv {__version__}, code {stamps.code_digest()}")])
    return (
        f'<!doctype html><html lang="en"><head>{head}{_tag("title", "spkv results")}</head><body>{body}</body></html>\n'
    )
