import json
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llreval.quick_eval import tarnon_2_eer_cllr_mincllr

from spkv import api
from spkv.scoring import bootstrap
from spkv.scoring.metrics import Costs, Roc
from tests import naive
from tests.helpers import refusal, spkv, write

tied_scores = st.lists(st.integers(-5, 5), min_size=1, max_size=30)


def labelled(targets, nontargets):
    return np.array([*targets, *nontargets], float), np.arange(len(targets) + len(nontargets)) < len(targets)


def files(targets, nontargets):
    rows = list(enumerate(zip(*labelled(targets, nontargets))))
    write("scores", "".join(f"m t{i} {score}\n" for i, (score, _) in reversed(rows)))
    write("key", "".join(f"m t{i} {'target' if label else 'nontarget'}\n" for i, (_, label) in rows))


def figures(options=""):
    return json.loads(spkv("eval --json", options, "scores key").stdout)


def test_interleaved_scores():
    files([1, 3], [0, 2])
    found = figures("--threshold 1.5")
    assert (found["eer"], found["min_dcf"], found["min_dcf_normalised"]) == pytest.approx((0.5, 0.05, 0.5))
    assert (found["targets"], found["nontargets"], found["min_dcf_threshold"]) == (2, 2, 2.5)
    assert found["act_dcf"] == pytest.approx(0.05 + 0.495)
    assert "0.05000 raw, 0.5000 normalised" in spkv("eval scores key").stdout


def test_equal_scores_and_several_operating_points():
    files([2, 2], [2, 2, 2])
    found = figures("--costs 10,1,0.01 --costs 1,1,0.7")
    assert found["eer"] == 0.5
    assert [point["min_dcf"] for point in found["operating_points"]] == pytest.approx([0.1, 0.3])
    assert [point["min_dcf_normalised"] for point in found["operating_points"]] == pytest.approx([1, 1])


@given(tied_scores, tied_scores, st.floats(0.01, 0.99))
def test_figures_match_a_sweep_of_thresholds(targets, nontargets, prior):
    scores, labels = labelled(targets, nontargets)
    costs, (miss, false_alarm) = Costs(2, 1, prior), naive.error_rates(scores, labels)
    found = api.evaluate(scores, labels, costs)
    assert found["min_dcf"] == pytest.approx((2 * prior * miss + (1 - prior) * false_alarm).min())
    assert found["eer"] == pytest.approx(np.interp(0, miss - false_alarm, false_alarm))
    assert api.evaluate(scores, labels, costs, found["min_dcf_threshold"])["act_dcf"] == pytest.approx(found["min_dcf"])
    assert api.evaluate(scores[::-1], labels[::-1], costs) == found


@given(tied_scores, tied_scores)
def test_cllr_matches_llreval(targets, nontargets):
    found = api.evaluate(*labelled(targets, nontargets))
    expected = tarnon_2_eer_cllr_mincllr(np.array(targets, float), np.array(nontargets, float))[1:]
    assert (found["cllr"], found["min_cllr"]) == pytest.approx(expected, abs=1e-9)


def test_eer_agrees_with_llreval_and_kaldi(rng, kaldi):
    """llreval takes the ROC's convex hull, which can only be lower; Kaldi takes a step, to four digits."""
    targets, nontargets = rng.normal(2.5, 1, 3000), rng.normal(0, 1, 20000)
    ours = api.evaluate(*labelled(targets, nontargets))["eer"]
    assert 0 <= ours - tarnon_2_eer_cllr_mincllr(targets, nontargets)[0] < 0.002
    text = "".join(f"{s} target\n" for s in targets) + "".join(f"{s} nontarget\n" for s in nontargets)
    theirs = subprocess.run([kaldi / "compute-eer", "-"], input=text, text=True, capture_output=True, check=True)
    assert float(theirs.stdout) / 100 == pytest.approx(ours, abs=1 / 3000 + 5e-5)


def test_a_trial_without_a_score():
    files([1, 3], [0, 2])
    write("scores", "m T0.wav 1\nm t1 3\nm t2 0\nm t3 2\n")
    message = refusal("eval scores key")
    assert "no score for 1 of the 4 trials" in message and "t0 and T0.wav differ only by case or extension" in message
    assert (figures("--drop-missing")["dropped"], figures("--drop-missing")["targets"]) == (1, 1)
    assert "1 dropped" in spkv("eval --drop-missing scores key").stdout


def test_a_key_needs_both_kinds():
    files([1, 3], [])
    assert "key: there are 2 target and 0 nontarget" in refusal("eval scores key")


def test_figures_per_condition():
    files([1, 3], [0, 2])
    write("rooms", "t0 quiet\nt2 quiet\nt1 loud\nt3 loud\n")
    assert {name: own["eer"] for name, own in figures("--conditions rooms")["conditions"].items()} == {
        "loud": 0,
        "quiet": 0,
    }


def test_a_resampling_is_the_figures_of_repeated_trials(rng):
    model, test = rng.integers(6, size=(2, 400))
    labels = model == test
    scores = rng.normal(1.5 * labels, 1).round(1)
    for number, row in enumerate(bootstrap.resampled_figures(scores, labels, model, test, Costs(), 5, 3)):
        draws = np.bincount(np.random.default_rng([3, number]).integers(6, size=6), minlength=6)
        repeats = np.where(labels, draws[model], draws[model] * draws[test])
        roc = Roc.of(scores.repeat(repeats), labels.repeat(repeats))
        assert tuple(row) == pytest.approx((roc.eer(), roc.min_dcf(Costs())[0]))


def test_a_resampling_without_both_kinds_of_trial_is_drawn_again():
    model, test = np.array([[0, 0, 1, 2], [0, 1, 2, 0]])  # most draws lack the target or every nontarget
    figures = bootstrap.resampled_figures(np.array([2.0, 1, 0, 1]), model == test, model, test, Costs(), 200, 0)
    np.testing.assert_array_equal(figures, np.zeros((200, 2)))


def test_intervals_and_paired_comparison(corpus, rng):
    key = [line.split() for line in (corpus / "dev/trials").read_text().splitlines()]
    for name, gap in ("good", 3), ("bad", 0.3):
        write(name, "".join(f"{m} {t} {rng.normal(gap * (label == 'target'))}\n" for m, t, label in key))
    arguments = "--bootstrap 200 --compare bad --data", corpus / "dev", "good", corpus / "dev/trials"
    found = json.loads(spkv("eval --json", *arguments).stdout)
    assert found["intervals"]["eer"][0] < found["eer"] < found["intervals"]["eer"][1]
    assert found["comparison"]["eer"]["interval"][1] < 0 and set(found["conditions"]) == {"sex=f", "sex=m"}
    assert "paired EER" in spkv("eval", *arguments).stdout
