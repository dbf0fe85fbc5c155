import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spkv.deploy.domain import pooled
from spkv.deploy.judging import Judgement
from spkv.deploy.versions import JOINED, PIECE, Version, plan_trials, versions

LLRS = np.linspace(-40, 40, 161)


@given(caution=st.floats(0, 50), strangeness=st.floats(0, 100), threshold=st.floats(-5, 10))
def test_doubt_only_shrinks_and_never_gives_another_confident_answer(caution, strangeness, threshold):
    judgement = Judgement({}, {}, LLRS, np.full(161, caution), np.full(161, strangeness))
    llrs, decisions = judgement.llrs, judgement.decisions(threshold)
    assert (np.abs(llrs) <= np.abs(LLRS)).all() and (np.sign(llrs) == np.sign(LLRS)).all() and (np.diff(llrs) > 0).all()
    assert (np.minimum(llrs, LLRS)[decisions == "accept"] >= threshold).all()
    assert (np.maximum(llrs, LLRS)[decisions == "reject"] < threshold).all()
    assert strangeness < 1 or (set(decisions) == {"unsure"} and np.abs(llrs).max() < 1)


def test_familiar_audio_keeps_its_llr():
    judgement = Judgement({}, {}, LLRS, np.zeros(161), np.full(161, 0.5))
    assert np.array_equal(judgement.llrs, LLRS) and set(judgement.decisions(2)) == {"accept", "reject"}


def test_pooling_adds_amounts_averages_the_rest_and_keeps_the_worst_cause():
    conditions = {
        "seconds": np.array([1.0, 2, 4]),
        "strangeness": np.array([3.0, 1, 5]),
        "channel": np.array([[0.0, 2], [4, 6], [2, 2]]),
        "cause": np.array([7, 8, 9]),
    }
    sides = pooled(conditions, [np.array([1, 0]), np.array([1]), np.arange(3)])
    assert {name: values.tolist() for name, values in sides.items()} == {
        "seconds": [3, 2, 7],
        "strangeness": [2, 1, 3],
        "channel": [[2, 4], [4, 6], [2, 10 / 3]],
        "cause": [7, 8, 9],
    }


@given(seed=st.integers(0, 1000), sessions=st.lists(st.integers(0, 2), min_size=1, max_size=6))
def test_a_true_pair_never_shares_a_session(seed, sessions):
    rng, made = np.random.default_rng(seed), []
    for speaker in range(3):  # each sample says which session it comes from
        recordings = [session + 0.1 * rng.random(rng.integers(200, 2000), np.float32) for session in sessions]
        made += [(version, speaker) for version in versions(recordings, sessions, 100, 6, seed, rng)]
    marks = np.array([(*version[1:], speaker, 0) for version, speaker in made])
    rows = dict(zip((*Version._fields[1:], "speaker", "sex"), marks.T))
    plan = plan_trials(rows | {"seconds": np.array([len(version.samples) / 100 for version, _ in made])}, rng)
    held = [set() if version.channel else set(version.samples.astype(int).tolist()) for version, _ in made]
    assert np.array_equal(plan.is_target, rows["speaker"][plan.first] == rows["speaker"][plan.test])
    assert plan.is_target.any() == (len(set(sessions)) > 1) and not plan.is_target.all()
    for model, test in zip(plan.model[plan.is_target], plan.test[plan.is_target]):
        assert not any(held[member] & held[test] for member in plan.members[model])
    assert not np.isin(rows["cut"][plan.test[plan.plain]], (PIECE, JOINED)).any()
