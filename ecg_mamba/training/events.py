"""Rare events that a denoiser must leave alone, written into clean ECGs to train it.

Each takes (leads, time), the rate, the samples of its QRS complexes and a random generator.
"""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks

from modeling_ecg_mamba.records import Signal

Generator = np.random.Generator


def find_beats(signal: Signal, rate: float) -> np.ndarray:
    """A plain detector, for clean signals."""
    slope = np.diff(uniform_filter1d(signal, max(1, round(0.02 * rate))))
    energy = uniform_filter1d(np.square(slope).sum(0), round(0.08 * rate))
    return find_peaks(energy, 0.15 * np.percentile(energy, 98), distance=0.28 * rate)[0]


def _sizes(signal: Signal, low: float, high: float, rng: Generator) -> Signal:
    """An amplitude of either sign for each lead, between two multiples of its spread."""
    overall = np.exp(rng.uniform(np.log(low), np.log(high)))
    each = rng.choice([-1, 1], (len(signal), 1)) * rng.uniform(0.4, 1.3, (len(signal), 1))
    return overall * each * signal.std(1, keepdims=True)


def _plateau(length: int, start: float, stop: float, edge: float) -> Signal:
    time = np.arange(length, dtype=np.float32)
    return np.sin(np.pi / 2 * np.clip(np.minimum(time - start, stop - time) / edge, 0, 1)) ** 2


def _wobble(length: int, rate: float, hertz: float, rng: Generator) -> np.ndarray:
    """A random curve of about unit size, that turns about `hertz` times a second."""
    knots = rng.standard_normal(int(length / rate * hertz) + 2)
    return np.interp(np.arange(length) / rate * hertz, np.arange(len(knots)), knots)


def _erased(signal: Signal, start: float, stop: float, rate: float) -> Signal:
    """With a straight line between the levels at `start` and `stop`."""
    length = signal.shape[1]
    ends = [int(np.clip(each, 0, length - 1)) for each in (start, stop)]
    first, last = (signal[:, max(0, i - int(rate / 4)) : i + 1] for i in ends)
    first, last = (np.median(each, axis=1, keepdims=True) for each in (first, last))
    line = first + (last - first) * np.clip((np.arange(length) - start) / (stop - start), 0, 1)
    return signal + (line - signal) * _plateau(length, start, stop, 0.04 * rate)


def pause(signal: Signal, rate: float, beats: np.ndarray, rng: Generator) -> Signal:
    """One to eight beats are left out, or the ventricles miss a few while the P waves go on."""
    if rng.random() < 0.3:
        for beat in rng.choice(beats, rng.integers(1, 4)):
            signal = _erased(signal, beat - 0.1 * rate, beat + 0.48 * rate, rate)
        return signal
    first = int(rng.integers(len(beats)))
    last = beats[min(first + int(rng.integers(8)), len(beats) - 1)]
    gap = np.median(np.diff(beats))
    return _erased(signal, beats[first] - 0.36 * gap, last + 0.68 * gap, rate)


def ectopic(signal: Signal, rate: float, beats: np.ndarray, rng: Generator) -> Signal:
    """Some beats come early, wide and from another direction, with an opposed T wave."""
    time, size = np.arange(signal.shape[1]) / rate, _sizes(signal, 2.5, 9, rng)
    second, width = _sizes(signal, 0.3, 5, rng), rng.uniform(0.015, 0.045)
    early, recovery = rng.uniform(0, 0.35) * np.median(np.diff(beats)), rng.uniform(0.16, 0.33)
    if between := rng.random() < 0.4:  # interpolated: the normal beats all stay
        early = rng.uniform(0.35, 0.55) * np.median(np.diff(beats))
    for beat in np.unique(rng.choice(beats, rng.choice([1, 1, 1, 2, 4]))):
        if not between:
            signal = _erased(signal, beat - 0.26 * rate, beat + 0.5 * rate, rate)
        since = time - (beat - early) / rate
        qrs, notch, t_wave = (
            np.exp(-0.5 * np.minimum(np.square((since - at) / spread), 80))
            for at, spread in ((0, width), (1.5 * width, 0.6 * width), (recovery, 0.07))
        )
        signal = signal + size * (qrs - 0.35 * t_wave) + second * notch
    return signal


def st_shift(signal: Signal, rate: float, beats: np.ndarray, rng: Generator) -> Signal:
    """The ST segments rise or sink: throughout, by and by, or from one beat on."""
    length, shape = signal.shape[1], np.zeros(signal.shape[1] + int(rate))
    bump = _plateau(int(rate), 0.02 * rate, rng.uniform(0.28, 0.4) * rate, 0.06 * rate)
    courses = [np.ones(len(beats)), beats / length, beats >= rng.choice(beats)]
    for beat, share in zip(beats, courses[rng.integers(3)], strict=True):
        shape[beat : beat + len(bump)] += share * bump
    return signal + _sizes(signal, 0.3, 2, rng) * shape[:length]


def pacing(signal: Signal, rate: float, beats: np.ndarray, rng: Generator) -> Signal:
    """Spikes before the ventricles, the atria or both, or at a steady rate without capture."""
    length, kind = signal.shape[1], rng.integers(8)
    paced = beats[rng.random(len(beats)) < rng.choice([1, 1, 0.5])]
    ventricles, atria = (
        paced - rng.uniform(0.04, 0.08) * rate,
        paced - rng.uniform(0.18, 0.26) * rate,
    )
    steady = np.arange(rng.uniform(0, rate), length, rng.uniform(0.6, 1.1) * rate)
    choices = [ventricles] * 3 + [atria] * 2 + [np.r_[atria, ventricles]] * 2 + [steady]
    spikes, at = np.zeros(length), choices[kind].clip(0, length - 1).astype(int)
    spikes[at] = 1 + rng.uniform(0, 0.3) * rng.standard_normal(len(at))
    shape = [1, *rng.uniform(-0.4, 1, rng.integers(1 + int(rate / 250)))]
    return signal + _sizes(signal, 2, 25, rng) * np.convolve(spikes, shape)[:length]


def _waves(
    shape: tuple[int, ...], rate: float, hertz: float, chaos: float, rng: Generator
) -> Signal:
    """A sawtooth in each lead, whose pace and size vary with `chaos`."""
    leads, length = shape
    pace = hertz * (1 + 0.15 * chaos * _wobble(length, rate, 3, rng))
    phase = (2 * np.pi * np.cumsum(pace) / rate + rng.uniform(0, 7, (leads, 1))).astype(np.float32)
    sharpness = rng.uniform(0.3, 1)
    waves = sum(np.sin(k * phase) * sharpness ** (k - 1) / k for k in (1, 2, 3))
    return waves * (1 + 0.4 * chaos * np.stack([_wobble(length, rate, 2, rng) for _ in phase]))


def _without_p_waves(signal: Signal, rate: float, beats: np.ndarray) -> tuple[Signal, list[Signal]]:
    """The signal with a line across each P wave, and what that took away."""
    signal, taken = signal.copy(), []
    for beat in beats:
        start, stop = beat - int(0.25 * rate), beat - int(0.06 * rate)
        if start >= 0:
            line = np.linspace(signal[:, start], signal[:, stop], stop - start).T
            taken.append(signal[:, start:stop] - line)
            signal[:, start:stop] = line
    return signal, taken


def heart_block(signal: Signal, rate: float, beats: np.ndarray, rng: Generator) -> Signal:
    """P waves that keep no fixed distance to the QRS: at their own pace, or as in Wenckebach."""
    signal, own = _without_p_waves(signal, rate, beats)
    time = np.arange(-0.1, 0.1, 1 / rate) / rng.uniform(0.015, 0.028)
    notched = np.exp(-0.5 * time**2) * (1 + rng.normal(0, 0.5, (len(signal), 1)) * time)
    wave = _sizes(signal, 0.35, 1.3, rng) * notched
    if len(own) > 2 and rng.random() < 0.5:
        wave = np.median(own, axis=0) * rng.uniform(0.9, 1.8)
    order, length = np.arange(len(beats)) + rng.integers(12), signal.shape[1]
    if rng.random() < 0.7:
        gaps = rng.uniform(0.5, 1.05) * rng.normal(1, 0.025, int(2.5 * length / rate) + 3)
        places, dropped = (
            (gaps.cumsum() - rng.uniform(1, 2)) * rate,
            order % rng.choice([2, 99]) == 1,
        )
    else:
        cycle = rng.integers(3, 6)
        delays = 0.25 + rng.uniform(0.03, 0.08) * (order % cycle)
        places, dropped = beats - delays * rate, order % cycle == cycle - 1
    for beat in beats[dropped]:
        signal = _erased(signal, beat - 0.1 * rate, beat + 0.48 * rate, rate)
    for start in places[(places >= 0) & (places < length)].astype(int):
        signal[:, start : start + wave.shape[1]] += wave[:, : length - start]
    return signal


def atrial_waves(signal: Signal, rate: float, beats: np.ndarray, rng: Generator) -> Signal:
    """Flutter or fibrillation waves in place of the P waves."""
    signal = _without_p_waves(signal, rate, beats)[0]
    flutter = rng.random() < 0.3
    hertz, chaos = (rng.uniform(3.8, 5.8), 0.05) if flutter else (rng.uniform(4.5, 8.5), 1)
    return signal + _sizes(signal, 0.15, 0.9, rng) * _waves(signal.shape, rate, hertz, chaos, rng)


def ventricular_waves(signal: Signal, rate: float, beats: np.ndarray, rng: Generator) -> Signal:
    """Ventricular flutter or fibrillation takes over, for a while or throughout."""
    length = signal.shape[1]
    start = rng.uniform(-1, 0.7) * length
    stop = max(start, 0) + rng.uniform(0.3, 2) * length
    waves = _waves(signal.shape, rate, rng.uniform(2.8, 7), rng.choice([0.15, 1]), rng)
    waves = waves * _sizes(signal, 1, 4, rng) * _plateau(length, start, stop, 0.1 * rate)
    return _erased(signal, start, stop, rate) + waves


Event = Callable[[Signal, float, np.ndarray, Generator], Signal]
EVENTS: dict[Event, float] = {  # each one's share
    pause: 0.16,
    ectopic: 0.19,
    st_shift: 0.13,
    pacing: 0.08,
    heart_block: 0.3,
    atrial_waves: 0.11,
    ventricular_waves: 0.03,
}


def with_event(signal: Signal, rate: float, rng: Generator) -> Signal:
    if len(beats := find_beats(signal, rate)) < 2:
        return signal
    event = [*EVENTS][rng.choice(len(EVENTS), p=[*EVENTS.values()])]
    return event(signal, rate, beats, rng).astype(np.float32)
