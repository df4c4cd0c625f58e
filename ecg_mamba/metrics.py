"""Measures of quality, and their intervals over patients."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata


def snr(clean: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    """The SNR in dB along the last axis, over the samples that neither side is missing."""
    error = np.square(clean - estimate, dtype=np.float64)
    power = np.where(np.isnan(error), 0, np.square(clean, dtype=np.float64)).sum(-1)
    return 10 * np.log10(power / np.nansum(error, -1))


def auroc(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The AUROC of each column of (records, labels), without NaN labels. NaN if all are alike."""
    # From ranks: scikit-learn's checks would take minutes over a bootstrap.
    known, labels = labels == labels, labels == 1
    positives, ranks = labels.sum(0), rankdata(np.where(known, scores, np.inf), axis=0)
    wins = (ranks * labels).sum(0) - positives * (positives + 1) / 2
    pairs = positives * (known.sum(0) - positives)
    return wins / np.where(pairs > 0, pairs, np.nan)


def with_interval(
    statistic: Callable[[np.ndarray], float], patients: ArrayLike
) -> tuple[float, float, float]:
    """A statistic of row indices, and its 95% interval from 1,000 seeded resamples of patients."""
    names, patient = np.unique(patients, return_inverse=True)
    rows, count = np.arange(len(patient)), len(names)
    draws = np.random.default_rng(0).integers(count, size=(1000, count))
    values = [statistic(rows.repeat(np.bincount(draw, minlength=count)[patient])) for draw in draws]
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(statistic(rows)), float(low), float(high)


def mean_with_interval(values: ArrayLike, patients: ArrayLike) -> tuple[float, float, float]:
    array = np.asarray(values)
    return with_interval(lambda rows: array[rows].mean(), patients)
