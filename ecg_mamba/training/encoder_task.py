"""What the encoder's tasks share: its config, its records and their crops."""

from pathlib import Path
from typing import Any

import numpy as np

from modeling_ecg_mamba import EncoderConfig, EncoderFeatureExtractor, EncoderModel

from ..registry import locate
from .crops import Crops
from .recipe import EncoderAugmentation, Recipe, Stage
from .task import Task, check_fields


class EncoderTask(Task):
    # In order, because the crops of one step have one length. They are random already.
    arguments = {"train_sampling_strategy": "sequential", "metric_for_best_model": "loss"}

    def __init__(self, recipe: Recipe, data_dir: Path | None) -> None:
        super().__init__(recipe, data_dir)
        if any(stage.model for stage in recipe.stages[1:]):
            raise ValueError("Only the first stage sets the encoder's fields.")
        fields = dict(recipe.stages[0].model) if recipe.stages else {}
        check_fields(EncoderConfig, fields)
        if fields.pop("model_type", EncoderConfig.model_type) != EncoderConfig.model_type:
            raise ValueError(f"The task {recipe.task} needs model_type ecg_encoder.")
        if recipe.start_from:
            self.config = EncoderConfig.from_pretrained(locate(recipe.start_from), **fields)
        else:
            self.config = EncoderConfig(**fields)
        self.extractor = EncoderFeatureExtractor(
            self.config.sampling_rate, self.config.leads, **recipe.feature_extractor
        )
        data, training, validation = recipe.data, self.records("train"), self.records("validation")
        if data.share < 1:  # whole patients, and a smaller share lies within a larger one
            patients, owner = np.unique(list(training["patient_id"]), return_inverse=True)
            rank = np.random.default_rng(recipe.seed).permutation(len(patients))
            training = training.select(np.flatnonzero(rank[owner] < data.share * len(patients)))
        if data.validation_examples and data.validation_examples < len(validation):
            validation = validation.select(range(data.validation_examples))
        self.extractor(training[0])  # refuses unknown leads and wrong units before any work
        self.splits = {"train": training, "validation": validation}
        self.targets = self.make_targets()
        self.validation = Crops(validation, self.targets["validation"], EncoderAugmentation())

    def make_targets(self) -> dict[str, Any]:
        """For each split, an array with the labels of each record, or None."""
        return dict.fromkeys(self.splits)

    def examples(self, steps: int, per_step: int, seed: list[int]) -> Any:
        data = self.recipe.data
        lengths = np.repeat(np.random.default_rng(seed).choice(data.seconds, steps), per_step)
        return Crops(self.splits["train"], self.targets["train"], data.augmentation, lengths, seed)

    def model(self, stage: Stage | None, previous: Any) -> Any:
        if previous is not None:
            return previous
        model = self.model_class(self.config)
        if self.recipe.start_from:
            start = EncoderModel.from_pretrained(locate(self.recipe.start_from), config=self.config)
            model.encoder.load_state_dict(start.state_dict())
        return model
