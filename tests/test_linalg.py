import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spkv import linalg


@given(st.lists(st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1) | st.integers(-(2**61), 2**61)))
def test_sorting_integers_is_a_stable_sort(keys):
    ordered, order = linalg.sort_integers(np.array(keys, np.int64))
    assert ordered.tolist() == sorted(keys)
    assert order.tolist() == sorted(range(len(keys)), key=keys.__getitem__)


@pytest.mark.parametrize("share", [0, 0.002, 0.02, 0.5])
def test_products_where_they_are_wanted(share, rng):
    left, right = rng.normal(size=(90, 300)).astype(np.float32), rng.normal(size=(900, 300)).astype(np.float32)
    wanted = rng.random((90, 900)) < share
    exact = left.astype(float) @ right.T
    np.testing.assert_allclose(linalg.wanted_products(left, right, wanted)[wanted], exact[wanted], atol=1e-4)
