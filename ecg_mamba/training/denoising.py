"""The denoising task."""

import copy
import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoConfig, AutoModel

from modeling_ecg_mamba import (
    DenoisingFeatureExtractor,
    DRNetConfig,
    DRNetModel,
    LeadSpecificConfig,
    LeadSpecificModel,
)

from ..noise import Noise
from ..registry import locate
from ..trainer_metrics import trainer_metrics
from .denoising_examples import DenoisingExamples
from .recipe import Augmentation, Recipe, Stage
from .rows import Rows
from .task import Task, check_fields


def _is_lead_specific(stage: Stage) -> bool:
    return stage.model.get("model_type") == LeadSpecificConfig.model_type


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
        if any(map(_is_lead_specific, recipe.stages[:-1])):
            raise ValueError("A lead-specific stage must be the last.")
        self._load(recipe, data_dir)

    def _load(self, recipe: Recipe, data_dir: Path | None) -> None:
        self.sources = {split: self._sources(split) for split in ("train", "validation")}
        self._prepare()

    def _prepare(self) -> None:
        recipe, count = self.recipe, self.recipe.data.validation_examples
        plain = dataclasses.replace(recipe.data, augmentation=Augmentation())
        self.validation = DenoisingExamples(*self.sources["validation"], plain, count, [0])
        options = dict(recipe.feature_extractor)
        if options.get("scale") == "iqr":
            clean = [row["labels"][0] for row in self.examples(count, 1, [1, recipe.seed])]
            options["scale"] = float(np.subtract(*np.percentile(np.concatenate(clean), [75, 25])))
        self.extractor = self.load_extractor(DenoisingFeatureExtractor, **options)

    def _sources(self, split: str) -> tuple[Any, Noise]:
        real = self.recipe.data.noise_source == "nstdb"
        noise = Noise.from_nstdb(self.data_dir, split) if real else Noise.synthetic(split)
        records = self.records(split)
        if split == "train":
            records = self.share_of(records)
        return Rows(records), noise

    def examples(self, steps: int, per_step: int, seed: list[int]) -> Any:
        return DenoisingExamples(*self.sources["train"], self.recipe.data, steps * per_step, seed)

    def model(self, stage: Stage, previous: Any) -> Any:
        if previous is None and self.recipe.start_from:
            previous = AutoModel.from_pretrained(locate(self.recipe.start_from))
        fields = dict(stage.model.get("member", {}) if _is_lead_specific(stage) else stage.model)
        if not fields:
            if previous is None:
                raise ValueError("A first lead-specific stage needs model.member, or start_from.")
            return copy.deepcopy(previous)
        model_type = fields.pop("model_type")
        if model_type == DRNetConfig.model_type:
            return DRNetModel.from_first_stage(previous, **fields)
        return AutoModel.from_config(AutoConfig.for_model(model_type, **fields))

    def metrics(self, model: Any) -> Any:
        return trainer_metrics(model)

    def parts(self, stage: Stage) -> dict[str, Task]:
        if not _is_lead_specific(stage):
            return {"": self}
        parts, leads = {}, stage.model.get("leads") or LeadSpecificConfig().leads
        for lead in leads:
            parts[lead] = part = copy.copy(self)
            data = dataclasses.replace(self.recipe.data, leads=[lead])
            part.recipe = dataclasses.replace(self.recipe, data=data)
            part._prepare()
        self.extractor = copy.copy(self.extractor)
        self.extractor.leads = leads
        if self.extractor.scale:
            self.extractor.scale = [part.extractor.scale for part in parts.values()]
        return {**parts}

    def combine(self, models: dict[str, Any]) -> Any:
        return models[""] if "" in models else LeadSpecificModel.from_members(models)
