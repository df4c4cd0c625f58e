"""Denoisers that need no training. Each takes (leads, time) and its rate."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.signal import butter, sosfiltfilt

from modeling_ecg_mamba.records import Signal
from modeling_ecg_mamba.spectra import band_sections

from ..targets import BAND


def butterworth(signal: Signal, rate: float, band: tuple[float, float] = BAND) -> Signal:
    return sosfiltfilt(band_sections(band, rate), signal).astype(np.float32)


def high_pass(signal: Signal, rate: float) -> Signal:
    """The QT benchmark's IIR filter."""
    return sosfiltfilt(butter(4, 0.67, "high", fs=rate, output="sos"), signal).astype(np.float32)


def wavelet_shrinkage(signal: Signal, rate: float, band: tuple[float, float] = BAND) -> Signal:
    """BayesShrink on sym8, with the noise level from the finest details, and then the band."""
    import pywt

    coarse, *details = pywt.wavedec(signal, "sym8", level=int(np.log2(rate / 15)))
    noise = (np.median(np.abs(details[-1]), axis=-1, keepdims=True) / 0.6745) ** 2
    for each in details:
        threshold = noise / np.sqrt(np.maximum(each.var(-1, keepdims=True) - noise, 1e-12))
        each[:] = np.sign(each) * np.maximum(np.abs(each) - threshold, 0)
    restored = pywt.waverec([coarse, *details], "sym8")
    return butterworth(restored[..., : signal.shape[-1]], rate, band)


def neurokit(signal: Signal, rate: float, method: str = "neurokit") -> Signal:
    import neurokit2

    return np.stack([neurokit2.ecg_clean(lead, round(rate), method) for lead in signal])


CLASSICAL: dict[str, Callable[[Signal, float], Signal]] = {
    "unchanged": lambda signal, rate: signal,
    "butterworth": butterworth,
    "high-pass": high_pass,
    "wavelet": wavelet_shrinkage,
    "neurokit2": neurokit,
    "neurokit2-biosppy": partial(neurokit, method="biosppy"),
}
