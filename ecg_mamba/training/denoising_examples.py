"""Pairs of noisy and clean leads, drawn from a dataset of records."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from torch.utils.data import Dataset

from modeling_ecg_mamba import Record
from modeling_ecg_mamba.records import Signal, as_record
from modeling_ecg_mamba.resampling import bridge_gaps, rate_ratio, resample

from ..noise import Noise, level_snrs
from ..targets import PROTOCOL_RATE, band_pass, lead_indices
from .recipe import Data

SPEED_STEPS = 20  # speeds are whole twentieths, which keeps the resampling filters few and short
SPEEDS = range(16, 26)
NOISE_SPEEDS = [Fraction(4, 5), Fraction(9, 10), Fraction(1), Fraction(10, 9), Fraction(5, 4)]
LOW_RATES = [100, 125, 200, 250]


def _one_lead(lead: Signal) -> Record:
    return {"signal": lead[None], "sampling_rate": PROTOCOL_RATE, "leads": None}


def _with_pause(lead: Signal, rng: np.random.Generator) -> Signal:
    """The lead, faded to its baseline for 1 to 5 s, so that the model learns to leave a pause."""
    from_middle = np.abs(np.arange(len(lead)) - rng.integers(len(lead))) / PROTOCOL_RATE
    kept = np.clip((from_middle - rng.uniform(0.5, 2.5)) / 0.1, 0, 1).astype(np.float32)
    return kept * lead + (1 - kept) * np.median(lead)


def _interference(length: int, rng: np.random.Generator) -> np.ndarray:
    """Mains hum, deep breathing and an electrode's pop, each now and then, in units of the RMS."""
    time, total = np.arange(length) / PROTOCOL_RATE, np.zeros(length)
    if rng.random() < 0.3:
        cycles = (rng.choice([50, 60]) + rng.normal(0, 0.1)) * time + rng.random()
        total += 10 ** rng.uniform(-1.5, 0.3) * np.sin(2 * np.pi * cycles)
    if rng.random() < 0.3:
        cycles = rng.uniform(0.15, 0.8) * time + rng.random()
        total += 10 ** rng.uniform(0, 1.3) * np.sin(2 * np.pi * cycles)
    if rng.random() < 0.15:
        since = np.maximum(time - rng.uniform(0, time[-1]), 0)
        rise, decay = 10 ** rng.uniform(-2.5, -1), 10 ** rng.uniform(-0.5, 1.5)  # seconds
        size = rng.choice([-1, 1]) * 10 ** rng.uniform(0.5, 1.8)
        total += size * (np.exp(-since / decay) - np.exp(-since / rise))
    return total


def _reshaped_noise(noise: Noise) -> list[Noise]:
    """The same recordings at other speeds, in either direction and with either sign."""
    variants = []
    for speed in NOISE_SPEEDS:
        sources = {kind: resample(source, speed) for kind, source in noise.sources.items()}
        for sign, step in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            variants.append(Noise({kind: sign * each[::step] for kind, each in sources.items()}))
    return variants


class DenoisingExamples(Dataset[dict[str, Any]]):
    """Example `i` depends on `seed` and `i` alone.

    So training sees fresh noise at every step, validation always sees the same, and a resumed run
    sees what it would have seen.
    """

    def __init__(self, records: Any, noise: Noise, data: Data, count: int, seed: list[int]) -> None:
        self.records, self.noise, self.data = records, noise, data
        self.count, self.seed = count, seed
        self.noise_variants = _reshaped_noise(noise) if data.augmentation.noise_shape else []

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> dict[str, Any]:
        if index >= self.count:
            raise IndexError(index)
        rng, shares = np.random.default_rng([*self.seed, index]), self.data.augmentation
        raw = self._segment(as_record(self.records[int(rng.integers(len(self.records)))]), rng)
        noise = self.noise
        if rng.random() < shares.noise_shape:
            noise = self.noise_variants[rng.integers(len(self.noise_variants))]
        if rng.random() < shares.field_conditions:
            return self._field_example(raw, noise, rng)
        clean = _one_lead(band_pass(raw, PROTOCOL_RATE))
        return {**noise.add(clean, self.data.noise_level, rng), "labels": clean["signal"]}

    def _segment(self, record: Record, rng: np.random.Generator) -> Signal:
        """An unfiltered stretch of one lead, at 360 Hz."""
        shares, rows = self.data.augmentation, lead_indices(record, self.data.leads)
        lead = record["signal"][rng.choice(rows)]
        if rng.random() < shares.lead_mixing:  # a sum of leads is the view from another direction
            lead = lead + rng.uniform(-1, 1) * record["signal"][rng.choice(rows)]
        if rng.random() < shares.polarity:
            lead = -lead
        ratio = rate_ratio(record["sampling_rate"], PROTOCOL_RATE)
        if rng.random() < shares.speed:
            ratio *= Fraction(SPEED_STEPS, int(rng.choice(SPEEDS)))
        length = round(self.data.seconds * PROTOCOL_RATE)
        needed = math.ceil(length / ratio)
        start = rng.integers(max(0, len(lead) - needed) + 1)
        stretch = bridge_gaps(lead[start : start + needed], record["sampling_rate"])
        return resample(stretch, ratio)[:length]

    def _field_example(self, raw: Signal, noise: Noise, rng: np.random.Generator) -> dict[str, Any]:
        """What users bring: unfiltered, at any noise level and rate, with pauses and gaps."""
        if rng.random() < 0.15:
            raw = _with_pause(raw, rng)
        clean = band_pass(raw, PROTOCOL_RATE, mirror_ends=True)
        lighter = rng.uniform(-6, 36)
        level = level_snrs(self.data.noise_level)
        snrs = {kind: snr + lighter + rng.normal(0, 5) for kind, snr in level.items()}
        noisy = noise.add(_one_lead(clean), snrs, rng)["signal"][0]
        if rng.random() < 0.8:  # the rest stands for input that was filtered before it came
            noisy += raw - clean
        noisy += clean.std() * _interference(len(raw), rng)
        rate = rng.choice(LOW_RATES) if rng.random() < 0.3 else PROTOCOL_RATE
        noisy, clean = resample(np.stack([noisy, clean]), rate_ratio(PROTOCOL_RATE, rate))
        if rng.random() < 0.2:
            start = rng.integers(len(noisy))
            noisy[start : start + int(len(noisy) * 10 ** rng.uniform(-3, -0.3))] = np.nan
        return {"signal": noisy[None], "sampling_rate": rate, "labels": clean[None]}
