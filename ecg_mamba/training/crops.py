"""The encoder's examples: crops of records, as other devices and hospitals might give them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.ndimage import convolve1d
from scipy.signal import lfilter
from torch.utils.data import Dataset

from modeling_ecg_mamba.leads import INDEPENDENT_LEADS, STANDARD_LEADS, standard_lead
from modeling_ecg_mamba.records import Signal, check_millivolts

from ..noise import Noise
from ..targets import in_protocol_band
from .recipe import EncoderAugmentation
from .rows import Rows

LEAD_SETS = [  # the share of each among the subsets; the rest are drawn at random
    (0.45, ("I",)),
    (0.07, ("II",)),
    (0.07, ("II", "V1")),
    (0.04, ("II", "V5")),
    (0.03, ("I", "II")),
    (0.06, STANDARD_LEADS[:6]),
    (0.05, INDEPENDENT_LEADS),
]
SETTLING_SECONDS = 1.5  # filtered before a crop's start, where the record has them


class Inputs:
    """Whole records, if need be in the paper's band and with its noise."""

    def __init__(
        self, records: Any, filtered: bool = False, noise: Noise | None = None, level: Any = None
    ) -> None:
        self.records = Rows(records)
        self.filtered, self.noise, self.level = filtered, noise, level

    def __len__(self) -> int:
        return len(self.records)

    def record(self, row: int, seed: list[int]) -> Any:
        record = self.records[row]
        if self.filtered:
            record = in_protocol_band(record)
        if self.noise:
            record = self.noise.add(record, self.level, np.random.default_rng([*seed, 1]))
        return record


class Crops(Dataset[dict[str, Any]]):
    """Example `i` depends on `seed` and `i` alone, and lasts `seconds[i]`.

    Each pass takes every record once. Without `seconds`, the examples are the whole records.
    """

    def __init__(
        self,
        records: Inputs,
        targets: np.ndarray | None,
        shares: EncoderAugmentation,
        seconds: np.ndarray | None = None,
        seed: Sequence[int] = (),
    ) -> None:
        self.records = records
        self.targets, self.shares, self.seconds, self.seed = targets, shares, seconds, seed
        self.order = np.arange(len(records))
        if seconds is not None:
            passes = np.tile(self.order, (-(-len(seconds) // len(records)), 1))
            self.order = np.random.default_rng(seed).permuted(passes, axis=1).flat[: len(seconds)]

    def __len__(self) -> int:
        return len(self.order)

    def __getitem__(self, index: int) -> dict[str, Any]:
        row = int(self.order[index])
        record = self.records.record(row, [*self.seed, index])
        if self.seconds is not None:
            record = self._crop(record, self.seconds[index], [*self.seed, index])
        return record if self.targets is None else record | {"labels": self.targets[row]}

    def _crop(self, record: dict[str, Any], seconds: float, seed: list[int]) -> dict[str, Any]:
        rng, shares, rate = np.random.default_rng(seed), self.shares, record["sampling_rate"]
        signal, rows = record["signal"], _choose_leads(record["leads"], shares, rng)
        length = min(round(seconds * rate), signal.shape[1])
        start = rng.integers(signal.shape[1] - length + 1)
        signal = signal[rows, max(0, start - round(SETTLING_SECONDS * rate)) : start + length]
        if rng.random() < shares.filters and not np.isnan(signal).any():
            signal = _refiltered(signal, rate, rng)
        signal = signal[:, -length:].astype(np.float32)
        if rng.random() < shares.gain:
            signal *= np.exp(rng.normal(0, 0.07) + rng.normal(0, 0.05, (len(rows), 1)))
        if rng.random() < shares.noise:
            signal += _noise(signal.shape, rate, rng)
        if rng.random() < shares.gaps:
            _cut_gaps(signal, rng)
        try:
            check_millivolts(signal, rate)
        except ValueError:  # a dead lead or stretch: only the whole record can show a wrong unit
            return record
        return record | {"signal": signal, "leads": [record["leads"][row] for row in rows]}


def _choose_leads(
    names: Sequence[str], shares: EncoderAugmentation, rng: np.random.Generator
) -> list[int]:
    known = [row for row, name in enumerate(names) if standard_lead(name)] or range(len(names))
    if rng.random() < shares.lead_subset:
        draw = rng.random()
        for share, leads in LEAD_SETS:
            if (draw := draw - share) < 0:
                return [row for row in known if standard_lead(names[row]) in leads] or [*known]
        return list(rng.permutation(known)[: rng.choice([1, 1, 2, 2, 3, 4])])
    if rng.random() < shares.lead_dropout:
        return list(rng.permutation(known)[: rng.integers(len(known) // 2, len(known)) + 1])
    return [*known]


def _refiltered(signal: Signal, rate: float, rng: np.random.Generator) -> Signal:
    """Another device's band: a causal high-pass of 0.05 to 0.7 Hz, and more or less treble."""
    pole = np.exp(-2 * np.pi * 0.05 * 14 ** rng.random() ** 2 / rate)
    signal = lfilter([1, -1], [1, -pole], signal - signal.mean(1, keepdims=True))
    side, reach = rng.uniform(-0.06, 0.16), max(1, round(rate / 100))
    taps = np.zeros(2 * reach + 1)
    taps[[0, reach, -1]] = side, 1 - 2 * side, side
    return convolve1d(signal, taps, mode="nearest")


def _noise(shape: tuple[int, ...], rate: float, rng: np.random.Generator) -> np.ndarray:
    """Muscle noise, wander and mains hum, in mV, each of its own size in each lead."""
    leads, time = shape[0], np.arange(shape[1], dtype=np.float32) / rate
    sizes = rng.exponential([[[0.015]], [[0.12]], [[0.01]]], (3, leads, 1)) * rng.exponential()
    frequencies = np.array([[rng.uniform(0.1, 0.8)], [rng.choice([50, 60]) + rng.normal(0, 0.1)]])
    wander, hum = np.sin(2 * np.pi * (frequencies * time + rng.random((2, 1))))
    signs = rng.choice([-1, 1], (leads, 1))
    return sizes[0] * rng.standard_normal(shape) + signs * (sizes[1] * wander + sizes[2] * hum)


def _cut_gaps(signal: Signal, rng: np.random.Generator) -> None:
    """Make some stretches missing or flat, in one lead or in all, but never the whole crop."""
    leads, length = signal.shape
    for _ in range(rng.integers(1, 4)):
        size, lead = int((0.3 * length) ** rng.random() ** 0.5), rng.integers(leads)
        start = rng.integers(length - size + 1)
        signal[slice(None) if rng.random() < 0.6 else lead, start : start + size] = np.nan
    if leads > 2 and rng.random() < 0.3:  # an electrode that has come off
        signal[rng.integers(leads)] = 0
