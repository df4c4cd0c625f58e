"""Noise of every kind and level that recordings bring, for many leads at once."""

from collections.abc import Sequence

import numpy as np
from scipy.fft import next_fast_len

from modeling_ecg_mamba.drift import rms
from modeling_ecg_mamba.records import Signal
from modeling_ecg_mamba.spectra import from_spectrum, to_spectrum

from ..noise import LEVELS, SOURCE_RATE, Noise

Generator = np.random.Generator
RECORDED = ("wander", "muscle", "motion")
MEDIUM = np.array([LEVELS["medium"][kind] for kind in (*RECORDED, "white")])


def _unit(x: Signal) -> Signal:
    return x / rms(x).clip(1e-20)


def _snrs(leads: int, rng: Generator) -> np.ndarray:
    """(leads, 4) in dB: the paper's mix, any other mix, or one source alone."""
    lighter, draw = rng.uniform(-9, 14) - 9 * (rng.random() < 0.1), rng.random()
    snrs = MEDIUM + lighter + np.zeros((leads, 1))
    if draw < 0.35:
        snrs += rng.normal(0, 5, 4) + 100 * (rng.random(4) < 0.15)
    elif draw < 0.6:
        alone = rng.integers(4)
        snrs += 100
        snrs[:, alone] = (-2, 5, 5, 11)[alone] + lighter
    if rng.random() < 0.35:  # some electrodes sit better than others
        snrs += rng.normal(0, 5, (leads, 1)) + 100 * (rng.random((leads, 1)) < 0.2)
    return snrs


def _bursts(seconds: float, length: int, rng: Generator) -> Signal:
    time, total = np.linspace(0, seconds, length, dtype=np.float32), np.zeros(length, np.float32)
    for _ in range(rng.integers(1, 4)):
        reach, edge = 10 ** rng.uniform(-1, 0.3), 10 ** rng.uniform(-2, -0.5)
        total += np.clip((reach - np.abs(time - rng.uniform(0, seconds))) / edge, 0, 1)
    return total


def _interference(leads: int, seconds: float, length: int, rng: Generator) -> Signal:
    """Mains hum, deep breathing and an electrode's pop, each now and then."""
    time = np.linspace(0, seconds, length, endpoint=False, dtype=np.float32)
    total = np.zeros((leads, length), np.float32)

    def tone(hertz: float, low: float, high: float) -> Signal:
        sizes = 10 ** (rng.uniform(low, high) + rng.normal(0, 0.2, (leads, 1)))
        phases = rng.uniform(0, 7, (leads, 1)).astype(np.float32)
        return sizes.astype(np.float32) * np.sin(2 * np.pi * hertz * time + phases)

    if rng.random() < 0.2:
        hertz, size = float(rng.choice([50, 60]) + rng.normal(0, 0.15)), rng.uniform(-1.1, 0.5)
        hum = tone(hertz, size, size)
        for harmonic in (2, 3):
            if rng.random() < 0.3 and harmonic * hertz < length / seconds / 2:
                hum += tone(harmonic * hertz, size - 1.2, size - 0.3)
        total += hum * (1 + tone(rng.uniform(0.05, 0.6), -2.5, -0.5))
    if rng.random() < 0.12:
        total += tone(rng.uniform(0.1, 0.7), -0.3, 1)
    if rng.random() < 0.06:
        since = np.maximum(time - rng.uniform(0, seconds), 0)
        rise, decay = 10 ** rng.uniform(-2.5, -1), 10 ** rng.uniform(-0.7, 1.5)  # seconds
        size = float(rng.choice([-1, 1]) * 10 ** rng.uniform(0.5, 1.7))
        total[rng.integers(leads)] += size * (np.exp(-since / decay) - np.exp(-since / rise))
    return total


class FieldNoise:
    """All noise is (rows, time), to be scaled by each lead's RMS."""

    def __init__(self, recordings: Sequence[Noise]) -> None:
        self.recordings = recordings

    def _sources(
        self, rows: int, seconds: float, length: int, varied: bool, rng: Generator
    ) -> Signal:
        """(4, rows, time), each of unit power. Recordings play at any speed, either way."""
        sources = np.empty((4, rows, length), np.float32)
        for source, kind in zip(sources, RECORDED, strict=False):
            noise = self.recordings[int(rng.integers(len(self.recordings)))]
            needed = next_fast_len(int(seconds * SOURCE_RATE * rng.uniform(0.75, 1.3)), real=True)
            excerpts = noise.excerpts(kind, (rows, needed), SOURCE_RATE, rng)
            spectrum = to_spectrum(rng.permutation(excerpts[:, :: rng.choice([-1, 1])]))
            if varied:
                self._recolour(spectrum, kind, seconds, rng)
            signs = rng.choice(np.array([-1, 1], np.float32), (rows, 1))
            source[:] = _unit(from_spectrum(spectrum, length)) * signs
        sources[3] = rng.standard_normal((rows, length), np.float32)
        return sources

    @staticmethod
    def _recolour(spectrum: Signal, kind: str, seconds: float, rng: Generator) -> None:
        """In half of the rows, other electrodes and muscles than those of the one recording."""
        rows, hertz = len(spectrum) // 2, np.arange(1, spectrum.shape[1] + 1) / (2 * seconds)
        gains = np.exp(np.interp(np.log(hertz), np.linspace(-2, 5.5, 7), rng.normal(0, 0.7, 7)))
        if kind == "muscle" and rng.random() < 0.5:  # tremor and tension, without any sway
            gains *= 1 / (1 + (rng.uniform(5, 40) / hertz) ** 2)
        spectrum[:rows] *= gains.astype(np.float32)
        spectrum[:] = rng.permutation(spectrum)

    def medium(self, rows: int, seconds: float, length: int, rng: Generator) -> Signal:
        gains = 10 ** (-MEDIUM.astype(np.float32) / 20)
        return np.einsum("k,krt->rt", gains, self._sources(rows, seconds, length, False, rng))

    def any(self, records: int, leads: int, seconds: float, length: int, rng: Generator) -> Signal:
        sources = self._sources(records * leads, seconds, length, rng.random() < 0.6, rng)
        noises = []
        for own in np.split(sources, records, axis=1):
            gains = 10 ** (-_snrs(leads, rng).astype(np.float32) / 20)
            noise = np.einsum("lk,klt->lt", gains, own)
            if rng.random() < 0.2:
                noise *= rng.choice([0.0, 1.0]).item()
                burst = own[rng.integers(1, 4)] * 10 ** rng.uniform(-0.6, 0.6)
                shared = rng.random() < 0.5
                noise += burst * [
                    _bursts(seconds, length, rng) for _ in range(1 if shared else leads)
                ]
            if leads > 1 and rng.random() < 0.2:  # an electrode that the leads share
                noise[1:] = noise[1:] * rng.random() + noise[0] * rng.normal(0, 0.8, (leads - 1, 1))
            noises.append(noise + _interference(leads, seconds, length, rng))
        return np.concatenate(noises)
