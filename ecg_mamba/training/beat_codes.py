"""Targets without labels: which of a few typical shapes each wave of a record's median beat has."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import butter, find_peaks, sosfiltfilt
from sklearn.cluster import KMeans

from modeling_ecg_mamba import EncoderFeatureExtractor, Record
from modeling_ecg_mamba.records import Signal
from modeling_ecg_mamba.resampling import bridge_gaps

RATE = 100
BEAT = np.arange(-30, 50)  # samples around the middle of a QRS complex
PR_SEGMENT = slice(21, 24)
P_WAVE, QRS, ST_T = slice(8, 22), slice(22, 40), slice(40, 75)
Q_WAVE, ST_SEGMENT = slice(22, 31), slice(34, 48)
# Rows of the twelve standard leads: limb, inferior, septal, left chest and lateral
REGIONS = [[0, 1, 2, 3, 4, 5], [1, 2, 5], [6, 7, 8], [9, 10, 11], [0, 4, 10, 11]]
CODES = 32  # for each group of values

_HIGH_PASS = butter(2, 0.5, "high", fs=RATE, output="sos")
_EXTRACTOR = EncoderFeatureExtractor(RATE)


def describe(record: Record) -> Signal:
    """A 12-lead record's median beat, flattened, and then three measures of its rhythm."""
    leads = _EXTRACTOR.match(record)
    if len(leads.positions) < 12 or leads.signal.shape[1] < 2 * RATE:
        raise ValueError("Beat codes need records of all 12 standard leads and at least 2 s.")
    x = sosfiltfilt(_HIGH_PASS, [bridge_gaps(lead, RATE) for lead in leads.signal])
    speed = gaussian_filter1d(np.linalg.norm(np.gradient(x, axis=1), axis=0), 3)
    peaks = find_peaks(speed, height=0.5 * np.percentile(speed, 97), distance=28)[0]
    intervals = np.diff(peaks) if len(peaks) > 2 else np.full(2, RATE)
    rhythm = [np.median(intervals), np.median(np.abs(np.diff(intervals))), intervals.std()]
    whole = peaks[(peaks >= -BEAT[0]) & (peaks + BEAT[-1] < x.shape[1])]
    middles = whole if len(whole) else np.array([x.shape[1] // 2])
    beat = np.median(x[:, middles[:, None] + BEAT], axis=1)
    beat -= beat[:, PR_SEGMENT].mean(1, keepdims=True)
    # The compressed copy gives small Q waves and ST shifts their own codes.
    parts = [beat.ravel(), np.arcsinh(beat.ravel() / 0.1), np.log1p(rhythm) * [3, 1, 1]]
    return np.concatenate(parts).astype(np.float16)


class Group(NamedTuple):
    columns: np.ndarray  # of a description
    softness: float  # in squared distances from a record to its nearest code


def _groups() -> list[Group]:
    plain, compressed = np.arange(2 * 12 * len(BEAT)).reshape(2, 12, -1)
    rhythm = 2 * plain.size + np.arange(3)
    return [
        *(Group(lead[wave], 3) for lead in plain for wave in (P_WAVE, QRS, ST_T)),
        *(Group(lead[wave], 3) for lead in compressed for wave in (Q_WAVE, ST_SEGMENT)),
        *(Group(plain[region, wave].ravel(), 1.5) for region in REGIONS for wave in (QRS, ST_T)),
        Group(rhythm, 1.5),
        Group(rhythm[1:], 1.5),
    ]


GROUPS = _groups()
DESCRIPTION_SIZE = 2 * 12 * len(BEAT) + 3


def fit_codebook(descriptions: np.ndarray, seed: int) -> tuple[Signal, Signal]:
    """The weight and bias that map a description to (groups x CODES) logits of its nearness."""
    weight = np.zeros((len(GROUPS), CODES, DESCRIPTION_SIZE), np.float32)
    bias = np.zeros((len(GROUPS), CODES), np.float32)
    for i, (columns, softness) in enumerate(GROUPS):
        values = descriptions[:, columns].astype(np.float32)
        clusters = KMeans(CODES, init="random", n_init=1, max_iter=10, random_state=seed)
        nearest = clusters.fit_transform(values).min(1) ** 2
        width, centres = softness * max(np.median(nearest), 1e-4), clusters.cluster_centers_
        # -|value - centre|^2, less the term that all of a group's codes share
        weight[i][:, columns], bias[i] = 2 * centres / width, -(centres**2).sum(1) / width
    return weight.reshape(-1, DESCRIPTION_SIZE), bias.ravel()
