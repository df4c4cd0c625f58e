"""What the tasks on crops of several leads share: their config, records and crops."""

from pathlib import Path
from typing import Any

import numpy as np

from modeling_ecg_mamba import EncoderConfig, EncoderFeatureExtractor, EncoderModel

from ..noise import Noise
from ..registry import locate
from .crops import Crops, Inputs
from .recipe import EncoderAugmentation, Recipe, Stage
from .task import Task, check_fields


class EncoderTask(Task):
    config_class: Any = EncoderConfig
    # In order, because the crops of one step have one length. They are random already.
    arguments = {"train_sampling_strategy": "sequential", "metric_for_best_model": "loss"}

    def __init__(self, recipe: Recipe, data_dir: Path | None) -> None:
        super().__init__(recipe, data_dir)
        if any(stage.model for stage in recipe.stages[1:]):
            raise ValueError("Only the first stage sets the encoder's fields.")
        fields = dict(recipe.stages[0].model) if recipe.stages else {}
        kind = self.config_class
        check_fields(kind, fields)
        if fields.pop("model_type", kind.model_type) != kind.model_type:
            raise ValueError(f"The task {recipe.task} needs model_type {kind.model_type}.")
        if recipe.start_from:
            self.config = kind.from_pretrained(locate(recipe.start_from), **fields)
        else:
            self.config = kind(**fields)
        self.extractor = EncoderFeatureExtractor(
            self.config.sampling_rate, self.config.leads, **recipe.feature_extractor
        )
        data, validation = recipe.data, self.records("validation")
        training = self.share_of(self.records("train"))
        if data.validation_examples and data.validation_examples < len(validation):
            validation = validation.select(range(data.validation_examples))
        self.extractor(training[0])  # refuses unknown leads and wrong units before any work
        self.splits = {"train": training, "validation": validation}
        self.targets = self.make_targets()
        self.inputs = {
            split: Inputs(
                records,
                data.band_pass,
                Noise.from_nstdb(data_dir, split) if data.noise_level else None,
                data.noise_level,
            )
            for split, records in self.splits.items()
        }
        self.validation = Crops(
            self.inputs["validation"], self.targets["validation"], EncoderAugmentation()
        )

    def make_targets(self) -> dict[str, Any]:
        """For each split, an array with the labels of each record, or None."""
        return dict.fromkeys(self.splits)

    def examples(self, steps: int, per_step: int, seed: list[int]) -> Any:
        data = self.recipe.data
        lengths = np.repeat(np.random.default_rng(seed).choice(data.seconds, steps), per_step)
        return Crops(self.inputs["train"], self.targets["train"], data.augmentation, lengths, seed)

    def model(self, stage: Stage | None, previous: Any) -> Any:
        if previous is not None:
            return previous
        model = self.model_class(self.config)
        if self.recipe.start_from:
            start = EncoderModel.from_pretrained(locate(self.recipe.start_from), config=self.config)
            model.encoder.load_state_dict(start.state_dict())
        return model
