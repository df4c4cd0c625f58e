"""Filtering and resampling by the cosine transform, which mirrors a stretch at both its ends."""

import functools

import numpy as np
from scipy import fft
from scipy.signal import butter, sosfreqz

from .records import Signal

DIAGNOSTIC_BAND = (0.5, 150.0)  # Hz
HIGHEST_SHARE = 0.45  # of the sampling rate, that a band may reach


def to_spectrum(signal: Signal) -> Signal:
    """Coefficient k of a stretch of s seconds is at k / 2s Hz, at any rate."""
    return fft.dct(signal, norm="forward")


def from_spectrum(spectrum: Signal, length: int | None = None) -> Signal:
    """The signal, resampled to `length` samples over the same time."""
    return fft.idct(spectrum, n=length, norm="forward")


@functools.lru_cache(maxsize=128)
def band_sections(band: tuple[float, ...], rate: float) -> np.ndarray:
    return butter(2, [band[0], min(band[1], HIGHEST_SHARE * rate)], "band", fs=rate, output="sos")


@functools.lru_cache(maxsize=128)
def band_gains(band: tuple[float, ...], rate: float, length: int) -> Signal:
    """What a Butterworth band-pass of design order 2, run both ways, does to a spectrum."""
    return np.square(np.abs(sosfreqz(band_sections(band, rate), length)[1]), dtype=np.float32)
