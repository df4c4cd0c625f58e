"""Measures of quality, and their intervals over patients.

A measure with `weights` gives one result for each of their rows, such as those of `resamples`.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import expit

RESAMPLES = 1000


def snr(clean: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    """The SNR in dB along the last axis, over the samples that neither side is missing."""
    error = np.square(clean - estimate, dtype=np.float64)
    power = np.where(np.isnan(error), 0, np.square(clean, dtype=np.float64)).sum(-1)
    return 10 * np.log10(power / np.nansum(error, -1))


def distances(clean: np.ndarray, estimate: np.ndarray) -> dict[str, np.ndarray]:
    """Each row's RMSE and the QT benchmark's four measures. An estimate of zeros has cosine 0."""
    clean, estimate = clean.astype(float), estimate.astype(float)
    ssd = np.square(clean - estimate).sum(-1)
    norms = np.linalg.norm(clean, axis=-1) * np.linalg.norm(estimate, axis=-1)
    return {
        "RMSE": np.sqrt(ssd / clean.shape[-1]),
        "SSD": ssd,
        "MAD": np.abs(clean - estimate).max(-1),
        "PRD": 100 * np.sqrt(ssd / np.square(estimate - clean.mean()).sum(-1)),
        "cosine": np.vecdot(clean, estimate) / np.where(norms > 0, norms, np.inf),
    }


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """NaN where `below` is 0."""
    return above / np.where(below == 0, np.nan, below)


def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Over the first axis, without NaN."""
    known = ~np.isnan(values)
    return ratio(weights @ np.where(known, values, 0), weights @ known)


def macro(by_label: np.ndarray) -> np.ndarray:
    """The mean over the last axis, of the labels for which a measure exists."""
    return ratio(np.nansum(by_label, -1), (~np.isnan(by_label)).sum(-1))


def auroc(labels: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The AUROC of each column of (records, labels), without NaN labels. NaN if all are alike."""
    # From one sort: scikit-learn would take an hour over a bootstrap.
    each = np.ones((len(labels), 1)) if weights is None else np.ascontiguousarray(weights.T)
    found = []
    for truth, score in zip(labels.T, scores.T, strict=True):
        ill, well = np.flatnonzero(truth == 1), np.flatnonzero((truth == truth) & (truth != 1))
        well = well[score[well].argsort()]
        below = np.zeros((len(well) + 1, each.shape[1]))
        np.cumsum(each[well], axis=0, out=below[1:])
        beaten = sum(below[score[well].searchsorted(score[ill], tie)] for tie in ("left", "right"))
        found.append(ratio((each[ill] * beaten).sum(0) / 2, each[ill].sum(0) * below[-1]))
    return np.array(found)[:, 0] if weights is None else np.array(found).T


def _cross_entropy(labels: np.ndarray, logits: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, logits) - labels * logits


def fit_temperature(labels: np.ndarray, logits: np.ndarray) -> float:
    """The one divisor of all logits that gives the least cross-entropy."""

    def loss(log: float) -> float:
        return float(np.nanmean(_cross_entropy(labels, logits / np.exp(log))))

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 3)).x))


def by_label(labels: np.ndarray, logits: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """Ranking, calibration, and the operating point at a probability of 0.5."""
    called = logits >= 0
    hits, misses, alarms, clears = (
        weights @ ((labels == truth) & (called == call))
        for truth, call in ((1, True), (1, False), (0, True), (0, False))
    )
    return {
        "AUROC": auroc(labels, logits, weights),
        "BCE": mean(_cross_entropy(labels, logits), weights),
        "Brier": mean(np.square(expit(logits) - labels), weights),
        "sensitivity": ratio(hits, hits + misses),
        "specificity": ratio(clears, clears + alarms),
        "F1": ratio(2 * hits, 2 * hits + misses + alarms),
    }


def top_hits(labels: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """Whether a record's `count` highest scores hold a true label. NaN if it has none."""
    best = np.take_along_axis(labels == 1, np.argsort(-scores, axis=1)[:, :count], axis=1)
    return np.where((labels == 1).any(1), best.any(1), np.nan)


def resamples(patients: ArrayLike) -> np.ndarray:
    """(1 + 1000, rows): how often each row counts as it is, and in seeded draws of patients."""
    names, patient = np.unique(patients, return_inverse=True)
    draws = np.random.default_rng(0).integers(len(names), size=(RESAMPLES, len(names)))
    counts = [np.ones(len(names)), *(np.bincount(draw, minlength=len(names)) for draw in draws)]
    return np.array(counts)[:, patient]


def interval(values: ArrayLike) -> tuple[float, float, float]:
    """A measure and its 95% interval, from its value for each of `resamples`."""
    found = np.asarray(values, float)
    drawn = found[1:][np.isfinite(found[1:])]
    low, high = np.percentile(drawn, [2.5, 97.5]) if len(drawn) else (np.nan, np.nan)
    return float(found[0]), float(low), float(high)


def with_interval(
    statistic: Callable[[np.ndarray], float], patients: ArrayLike
) -> tuple[float, float, float]:
    """`interval` for any statistic of row indices."""
    counts = resamples(patients).astype(int)
    return interval([statistic(np.arange(len(each)).repeat(each)) for each in counts])


def mean_with_interval(values: ArrayLike, patients: ArrayLike) -> tuple[float, float, float]:
    return interval(mean(np.asarray(values, float), resamples(patients)))
