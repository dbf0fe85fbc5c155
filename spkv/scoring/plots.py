"""DET curves and score distributions. Line styles, markers and hatching tell things apart without colour."""

from dataclasses import dataclass
from io import BytesIO
from statistics import NormalDist
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from spkv.protocols import Array
from spkv.scoring.metrics import Costs, Roc

TICKS = (0.001, 0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 40, 60, 80, 95)  # percent
COLOURS = ("#000000", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
DASHES = (
    "-",
    (0, (5, 2)),
    (0, (1, 1.2)),
    (0, (6, 1.5, 1, 1.5)),
    (0, (2.5, 2.5)),
    (0, (4, 1, 1, 1, 1, 1)),
    (0, (10, 2)),
)
STYLE: Any = {
    "text.parse_math": False,  # names stay text
    "svg.hashsalt": "spkv",  # equal plots give equal files
    "axes.titley": 1,  # spares measuring every label to place the title
}


@dataclass(frozen=True)
class Curve:
    name: str
    scores: Array
    is_target: Array
    threshold: float | None = None


def _deviate(rates: Array) -> Array:
    return np.array(list(map(NormalDist().inv_cdf, np.clip(rates, 1e-9, 1 - 1e-9).ravel().tolist())))


def _thinned(roc: Roc) -> Array:
    """The points of a curve that differ visibly."""
    odds = [np.log((rates + 1e-9) / (1 - rates + 1e-9)) for rates in (roc.miss, roc.false_alarm)]
    return np.unique((odds[0] - odds[1]) // 0.02, return_index=True)[1]


def det_figure(curves: list[Curve], costs: Costs, title: str = "") -> Figure:
    figure = Figure((7.6, 5.4), layout="constrained")
    axes = figure.subplots()
    handles: list[Line2D] = []
    marked: list[tuple[Any, dict[str, Any]]] = []
    style: dict[str, Any]
    for number, curve in enumerate(curves):
        roc = Roc.of(curve.scores, curve.is_target)
        colour, points = COLOURS[(number + number // len(DASHES)) % len(COLOURS)], _thinned(roc)
        style = {"color": colour, "linestyle": DASHES[number % len(DASHES)], "linewidth": 1.4 + number // len(DASHES)}
        handles += axes.plot(_deviate(roc.false_alarm[points]), _deviate(roc.miss[points]), **style)
        for threshold, marker, face in (roc.min_dcf(costs)[1], "o", "white"), (curve.threshold, "x", colour):
            if threshold is not None:
                marked.append((roc.rates(threshold)[::-1], {"marker": marker, "color": colour, "mfc": face}))
    finest = min(100 / (~curve.is_target).sum() for curve in curves)
    low = max([TICKS[0], *(tick for tick in TICKS[:3] if tick <= max(finest, 0.01))])
    worst = max([40, *(100 * rate for rates, _ in marked for rate in rates)])
    high = min([TICKS[-1], *(tick for tick in TICKS if tick > worst)])
    for rates, style in marked:  # a point beyond the axes is drawn on their edge
        axes.plot(
            *_deviate(np.clip(rates, low / 100, high / 100)), markersize=7, mew=1.5, clip_on=False, zorder=3, **style
        )
    ticks = [tick for tick in TICKS if low <= tick <= high]
    places, labels = _deviate(np.array(ticks) / 100), [f"{tick:g}" for tick in ticks]
    axes.set(xlim=places[[0, -1]], ylim=places[[0, -1]], aspect="equal", title=title)
    axes.set_xticks(places, labels, fontsize=8)
    axes.set_yticks(places, labels, fontsize=8)
    axes.set(xlabel="False alarms (%)", ylabel="Misses (%)")
    axes.grid(color="0.88")
    keys = {"minimum DCF": "o"} | ({"actual DCF": "x"} if any(c.threshold is not None for c in curves) else {})
    handles += [
        Line2D([], [], linestyle="", marker=marker, color="k", mfc="white", mew=1.5) for marker in keys.values()
    ]
    names = [f" {name}" for name in (*(curve.name for curve in curves), *keys)]  # a leading _ would hide one
    figure.legend(handles, names, loc="outside right center", handlelength=3.5, frameon=False)
    return figure


def scores_figure(curves: list[Curve], costs: Costs, title: str = "") -> Figure:
    columns = min(2, len(curves))
    rows = -(-len(curves) // columns)
    figure = Figure((max(6, 4.2 * columns), 0.9 + 2 * rows), layout="constrained")
    legend: dict[str, Any] = {}
    styles: dict[str, Any] = {
        "nontargets": {"fill": True, "color": "0.75"},
        "targets": {"hatch": "////", "color": COLOURS[1]},
    }
    for number, curve in enumerate(curves, 1):
        axes = figure.add_subplot(rows, columns, number)
        edges = np.histogram_bin_edges(curve.scores, 60)
        for (name, style), own in zip(styles.items(), (~curve.is_target, curve.is_target)):
            legend[name] = axes.stairs(np.histogram(curve.scores[own], edges, density=True)[0], edges, **style)
        best = Roc.of(curve.scores, curve.is_target).min_dcf(costs)[1]
        legend["minimum DCF"] = axes.axvline(best, color="k", linestyle=":")
        if curve.threshold is not None:
            legend["threshold"] = axes.axvline(curve.threshold, color=COLOURS[2], linestyle="--")
        axes.set(title=curve.name, xlabel="score", ylabel="density", yticks=[])
    figure.suptitle(title)
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=4, frameon=False)
    return figure


def render(kind: str, curves: list[Curve], costs: Costs, title: str, image_format: str) -> bytes:
    """`kind` is det or scores."""
    image = BytesIO()
    with matplotlib.rc_context(STYLE):
        figure = {"det": det_figure, "scores": scores_figure}[kind](curves, costs, title)
        figure.savefig(image, format=image_format, dpi=110, bbox_inches="tight")
    return image.getvalue()
