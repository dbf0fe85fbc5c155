"""Fitting a system to a set of recordings, and measuring the result on speakers that the fit has not seen."""

from dataclasses import dataclass, replace

import numpy as np

from spkv.corpora.split import by_speaker, of_speakers, thinned
from spkv.deploy.domain import Domain, Familiar, References, pooled
from spkv.deploy.evidence import Audition, Evidence
from spkv.deploy.judging import judge
from spkv.deploy.references import make_references, with_weights
from spkv.deploy.system import System
from spkv.deploy.versions import kind_of
from spkv.errors import DataError
from spkv.flow.batches import Report
from spkv.io.datadir import DataSet
from spkv.parallel import thread_each
from spkv.protocols import Array, Rows, select
from spkv.scoring.calibration import Examples, fit_calibration
from spkv.scoring.familiarity import FOLDS, Region, fit_region
from spkv.scoring.metrics import Costs

MOST_RECORDINGS = 400
PER_SPEAKER = 16
MOST_REPEATED = 100  # speakers with several sessions
MOST_OTHERS = 100
FEWEST_UNLABELLED = 10  # people
FEWEST_DEGRADED = 100  # versions of a kind; fewer give a region so vague that it would pass anything


@dataclass(frozen=True)
class Rate:
    rate: float
    trials: int
    upper: float  # two standard errors up, over the enrolled speakers; no lower than their number can show


@dataclass(frozen=True)
class Rates:
    speakers: int
    repeated: int  # those with true pairs
    misses: Rate | None
    false_accepts: Rate | None


def chosen_recordings(data: DataSet) -> DataSet:
    """As many as a calibration gains from."""
    groups = by_speaker(data)
    repeated = {name for name, own in groups.items() if len({data.labels.session(r.id) for r in own}) > 1}
    if len(repeated) < 2 and len(groups) < FEWEST_UNLABELLED:
        raise DataError(
            f"too few people: there are {len(groups)}, {len(repeated)} of them with two or more sessions; "
            f"calibration needs {FEWEST_UNLABELLED} people, or 2 with two sessions each"
        )
    kept = [
        data.labels.speakers[recording.id]
        for names, most in ((repeated, MOST_REPEATED), (set(groups) - repeated, MOST_OTHERS))
        for recording in thinned(of_speakers(data, names), most, 1).recordings
    ]
    return thinned(of_speakers(data, kept), MOST_RECORDINGS, PER_SPEAKER)


def _fit_familiar(rows: Rows) -> Familiar:
    kinds, regions = kind_of(rows["channel"]), list[tuple[Region, Region]]()
    for own in (select(rows, np.flatnonzero(kinds == kind)) for kind in np.unique(kinds)):
        if not regions or (len(own["speaker"]) >= FEWEST_DEGRADED and len(set(own["speaker"])) > 1):
            by_traits, by_probes = (
                fit_region(own[view], own["seconds"], own["speaker"]) for view in ("traits", "probes")
            )
            regions.append((by_traits, by_probes))
    return Familiar(tuple(regions))


def _sides(evidence: Evidence, conditions: Rows, trials: Array) -> tuple[Rows, Rows]:
    plan = evidence.plan
    return select(pooled(conditions, plan.members), plan.model[trials]), select(conditions, plan.test[trials])


def fit_domain(evidence: Evidence, seen: Array, references: References, costs: Costs) -> Domain:
    """From the versions of the mask `seen`."""
    rows, plan = evidence.rows, evidence.plan
    familiar = _fit_familiar(select(rows, np.flatnonzero(seen)))
    conditions = familiar.conditions(rows)
    del conditions["position"]  # large, and of no use here
    trials = np.flatnonzero(seen[plan.first] & seen[plan.test])
    speakers = rows["speaker"][np.column_stack([plan.first, plan.test])[trials]]
    calibration = fit_calibration(
        Examples(evidence.scores[trials], *_sides(evidence, conditions, trials), speakers), costs
    )
    return Domain(references, familiar, calibration, 1.2 * float(rows["seconds"].max()))


def _rate(errors: Array, speaker: Array, draws: int) -> Rate | None:
    """`draws` is the number of independent trials, for the rule of three."""
    if not len(errors):
        return None
    rate, people = float(errors.mean()), np.unique(speaker, return_inverse=True)[1]
    deviation = np.linalg.norm(np.bincount(people, errors - rate)) / len(errors)
    return Rate(rate, len(errors), min(1.0, max(rate + 2 * float(deviation), 3 / draws)))


def cross_validate(evidence: Evidence, references: References, costs: Costs) -> Rates:
    """Trials between whole recordings, each judged by a fit that never saw its enrolled speaker."""
    plan, speaker = evidence.plan, np.unique(evidence.rows["speaker"], return_inverse=True)[1]
    enrolled, people = speaker[plan.first], int(speaker.max()) + 1
    repeated = len(set(enrolled[plan.is_target]))
    if people < FOLDS:
        return Rates(people, repeated, None, None)
    accepted = np.zeros(len(enrolled), bool)

    def work(fold: int) -> None:
        domain = fit_domain(evidence, speaker % FOLDS != fold, references, costs)
        trials = np.flatnonzero(plan.plain & (enrolled % FOLDS == fold))
        sides = _sides(evidence, domain.familiar.conditions(evidence.rows), trials)
        accepted[trials] = judge(domain, evidence.scores[trials], *sides).decisions(costs.bayes_threshold) == "accept"

    thread_each(work, range(FOLDS))
    true, strangers = plan.plain & plan.is_target, plan.plain & ~plan.is_target
    pairs = len(np.unique(np.sort([enrolled[strangers], speaker[plan.test[strangers]]], axis=0), axis=1).T)
    misses = _rate(~accepted[true], enrolled[true], repeated)
    return Rates(people, repeated, misses, _rate(accepted[strangers], enrolled[strangers], pairs))


def calibrate(system: System, audition: Audition, costs: Costs, only: str, report: Report) -> tuple[System, Rates]:
    system = replace(system, domain=None)
    cohort = audition.cohort(system)
    system = with_weights(system, cohort, costs)
    references = make_references(system, cohort)
    evidence = audition.gather(system, references, cohort, report)
    domain = fit_domain(evidence, np.ones(len(evidence.rows["speaker"]), bool), references, costs)
    return replace(system, domain=replace(domain, only=only)), cross_validate(evidence, references, costs)
