"""Polyphase resampling, and bridging missing samples so that filters do not spread them."""

import functools
from fractions import Fraction

import numpy as np
from scipy.signal import firwin, resample_poly

from .records import Signal


def rate_ratio(source: float, target: float) -> Fraction:
    """target / source within 0.1%. Going back by its inverse restores the timing exactly."""
    if target > source:
        return 1 / rate_ratio(target, source)
    return Fraction(target / source).limit_denominator(1000)


@functools.lru_cache(maxsize=32)
def _low_pass(factor: int) -> Signal:
    # Sharper than SciPy's default, so that a 100 Hz record keeps its band up to 45 Hz.
    return firwin(48 * factor + 1, 1 / factor, window=("kaiser", 8.0)).astype(np.float32)


def resample(signal: Signal, ratio: Fraction) -> Signal:
    """Resample the last axis to `ceil(time * ratio)` samples, the first staying in place."""
    if ratio == 1:
        return signal
    up, down = ratio.as_integer_ratio()
    offset = signal.mean(-1, keepdims=True, dtype=np.float64).astype(np.float32)
    # Without its offset, which would come out as ripple.
    out = resample_poly(signal - offset, up, down, -1, _low_pass(max(up, down)), padtype="edge")
    return out + offset


def bridge_gaps(lead: Signal) -> Signal:
    """One lead, with straight lines in place of its missing samples."""
    missing = np.isnan(lead)
    if not missing.any():
        return lead
    if missing.all():
        return np.zeros_like(lead)
    edges = np.flatnonzero(np.diff(missing))
    banks = np.unique(edges + missing[edges])  # the real samples beside a gap
    bridged = lead.copy()
    bridged[missing] = np.interp(np.flatnonzero(missing), banks, lead[banks])
    return bridged
