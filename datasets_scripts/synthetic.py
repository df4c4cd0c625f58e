"""Synthetic single-lead ECGs from McSharry's dynamical model, with random morphology."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.signal import lfilter

from modeling_ecg_mamba import Record

from .builder import ECGBuilder

SAMPLING_RATE = 360
SETTLING_SECONDS = 5
SPLIT_SIZES = {"train": 1024, "validation": 256, "test": 256}

# P, Q, R, S and T, with the half-width of each uniform draw
ANGLES = np.radians([-70, -15, 0, 15, 100])
AMPLITUDES, AMPLITUDE_RANGES = np.array([[1.2, -5, 30, -7.5, 0.75], [0.6, 0.2, 0, 1, 0.35]])
WIDTHS, WIDTH_RANGES = np.array([[0.25, 0.1, 0.1, 0.1, 0.4], [0.1, 0.1, 0, 0, 0]])
MIN_WIDTH = 0.02
PEAK_TO_PEAK = 1.6  # mV


def _heart_rate(rng: np.random.Generator, length: int) -> np.ndarray:
    """Beats a minute at each sample: 60 to 80, swaying with Mayer waves and with breathing."""
    frequencies = rng.normal([[0.1], [0.25]], 0.01, (2, 8))
    phases = rng.uniform(0, 2 * np.pi, (2, 8, 1))
    time = np.arange(length) / SAMPLING_RATE
    mayer, breathing = np.sin(2 * np.pi * frequencies[..., None] * time + phases).sum(1)
    sway = np.sqrt(0.5) * mayer + breathing
    return rng.uniform(60, 80) + sway / np.sqrt(6)  # a standard deviation of 1


def synthetic_record(seed: int | list[int] = 0, seconds: float = 40) -> Record:
    rng = np.random.default_rng(seed)
    amplitudes = AMPLITUDES + rng.uniform(-1, 1, 5) * AMPLITUDE_RANGES
    widths = np.maximum(WIDTHS + rng.uniform(-1, 1, 5) * WIDTH_RANGES, MIN_WIDTH)
    settling, length = SETTLING_SECONDS * SAMPLING_RATE, round(seconds * SAMPLING_RATE)
    # On the limit cycle the angle is the integral of the heart rate, and z' = push - z is linear.
    angle = 2 * np.pi * np.cumsum(_heart_rate(rng, settling + length)) / 60 / SAMPLING_RATE
    away = (angle[:, None] - ANGLES + np.pi) % (2 * np.pi) - np.pi
    push = -(amplitudes * away * np.exp(-(away**2) / (2 * widths**2))).sum(1)
    z = lfilter([1, 1], [2 * SAMPLING_RATE + 1, 1 - 2 * SAMPLING_RATE], push)  # trapezoidal rule
    z = (z - np.median(z)) * PEAK_TO_PEAK / np.ptp(z[settling - 2 * SAMPLING_RATE :])
    signal = z[None, settling:].astype(np.float32)
    return {"signal": signal, "sampling_rate": float(SAMPLING_RATE), "leads": ["ECG"]}


class Synthetic(ECGBuilder):
    """Synthetic single-lead ECGs from McSharry's dynamical model, with random morphology."""

    def __init__(
        self, seed: int = 0, seconds: float = 40, records: int | None = None, **options: Any
    ) -> None:
        self.seed, self.seconds = seed, seconds
        entries = {
            split: [(split, i) for i in range(records or size)]
            for split, size in SPLIT_SIZES.items()
        }
        super().__init__(entries, {}, [], (seed, seconds, records), **options)

    def rows(self, entry: tuple[str, int]) -> Iterator[dict[str, Any]]:
        split, i = entry
        record = synthetic_record([self.seed, list(SPLIT_SIZES).index(split), i], self.seconds)
        yield {**record, "record_id": f"{split}-{i}", "patient_id": f"{split}-{i}"}


if __name__ == "__main__":
    Synthetic.main(
        seed={"type": int}, seconds={"type": float}, records={"type": int, "help": "in each split"}
    )
