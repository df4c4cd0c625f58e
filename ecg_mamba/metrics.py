"""Measures of denoising quality."""

import numpy as np
from numpy.typing import ArrayLike


def snr(clean: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    """The SNR in dB along the last axis, over the samples that neither side is missing."""
    error = np.square(clean - estimate, dtype=np.float64)
    power = np.where(np.isnan(error), 0, np.square(clean, dtype=np.float64)).sum(-1)
    return 10 * np.log10(power / np.nansum(error, -1))


def mean_with_interval(values: ArrayLike, patients: ArrayLike) -> tuple[float, float, float]:
    """The mean and its 95% percentile interval, from 1,000 seeded resamples of the patients."""
    _, patient = np.unique(patients, return_inverse=True)
    sums, counts = np.bincount(patient, values), np.bincount(patient)
    draws = np.random.default_rng(0).integers(len(sums), size=(1000, len(sums)))
    low, high = np.percentile(sums[draws].sum(1) / counts[draws].sum(1), [2.5, 97.5])
    return float(sums.sum() / counts.sum()), float(low), float(high)
