"""Polyphase resampling, and bridging missing samples so that filters do not spread them."""

import functools
import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import firwin

from .records import Signal, runs

DROP_SECONDS = 0.03  # about the time from an R peak back to the baseline


def rate_ratio(source: float, target: float) -> Fraction:
    """target / source within 0.1%. Going back by its inverse restores the timing exactly."""
    if target > source:
        return 1 / rate_ratio(target, source)
    return Fraction(target / source).limit_denominator(1000)


@functools.lru_cache(maxsize=32)
def _phases(up: int, down: int, band: float) -> tuple[Signal, int]:
    """The weights that make `up` samples from `down` and their neighbours, and their reach back."""
    # Sharper than SciPy's default, so that a 100 Hz record keeps its band up to 45 Hz.
    half = 24 * max(up, down)
    low_pass = up * firwin(2 * half + 1, band / max(up, down), window=("kaiser", 8.0))
    inputs = np.arange(-(half // up), ((up - 1) * down + half) // up + 1)
    taps = 1 + half + down * np.arange(up)[:, None] - up * inputs
    return np.pad(low_pass, 1).astype(np.float32).take(taps, mode="clip"), half // up


def resample(signal: Signal, ratio: Fraction, band: float = 1.0) -> Signal:
    """Resample the last axis to `ceil(time * ratio)` samples, the first staying in place.

    `band` is the filter's cutoff, as a share of the lower rate's Nyquist frequency.
    """
    if ratio == 1:
        return signal
    up, down = ratio.as_integer_ratio()
    offset = signal.mean(-1, keepdims=True, dtype=np.float64).astype(np.float32)
    (phases, reach), time = _phases(up, down, band), signal.shape[-1]
    blocks, size = -(-time // down), phases.shape[1]
    padded = np.empty((*signal.shape[:-1], blocks * down + size), np.result_type(signal, offset))
    inner = padded[..., reach : reach + time]
    np.subtract(signal, offset, out=inner)  # or the offset would come out as ripple
    padded[..., :reach], padded[..., reach + time :] = inner[..., :1], inner[..., -1:]
    # SciPy's resample_poly, as dot products: its own loop is not vectorised.
    windows = sliding_window_view(padded, size, -1)[..., : blocks * down : down, None, :]
    out = np.vecdot(windows, phases).reshape(*signal.shape[:-1], -1)
    return out[..., : -(-time * up // down)] + offset


def resample_with_gaps(signal: Signal, source: float, target: float, band: float = 1.0) -> Signal:
    """(leads, time) from one rate to another. Missing samples stay missing, and do not spread."""
    if (ratio := rate_ratio(source, target)) == 1:
        return signal
    out = np.empty((len(signal), math.ceil(signal.shape[1] * ratio)), np.float32)
    for resampled, lead in zip(out, signal, strict=True):
        resampled[:] = resample(bridge_gaps(lead, source), ratio, band)
        if (missing := np.isnan(lead)).any():
            before = np.arange(len(resampled)) * ratio.denominator // ratio.numerator
            resampled[missing[before]] = np.nan
    return out


def bridge_gaps(lead: Signal, sampling_rate: float, level: Any = np.nanmedian) -> Signal:
    """One lead, with straight lines in place of its missing samples.

    A long gap first drops to the `level` of the second on each side. A line from the top of a beat
    would look like an electrode's pop, and take the rest of that beat with it.
    """
    missing = np.isnan(lead)
    if not missing.any():
        return lead
    if missing.all():
        return np.zeros_like(lead)
    bridged, drop, second = lead.copy(), round(DROP_SECONDS * sampling_rate), round(sampling_rate)
    gaps = runs(missing)
    for start, stop in gaps[gaps[:, 1] - gaps[:, 0] > 2 * drop]:
        if start > 0:
            bridged[start + drop - 1] = level(lead[max(0, start - second) : start])
        if stop < len(lead):
            bridged[stop - drop] = level(lead[stop : stop + second])
    missing = np.isnan(bridged)
    edges = np.flatnonzero(np.diff(missing))
    banks = np.unique(edges + missing[edges])  # the known samples beside a gap
    bridged[missing] = np.interp(np.flatnonzero(missing), banks, bridged[banks])
    return bridged
