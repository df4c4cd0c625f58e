"""DeepFilter's protocol: the QT Database's beats, one by one, under NSTDB's baseline wander."""

import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from modeling_ecg_mamba.records import Signal
from modeling_ecg_mamba.resampling import rate_ratio, resample

from .loading import load_dataset
from .noise import Noise

RATE = 360.0
FRAME, OFFSET = 512, 16  # samples: a beat's frame of zeros, and its start there
LEAD_IN = 0.04  # seconds before a P wave's onset


def _cut(row: dict[str, Any]) -> Iterator[Signal]:
    """A record's beats at 360 Hz: from one P wave to the next, with at most one QRS between."""
    samples = np.array([mark["sample"] for mark in row["automatic_waves"]])
    symbols = np.array([mark["symbol"] for mark in row["automatic_waves"]])
    onsets, rate = samples[symbols == "("], row["sampling_rate"]
    before = np.searchsorted(onsets, samples[symbols == "p"]) - 1
    starts = onsets[before[before >= 0]] - int(LEAD_IN * rate)
    complexes, ratio = samples[symbols == "N"], rate_ratio(rate, RATE)
    for start, stop in itertools.pairwise(starts.tolist()):
        beat = row["signal"][0, start:stop]
        size = math.ceil(len(beat) * ratio)
        if 0 < size <= FRAME - OFFSET and ((complexes > start) & (complexes < stop)).sum() < 2:
            mirrored = np.concatenate([beat[::-1], beat, beat[::-1]])
            yield resample(mirrored, ratio)[size - 1 : 2 * size - 1]


def framed(beats: Iterable[Signal]) -> Signal:
    """(beats, 512), each less the mean of its two ends."""
    beats = list(beats)
    frames = np.zeros((len(beats), FRAME), np.float32)
    for frame, beat in zip(frames, beats, strict=True):
        frame[OFFSET : OFFSET + len(beat)] = beat - (beat[0] + beat[-1]) / 2
    return frames


def load_beats(data_dir: Path | None, split: str, **options: Any) -> dict[str, list[Signal]]:
    """Each record's beats. Validation is ours: records that the protocol would train on."""
    found = {}
    for name, rows in load_dataset("qt", data_dir=data_dir, **options).items():
        for i, row in enumerate(rows.select_columns(["record_id", "benchmark_test"])):
            own = "test" if row["benchmark_test"] else "train" if name == "test" else name
            if own == split and (beats := list(_cut(rows[i]))):
                found[row["record_id"]] = beats
    return dict(sorted(found.items()))


def load_wander(data_dir: Path | None, split: str, channel: int) -> Signal:
    """The noise of the model that trains on the first half of `channel`.

    It is tested on the second half of the other channel, and validated on that one's first half.
    """
    channel = channel if split == "train" else 1 - channel
    halves = ("validation", "test") if split == "test" else ("train",)
    return np.concatenate(
        [Noise.from_nstdb(data_dir, each, channel).sources["wander"] for each in halves]
    )


def with_wander(clean: Signal, slices: Signal, rng: np.random.Generator) -> Signal:
    """Each slice's range becomes 0.20 to 1.99 times its beat's."""
    ranges = np.ptp(clean, axis=1) * rng.integers(20, 200, len(clean)) / 100
    return (clean + slices * (ranges / np.ptp(slices, axis=1))[:, None]).astype(np.float32)


def noisy_beats(clean: Signal, wander: Signal, seed: int) -> Signal:
    slices = wander[: len(wander) // FRAME * FRAME].reshape(-1, FRAME)
    in_turn = slices[np.arange(len(clean)) % len(slices)]
    return with_wander(clean, in_turn, np.random.default_rng(seed))
