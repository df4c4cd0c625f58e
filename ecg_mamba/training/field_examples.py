"""Batches of noisy records, drawn from several datasets, for the default denoiser."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.fft import prev_fast_len
from torch.utils.data import Dataset

from modeling_ecg_mamba.drift import rms
from modeling_ecg_mamba.leads import DERIVED_LEADS, standard_lead
from modeling_ecg_mamba.records import Signal
from modeling_ecg_mamba.spectra import DIAGNOSTIC_BAND, band_gains, from_spectrum, to_spectrum

from ..targets import BAND, PROTOCOL_RATE, band_pass
from .events import with_event
from .field_noise import FieldNoise
from .recipe import FieldData

Generator = np.random.Generator
# Each with its share of the batches
LEADS = {1: 0.42, 2: 0.24, 3: 0.06, 4: 0.06, 8: 0.16, 12: 0.06}
SECONDS = {2.5: 0.04, 5: 0.06, 8: 0.42, 10: 0.28, 20: 0.2}
RATES = {100: 0.08, 128: 0.1, 200: 0.05, 250: 0.17, 300: 0.03, 360: 0.22, 500: 0.32, 1000: 0.03}
LIMB_WEIGHTS = np.array([*DERIVED_LEADS.values()], np.float32)


def _draw(shares: dict[Any, float], rng: Generator) -> Any:
    weights = np.array([*shares.values()])
    return [*shares][rng.choice(len(shares), p=weights / weights.sum())]


@dataclass(eq=False)
class Pool:
    """A dataset's records in memory, without derived leads."""

    signals: list[Signal]
    rate: float
    chances: np.ndarray  # cumulative, of drawing each record
    share: float

    @classmethod
    def of(cls, rows: Any, weights: np.ndarray, share: float) -> "Pool":
        signals, rates = [], set()
        for row in rows.select_columns(["signal", "sampling_rate", "leads"]):
            names = [standard_lead(name) for name in row["leads"] or [""] * len(row["signal"])]
            limbs = "I" in names and "II" in names
            signals.append(row["signal"][[not (limbs and name in DERIVED_LEADS) for name in names]])
            rates.add(float(row["sampling_rate"]))
        weights = weights * [np.isfinite(each).all() for each in signals]
        if len(rates) != 1 or not weights.any():
            raise ValueError("A source needs records of one rate, without missing samples.")
        return cls(signals, rates.pop(), np.cumsum(weights) / weights.sum(), share)

    def __post_init__(self) -> None:
        self.leads = min(len(each) for each in self.signals)
        self.seconds = min(each.shape[1] for each in self.signals) / self.rate

    def spectrum(self, leads: int, seconds: float, rng: Generator) -> Signal:
        """A stretch that is to last `seconds`, at another pace and seen from other directions."""
        signal = self.signals[np.searchsorted(self.chances, rng.random())]
        wanted = seconds * self.rate * np.exp(rng.uniform(-0.25, 0.35))
        size = prev_fast_len(min(int(wanted), signal.shape[1]), real=True)
        start, order = rng.integers(signal.shape[1] - size + 1), rng.permutation(len(signal))
        stretch = signal[order[:leads], start : start + size]
        if rng.random() < 0.5:
            other = signal[np.roll(order, 1)[:leads], start : start + size]
            stretch += other * rng.uniform(-0.8, 0.8, (leads, 1)).astype(np.float32)
        spectrum = to_spectrum(stretch) * np.where(rng.random((leads, 1)) < 0.3, -1, 1).astype("f4")
        spectrum[:, 0] = 0
        spectrum[:, -size // 8 :] *= np.linspace(1, 0, -(-size // 8))  # a sharp edge would ring
        return spectrum


class FieldExamples(Dataset[list[dict[str, Any]]]):
    """Item `i` is a batch of records of one shape. It depends on `seed` and `i` alone."""

    def __init__(
        self, pools: list[Pool], noise: FieldNoise, data: FieldData, count: int, seed: list[int]
    ) -> None:
        self.pools, self.noise, self.data, self.count, self.seed = pools, noise, data, count, seed

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> list[dict[str, Any]]:
        if index >= self.count:
            raise IndexError(index)
        rng, protocol = np.random.default_rng([*self.seed, index]), self.data.protocol
        pools, leads, seconds = self._shape(rng)
        rate = PROTOCOL_RATE if protocol else _draw(RATES, rng)
        length, measured = round(seconds * rate), min(leads, 8)
        count = max(1, round(self.data.batch_seconds / max(seconds, 5) / leads))
        spectra = [_draw(pools, rng).spectrum(measured, seconds, rng) for _ in range(count)]
        if protocol:
            raw = np.concatenate([from_spectrum(each, length) for each in spectra])
            clean = band_pass(raw, rate)
            noisy = clean + rms(clean) * self.noise.medium(len(clean), seconds, length, rng)
            pairs = [*zip(np.split(noisy, count), np.split(clean, count), strict=True)]
        else:
            noises = np.split(self.noise.any(count, measured, seconds, length, rng), count)
            pairs = [
                self._pair(*each, leads, rate, rng) for each in zip(spectra, noises, strict=True)
            ]
        return [{"signal": noisy, "sampling_rate": rate, "labels": clean} for noisy, clean in pairs]

    def _shape(self, rng: Generator) -> tuple[dict[Pool, float], int, float]:
        """A count of leads and a length, and the pools that have both."""
        while True:
            leads, seconds = _draw(LEADS, rng), _draw(SECONDS, rng)
            fitting = [
                each
                for each in self.pools
                if each.leads >= min(leads, 8) and each.seconds >= seconds
            ]
            if fitting and not (self.data.protocol and leads > 8):
                return {each: each.share for each in fitting}, leads, seconds

    def _pair(
        self, spectrum: Signal, noise: Signal, leads: int, rate: float, rng: Generator
    ) -> tuple[Signal, Signal]:
        """A record as it might come, and its target."""
        length = noise.shape[1]
        raw = from_spectrum(spectrum, length)
        if rng.random() < self.data.events:
            raw = with_event(raw, rate, rng)
        spectrum = to_spectrum(raw)
        if rng.random() < 0.25:  # the recorder's own filters
            band = rng.choice([0.05, 0.5, BAND[0]]), rng.choice([25, 35, 40, BAND[1], 75, 100])
            spectrum *= (gains := band_gains(band, rate, length))
            raw = from_spectrum(spectrum)
            noise = from_spectrum(to_spectrum(noise) * gains) if rng.random() < 0.5 else noise
        clean = from_spectrum(spectrum * band_gains(DIAGNOSTIC_BAND, rate, length))
        noise, draw = noise * rms(clean), rng.random()
        if draw < self.data.clean:
            noise *= 0
        elif draw > 0.96:  # no heart at all, in every lead or in one
            loose = slice(None) if rng.random() < 0.6 else rng.integers(len(raw))
            raw[loose] = clean[loose] = 0
        both = np.stack([raw + noise, clean])
        if leads == 12:
            both = np.concatenate([both, np.einsum("dl,blt->bdt", LIMB_WEIGHTS, both[:, :2])], 1)
        elif leads == 3 and rng.random() < 0.5:
            both[:, 2] = both[:, 1] - both[:, 0]
        if rng.random() < 0.15:
            start, size = rng.integers(length), int(length * 0.7 * rng.random() ** 2)
            both[0, : rng.integers(leads) + 1, start : start + size] = np.nan
        return both[0], both[1]
