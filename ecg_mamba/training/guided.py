"""The task of the default denoiser."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import sosfilt
from transformers import AutoModel

from modeling_ecg_mamba import GuidedDenoiserConfig, GuidedDenoiserModel, GuidedFeatureExtractor
from modeling_ecg_mamba.spectra import band_sections

from ..collator import BatchCollator
from ..labels import label_matrix
from ..noise import Noise
from ..registry import locate
from .field_examples import SECONDS, FieldExamples, Pool
from .field_noise import FieldNoise
from .recipe import Recipe, Source, Stage
from .task import Task, check_fields


def _unrest(signal: np.ndarray, rate: float) -> float:
    """The worst lead's power under 0.6 Hz, over that of its beats: a sign of its own artefacts."""
    signal = signal - signal[:, :1]
    slow, fast = (
        sosfilt(band_sections(band, rate), signal).var(1) for band in ((0.3, 0.6), (2, 20))
    )
    return float((slow / (fast + 1e-12)).max())


class GuidedDenoising(Task):
    model_class = AutoModel
    arguments = {"per_device_train_batch_size": 1, "per_device_eval_batch_size": 1}

    def __init__(self, recipe: Recipe, data_dir: Path | None) -> None:
        super().__init__(recipe, data_dir)
        for stage in recipe.stages:
            check_fields(GuidedDenoiserConfig, stage.model)
        self.extractor = self.load_extractor(GuidedFeatureExtractor, **recipe.feature_extractor)
        self.sources = {split: self._sources(split) for split in ("train", "validation")}
        count = recipe.data.validation_batches
        self.validation = FieldExamples(*self.sources["validation"], recipe.data, count, [0])

    def _sources(self, split: str) -> tuple[list[Pool], FieldNoise]:
        data = self.recipe.data
        if data.noise_source == "nstdb":
            channels = (0,) if data.protocol else (0, 1)
            noises = [Noise.from_nstdb(self.data_dir, split, each) for each in channels]
        else:
            noises = [Noise.synthetic(split)]
        return [self._pool(source, split) for source in data.sources], FieldNoise(noises)

    def _pool(self, source: Source, split: str) -> Pool:
        rows = self.records(split, source)
        weights = np.ones(len(rows))
        for label, factor in source.boost.items():
            weights[label_matrix(rows, [[label]])[:, 0] == 1] *= factor
        if source.calmest < 1:
            unrest = np.array([_unrest(row["signal"], row["sampling_rate"]) for row in rows])
            weights *= unrest <= np.nanquantile(unrest, source.calmest)
        pool = Pool.of(rows, weights, source.share)
        if pool.seconds < min(SECONDS):
            raise ValueError(f"{source.dataset} has records shorter than {min(SECONDS)} s.")
        return pool

    def collator(self) -> Any:
        return BatchCollator(self.extractor)

    def examples(self, steps: int, per_step: int, seed: list[int]) -> Any:
        return FieldExamples(*self.sources["train"], self.recipe.data, steps * per_step, seed)

    def model(self, stage: Stage, previous: Any) -> Any:
        if stage.model:
            return GuidedDenoiserModel(GuidedDenoiserConfig.from_dict(dict(stage.model)))
        return copy.deepcopy(
            previous or AutoModel.from_pretrained(locate(str(self.recipe.start_from)))
        )
