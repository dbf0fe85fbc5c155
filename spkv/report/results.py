"""Every system's figures on dev and eval. Thresholds come from dev."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spkv.errors import about
from spkv.flow.evaluation import scores_for, trial_speakers
from spkv.io.trials import Trials, read_key
from spkv.protocols import Array
from spkv.scoring import bootstrap
from spkv.scoring.metrics import Costs, Roc, evaluate, require_both

TESTED = ("dev", "eval")
ROUNDS = 1000


@dataclass(frozen=True)
class Result:
    system: str
    set: str
    key: Trials
    scores: Array
    sexes: Array
    figures: dict[str, Any]


def measure(
    exp: Path, systems: Sequence[str], calibrated: Sequence[str], costs: Costs, drop_missing: bool
) -> list[Result]:
    """The threshold is the one of lowest DCF on dev, or the Bayes threshold for a system calibrated on dev."""
    results, thresholds = [], dict.fromkeys(calibrated, costs.bayes_threshold)
    for name in TESTED:
        key_path = exp / "data" / name / "trials"
        whole = read_key(key_path)
        speakers = trial_speakers(whole, key_path, key_path.parent)
        for system in systems:
            key, scores = scores_for(whole, key_path, exp / "scores" / f"{system}.{name}", drop_missing)
            with about(key_path):
                require_both(key.values)
            own = speakers if len(key) == len(whole) else trial_speakers(key, key_path, key_path.parent)
            if system not in thresholds:
                thresholds[system] = Roc.of(scores, key.values).min_dcf(costs)[1]
            figures = evaluate(scores, key.values, [costs], thresholds[system])
            resampled = bootstrap.resampled_figures(scores, key.values, own.model, own.test, costs, ROUNDS, 0)
            figures |= {"intervals": bootstrap.intervals(resampled), "dropped": len(whole) - len(key)}
            results.append(Result(system, name, key, scores, own.sex, figures))
    return sorted(results, key=lambda result: systems.index(result.system))


def as_tsv(results: Iterable[Result]) -> str:
    rows = [(r.system, r.set, *(f"{r.figures[name]:.6f}" for name in ("eer", "min_dcf", "act_dcf"))) for r in results]
    return "".join("\t".join(row) + "\n" for row in [("system", "set", "eer", "min_dcf", "act_dcf"), *rows])


def as_text(results: Sequence[Result], systems: Sequence[str]) -> str:
    figures = {(result.system, result.set): result.figures for result in results}
    width = max(map(len, [*systems, "system"]))
    lines = [
        f"{'system':<{width}}" + "".join(f"  {name + ' EER %':>12} {'minDCF':>7} {'actDCF':>7}" for name in TESTED)
    ]
    for system in systems:
        own = [figures[system, name] for name in TESTED]
        cells = [f"  {100 * f['eer']:12.2f} {1000 * f['min_dcf']:7.1f} {1000 * f['act_dcf']:7.1f}" for f in own]
        dropped = " + ".join(f"{f['dropped']:,}" for f in own)
        lines.append(f"{system:<{width}}{''.join(cells)}" + f"  ({dropped} trials dropped)" * (dropped != "0 + 0"))
    return "\n".join(lines)
