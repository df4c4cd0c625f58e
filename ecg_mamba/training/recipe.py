"""A training run as data. docs/training.md describes each field."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import yaml


@dataclass
class Augmentation:
    """Shares of the training examples. All are off by default, as in the paper."""

    speed: float = 0.0
    lead_mixing: float = 0.0
    polarity: float = 0.0
    noise_shape: float = 0.0
    field_conditions: float = 0.0


@dataclass
class Data:
    dataset: str
    options: dict[str, Any] = field(default_factory=dict)
    leads: list[str] | None = None
    seconds: float = 10.0
    noise_source: str = "nstdb"
    noise_level: str | dict[str, float] = "medium"
    validation_examples: int = 1024
    augmentation: Augmentation = field(default_factory=Augmentation)

    def __post_init__(self) -> None:
        if isinstance(self.augmentation, dict):
            self.augmentation = Augmentation(**self.augmentation)
        if self.noise_source not in ("nstdb", "synthetic"):
            raise ValueError(f"noise_source must be nstdb or synthetic, not {self.noise_source!r}")


@dataclass
class Stage:
    model: dict[str, Any]  # config fields, with `model_type`
    training: dict[str, Any]  # TrainingArguments
    optimizer: str = "adam"
    patience: int | None = None  # evaluations without a gain, before stopping early

    def __post_init__(self) -> None:
        if self.optimizer not in ("adam", "soap"):
            raise ValueError(f"optimizer must be adam or soap, not {self.optimizer!r}")
        if "model_type" not in self.model or "max_steps" not in self.training:
            raise ValueError("each stage needs model.model_type and training.max_steps")


@dataclass
class Recipe:
    data: Data
    stages: list[Stage]
    feature_extractor: dict[str, Any] = field(default_factory=dict)
    seed: int = 0

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            recipe = cls(**yaml.safe_load(Path(path).read_bytes()))
            recipe.data = Data(**recipe.data)  # type: ignore[arg-type]
            recipe.stages = [Stage(**stage) for stage in recipe.stages]  # type: ignore[arg-type]
        except (TypeError, ValueError, yaml.YAMLError) as error:
            raise ValueError(f"{path} is not a valid recipe: {error}") from error
        if not recipe.stages:
            raise ValueError(f"{path} is not a valid recipe: it has no stages")
        return recipe
