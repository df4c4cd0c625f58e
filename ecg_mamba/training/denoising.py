"""The denoising task."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoConfig, AutoModel, EvalPrediction

from modeling_ecg_mamba import DenoisingFeatureExtractor, DRNetConfig, DRNetModel

from ..metrics import snr
from ..noise import Noise
from ..registry import locate
from .denoising_examples import DenoisingExamples
from .recipe import Augmentation, Recipe, Stage
from .task import Task, check_fields


def snr_metric(prediction: EvalPrediction) -> dict[str, float]:
    # Trainer pads rows of unequal length with -100.
    clean = np.where(prediction.label_ids == -100, np.nan, prediction.label_ids)
    scored = np.nansum(np.abs(clean), axis=1) > 0
    return {"snr": float(snr(clean[scored], np.asarray(prediction.predictions)[scored]).mean())}


class Denoising(Task):
    model_class = AutoModel
    arguments = {"metric_for_best_model": "snr"}

    def __init__(self, recipe: Recipe, data_dir: Path | None) -> None:
        super().__init__(recipe, data_dir)
        for stage in recipe.stages:
            if stage.model:
                kind = AutoConfig.for_model(stage.model.get("model_type", "no model_type"))
                check_fields(type(kind), stage.model)
        first = recipe.stages[0].model.get("model_type")
        if first == DRNetConfig.model_type and not recipe.start_from:
            raise ValueError("A DR-net stage must follow the stage that trains its first stage.")
        data, self.metrics = recipe.data, snr_metric
        self.sources, count = self._sources("train"), data.validation_examples
        plain = dataclasses.replace(data, augmentation=Augmentation())
        self.validation = DenoisingExamples(*self._sources("validation"), plain, count, [0])
        options = dict(recipe.feature_extractor)
        if options.get("scale") == "iqr":
            clean = [row["labels"][0] for row in self.examples(count, 1, [1, recipe.seed])]
            options["scale"] = float(np.subtract(*np.percentile(np.concatenate(clean), [75, 25])))
        if recipe.start_from:
            start = locate(recipe.start_from)
            self.extractor = DenoisingFeatureExtractor.from_pretrained(start, **options)
        else:
            self.extractor = DenoisingFeatureExtractor(**options)

    def _sources(self, split: str) -> tuple[Any, Noise]:
        real = self.recipe.data.noise_source == "nstdb"
        noise = Noise.from_nstdb(self.root(), split) if real else Noise.synthetic(split)
        return self.records(split).select_columns(["signal", "sampling_rate", "leads"]), noise

    def examples(self, steps: int, per_step: int, seed: list[int]) -> Any:
        return DenoisingExamples(*self.sources, self.recipe.data, steps * per_step, seed)

    def model(self, stage: Stage, previous: Any) -> Any:
        if previous is None and self.recipe.start_from:
            previous = AutoModel.from_pretrained(locate(self.recipe.start_from))
        if not (fields := dict(stage.model)):
            return previous
        model_type = fields.pop("model_type")
        if model_type == DRNetConfig.model_type:
            return DRNetModel.from_first_stage(previous, **fields)
        return AutoModel.from_config(AutoConfig.for_model(model_type, **fields))
