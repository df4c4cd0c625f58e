"""The paper's noise: NSTDB's baseline wander, muscle and electrode motion, and white noise."""

from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Self

import numpy as np

from modeling_ecg_mamba import Record
from modeling_ecg_mamba.leads import DERIVED_LEADS, standard_lead
from modeling_ecg_mamba.records import Signal, as_record
from modeling_ecg_mamba.resampling import rate_ratio, resample

from .loading import load_dataset

SOURCE_RATE = 360.0
SPLITS = ("train", "validation", "test")
# Each source's SNR in dB, against the clean signal's power
LEVELS = {
    "light": {"wander": 5.0, "muscle": 10.0, "motion": 15.0, "white": 25.0},
    "medium": {"wander": 2.5, "muscle": 7.5, "motion": 12.5, "white": 22.5},
    "strong": {"wander": 0.0, "muscle": 5.0, "motion": 10.0, "white": 20.0},
}
# The stand-in's share of power in each band, roughly that of NSTDB's training minutes
BAND_EDGES = [0.02, 0.3, 0.6, 1, 2, 5, 15, 45, 180]  # Hz
BAND_SHARES = {
    "wander": [0.9, 0.08, 0.01, 0.003, 0.001, 0.001, 0.001, 0.001],
    "muscle": [0.6, 0.18, 0.05, 0.02, 0.01, 0.02, 0.1, 0.01],
    "motion": [0.37, 0.07, 0.08, 0.2, 0.19, 0.08, 0.01, 0.001],
}


def level_snrs(level: str | Mapping[str, float]) -> Mapping[str, float]:
    """The SNR of each source, for a level's name or a mapping such as {"muscle": 6}."""
    if isinstance(level, str):
        if level not in LEVELS:
            raise ValueError(f"Unknown noise level {level!r}: choose from {', '.join(LEVELS)}.")
        return LEVELS[level]
    if unknown := level.keys() - LEVELS["medium"].keys():
        raise ValueError(f"Unknown noise {sorted(unknown)}: choose from {[*LEVELS['medium']]}.")
    return level


class Noise:
    """Recordings of wander, muscle and motion noise at 360 Hz, to draw excerpts from."""

    def __init__(self, sources: Mapping[str, Signal]) -> None:
        self.sources = sources
        self._decimated: dict[tuple[str, Fraction], Signal] = {}

    @classmethod
    def from_nstdb(cls, data_dir: str | Path | None, split: str, channel: int = 0) -> Self:
        """One channel of NSTDB's noise records. No two splits share a sample."""
        if split not in SPLITS:
            raise ValueError(f"Unknown split {split!r}: choose from {', '.join(SPLITS)}.")
        rows = load_dataset("nstdb", split, streaming=True, data_dir=data_dir)
        return cls({str(row["kind"]): row["signal"][channel] for row in rows})

    @classmethod
    def synthetic(cls, split: str) -> Self:
        """A stand-in for NSTDB that needs no download: steady Gaussian noise of like spectra."""
        rng, sources = np.random.default_rng(SPLITS.index(split)), {}
        band = np.digitize(np.fft.rfftfreq(2**17, 1 / SOURCE_RATE), BAND_EDGES)
        for kind, shares in BAND_SHARES.items():
            gains = np.pad(np.sqrt(shares / np.diff(BAND_EDGES)), 1)[band]
            spectrum = gains * np.fft.rfft(rng.standard_normal(2**17))
            sources[kind] = np.fft.irfft(spectrum).astype(np.float32)
        return cls(sources)

    def excerpts(
        self, kind: str, shape: tuple[int, ...], rate: float, rng: np.random.Generator
    ) -> Signal:
        leads, length = shape
        if kind == "white":
            return rng.standard_normal(shape, np.float32)
        ratio, source = rate_ratio(SOURCE_RATE, rate), self.sources[kind]
        if ratio < 1:  # once, or resampling the excerpts takes most of a training step
            if (kind, ratio) not in self._decimated:
                self._decimated[kind, ratio] = resample(source, ratio)
            ratio, source = Fraction(1), self._decimated[kind, ratio]
        needed = int(length / ratio) + 1
        if 2 * needed > len(source):
            source = np.pad(source, (0, needed), mode="reflect")
        # Evenly spread starts: a model would cancel an excerpt that two leads shared.
        room = len(source) - needed
        starts = (rng.integers(room) + np.arange(leads) * room // leads) % room
        excerpts = resample(np.stack([source[i : i + needed] for i in starts]), ratio)[:, :length]
        return excerpts - excerpts.mean(1, keepdims=True)

    def add(
        self,
        record: Record,
        level: str | Mapping[str, float] = "medium",
        seed: int | np.random.Generator | None = None,
    ) -> Record:
        """A noisy copy of a clean record.

        Each lead gets its own excerpts, scaled against its own power. Beside I and II, the other
        limb leads get the noise that follows from theirs.
        """
        record, rng = as_record(record), np.random.default_rng(seed)
        clean, rate = record["signal"], record["sampling_rate"]
        present = np.maximum((~np.isnan(clean)).sum(1, keepdims=True), 1)
        power = np.nansum(clean**2, 1, keepdims=True) / present
        noise = np.zeros_like(clean)
        for kind, snr in level_snrs(level).items():
            excerpts = self.excerpts(kind, clean.shape, rate, rng)
            own_power = np.maximum(np.mean(excerpts**2, 1, keepdims=True), 1e-20)
            noise += excerpts * np.sqrt(power / own_power / 10 ** (snr / 10))
        leads = [standard_lead(name) for name in record["leads"] or []]
        if "I" in leads and "II" in leads:
            one, two = noise[leads.index("I")], noise[leads.index("II")]
            for i, lead in enumerate(leads):
                if lead in DERIVED_LEADS:
                    noise[i] = DERIVED_LEADS[lead][0] * one + DERIVED_LEADS[lead][1] * two
        return {**record, "signal": clean + noise}
