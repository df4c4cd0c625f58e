"""The task of the QT benchmark: one beat, under baseline wander."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d
from torch.utils.data import Dataset

from modeling_ecg_mamba import DenoisingFeatureExtractor
from modeling_ecg_mamba.records import Signal

from .. import qt_protocol as qt
from ..collator import BatchCollator
from .denoising import Denoising
from .recipe import BeatData, Recipe

Generator = np.random.Generator


def _records(noisy: Signal, clean: Signal) -> list[dict[str, Any]]:
    pairs = zip(noisy[:, None], clean[:, None], strict=True)
    return [{"signal": x, "sampling_rate": qt.RATE, "labels": y} for x, y in pairs]


def _at(signal: Signal, places: np.ndarray) -> Signal:
    """Cubic interpolation of a flat array, which unlike linear keeps its finest detail."""
    whole = places.astype(np.intp)
    t = (places - whole).astype(np.float32)
    a, b, c, d = (signal.take(whole + i, mode="clip") for i in range(-1, 3))
    return b + t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))) / 2


class BeatExamples(Dataset[list[dict[str, Any]]]):
    """Item `i` is a batch. It depends on `seed` and `i` alone."""

    def __init__(
        self, beats: list[Signal], wander: Signal, data: BeatData, count: int, seed: list[int]
    ) -> None:
        self.samples, self.sizes = np.concatenate(beats), np.array([*map(len, beats)])
        self.starts = self.sizes.cumsum() - self.sizes
        self.wander, self.data, self.count, self.seed = wander - wander.mean(), data, count, seed
        self.fine = wander - gaussian_filter1d(wander, 6)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> list[dict[str, Any]]:
        if index >= self.count:
            raise IndexError(index)
        rng = np.random.default_rng([*self.seed, index])
        clean = self._beats(rng)
        clean *= 2 / np.ptp(clean, axis=1, keepdims=True)  # or a few tall beats rule the loss
        return _records(qt.with_wander(clean, self._noise(rng), rng), clean)

    def _chosen(self, share: float, rng: Generator) -> np.ndarray:
        return rng.random((self.data.batch_beats, 1)) < share

    def _beats(self, rng: Generator) -> Signal:
        """Beats at another pace, some mixed with another patient's or upside down."""
        data, shape = self.data, (self.data.batch_beats, 1)
        own, other = rng.integers(len(self.sizes), size=(2, *shape))
        pace = np.exp(rng.uniform(-0.2, 0.2, shape) * self._chosen(data.pace, rng))
        sizes = np.minimum(np.rint(self.sizes[own] / pace), qt.FRAME - qt.OFFSET).astype(int)
        steps = np.arange(qt.FRAME - qt.OFFSET) * pace
        first, second = (
            _at(self.samples, self.starts[each] + np.minimum(steps, self.sizes[each] - 1))
            for each in (own, other)
        )
        beats = first + second * rng.uniform(-0.7, 0.7, shape) * self._chosen(data.mixing, rng)
        beats *= np.where(self._chosen(data.polarity, rng), -1, 1)
        return qt.framed(beat[:size] for beat, size in zip(beats, sizes[:, 0], strict=True))

    def _noise(self, rng: Generator) -> Signal:
        """Slices at other speeds and signs, some with more or less of their fine detail."""
        shape, varied = (self.data.batch_beats, 1), self._chosen(self.data.noise_shape, rng)
        speed = (
            np.exp(rng.uniform(-0.7, 0.7, shape) * varied) * rng.choice([-1, 1], shape) ** varied
        )
        middles = rng.integers(2 * qt.FRAME, len(self.wander) - 2 * qt.FRAME, shape)
        places = middles + np.arange(-qt.FRAME // 2, qt.FRAME // 2) * speed
        detail = np.expm1(rng.uniform(-1, 1, shape) * varied)
        slices = _at(self.wander, places) + detail * _at(self.fine, places)
        return slices * rng.choice([-1, 1], shape) ** varied


class QTBeats(Denoising):
    arguments = {"per_device_train_batch_size": 1, "per_device_eval_batch_size": 1}

    def _load(self, recipe: Recipe, data_dir: Path | None) -> None:
        data = recipe.data
        self.extractor = self.load_extractor(DenoisingFeatureExtractor, **recipe.feature_extractor)
        beats, wander = {}, {}
        for split in ("train", "validation"):
            by_record = qt.load_beats(data_dir, split, **data.options)
            beats[split] = [beat for each in by_record.values() for beat in each]
            wander[split] = qt.load_wander(data_dir, split, data.channel)
        self.beats, self.wander = beats["train"], wander["train"]
        clean = qt.framed(beats["validation"][:: data.validation_step])
        records = _records(qt.noisy_beats(clean, wander["validation"], 0), clean)
        self.validation = [records[i : i + 128] for i in range(0, len(records), 128)]

    def collator(self) -> Any:
        return BatchCollator(self.extractor)

    def examples(self, steps: int, per_step: int, seed: list[int]) -> Any:
        return BeatExamples(self.beats, self.wander, self.recipe.data, steps * per_step, seed)

    def metrics(self, model: Any) -> None:
        return None
