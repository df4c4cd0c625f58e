from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import firwin, resample_poly

from modeling_ecg_mamba.resampling import resample


@given(up=st.integers(1, 120), down=st.integers(1, 120), time=st.sampled_from([1, 2, 7, 500, 1201]))
def test_resampling_matches_scipy(up, down, time):
    ratio, signal = Fraction(up, down), np.random.default_rng(time).normal(size=(2, time))
    signal = (signal - signal.mean(1, keepdims=True)).astype(np.float32)
    factor = max(ratio.as_integer_ratio())
    low_pass = firwin(48 * factor + 1, 0.9 / factor, window=("kaiser", 8.0))
    expected = resample_poly(signal, up, down, 1, low_pass, padtype="edge")
    np.testing.assert_allclose(resample(signal, ratio, 0.9), expected, atol=1e-5)
