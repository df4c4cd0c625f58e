"""What a recipe's `task` tells the training loop."""

import dataclasses
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from transformers import EvalPrediction

from ..collator import ECGCollator
from ..loading import load_from
from ..registry import locate
from .recipe import Recipe, Stage


def check_fields(kind: Any, names: Iterable[str]) -> None:
    """Refuse a misspelt field of a dataclass: transformers' configs would accept it."""
    if unknown := set(names) - {each.name for each in dataclasses.fields(kind)} - {"model_type"}:
        name = getattr(kind, "model_type", kind.__name__)
        raise ValueError(f"{name} has no field {', '.join(sorted(unknown))}.")


class Task:
    model_class: Any  # loads a finished stage
    arguments: dict[str, Any]  # its defaults for TrainingArguments
    extractor: Any
    validation: Any

    def __init__(self, recipe: Recipe, data_dir: Path | None) -> None:
        self.recipe, self.data_dir = recipe, data_dir
        self.figures: dict[str, float] = {}  # on the validation split, for the card

    def records(self, split: str, source: Any = None) -> Any:
        data = source or self.recipe.data
        return load_from(self.data_dir, data.dataset, split, data.options)

    def share_of(self, records: Any) -> Any:
        """The recipe's share of the patients. At any seed, a smaller one lies within a larger."""
        if (share := self.recipe.data.share) == 1:
            return records
        patients, owner = np.unique(list(records["patient_id"]), return_inverse=True)
        rank = np.random.default_rng(0).permutation(len(patients))
        return records.select(np.flatnonzero(rank[owner] < share * len(patients)))

    def load_extractor(self, kind: Any, **options: Any) -> Any:
        start = self.recipe.start_from
        return kind.from_pretrained(locate(start), **options) if start else kind(**options)

    def collator(self) -> Any:
        return ECGCollator(self.extractor)

    def examples(self, steps: int, per_step: int, seed: list[int]) -> Any:
        """All of a stage's training rows."""
        raise NotImplementedError

    def model(self, stage: Stage, previous: Any) -> Any:
        """The model that a stage starts with, given the stage before it, if any."""
        raise NotImplementedError

    def metrics(self, model: Any) -> Callable[[EvalPrediction], dict[str, float]] | None:
        return None

    def parts(self, stage: Stage) -> dict[str, "Task"]:
        """The separate runs of a stage, by the name of their subfolder."""
        return {"": self}

    def combine(self, models: dict[str, Any]) -> Any:
        """One model from those of a stage's parts."""
        return models[""]

    def finish(self, model: Any) -> Any:
        """The model to save, given that of the last stage."""
        return model
