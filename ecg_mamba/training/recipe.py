"""A training run as data. docs/training.md describes each field."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import yaml


def _check_noise_source(name: str) -> None:
    if name not in ("nstdb", "synthetic"):
        raise ValueError(f"noise_source must be nstdb or synthetic, not {name!r}")


def _check_share(share: float) -> None:
    if not 0 < share <= 1:
        raise ValueError(f"share must be above 0 and at most 1, not {share}")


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
    share: float = 1.0
    noise_source: str = "nstdb"
    noise_level: str | dict[str, float] = "medium"
    validation_examples: int = 1024
    augmentation: Augmentation = field(default_factory=Augmentation)

    def __post_init__(self) -> None:
        if isinstance(self.augmentation, dict):
            self.augmentation = Augmentation(**self.augmentation)
        _check_noise_source(self.noise_source)
        _check_share(self.share)


@dataclass
class Source:
    dataset: str
    options: dict[str, Any] = field(default_factory=dict)
    share: float = 1.0
    boost: dict[str, float] = field(default_factory=dict)  # how much likelier a label's records are
    calmest: float = 1.0  # the share of the records to keep, by their own artefacts


@dataclass
class FieldData:
    sources: list[Source]
    protocol: bool = False  # the paper's target and medium noise alone
    batch_seconds: float = 240.0  # summed over leads
    events: float = 0.35
    clean: float = 0.09
    noise_source: str = "nstdb"
    validation_batches: int = 64

    def __post_init__(self) -> None:
        self.sources = [Source(**each) if isinstance(each, dict) else each for each in self.sources]
        if not self.sources:
            raise ValueError("it has no data.sources")
        _check_noise_source(self.noise_source)


@dataclass
class BeatData:
    """`pace`, `mixing`, `polarity` and `noise_shape` are shares of the training examples."""

    channel: int  # of NSTDB, whose first half is the training noise
    options: dict[str, Any] = field(default_factory=dict)
    batch_beats: int = 128
    validation_step: int = 4  # every so many beats validate
    pace: float = 0.0
    mixing: float = 0.0
    polarity: float = 0.0
    noise_shape: float = 0.0

    dataset = "qt"
    noise_source = "nstdb"

    def __post_init__(self) -> None:
        if self.channel not in (0, 1):
            raise ValueError(f"channel must be 0 or 1, not {self.channel!r}")


@dataclass
class EncoderAugmentation:
    """Shares of the training examples."""

    lead_subset: float = 0.0
    lead_dropout: float = 0.0
    filters: float = 0.0
    noise: float = 0.0
    gain: float = 0.0
    gaps: float = 0.0


@dataclass
class EncoderData:
    dataset: str
    options: dict[str, Any] = field(default_factory=dict)
    seconds: list[float] = field(default_factory=lambda: [10.0])
    share: float = 1.0
    labels: dict[str, list[str]] = field(default_factory=dict)
    auxiliary_labels: list[str] = field(default_factory=list)
    validation_examples: int | None = None
    band_pass: bool = False
    noise_level: str | dict[str, float] | None = None
    augmentation: EncoderAugmentation = field(default_factory=EncoderAugmentation)

    def __post_init__(self) -> None:
        if isinstance(self.augmentation, dict):
            self.augmentation = EncoderAugmentation(**self.augmentation)
        if not isinstance(self.seconds, list):
            self.seconds = [self.seconds]
        _check_share(self.share)


TASKS: dict[str, Any] = {"denoising": Data, "guided-denoising": FieldData, "qt-beats": BeatData}
TASKS |= dict.fromkeys(
    ["masked-signal", "beat-codes", "classification", "probe", "convnet"], EncoderData
)


@dataclass
class Stage:
    training: dict[str, Any]  # TrainingArguments
    model: dict[str, Any] = field(default_factory=dict)  # config fields, with `model_type`
    optimizer: str = "adam"
    patience: int | None = None  # evaluations without a gain, before stopping early
    distillation: float = 0.0  # the share of each target that the stage before provides

    def __post_init__(self) -> None:
        if self.optimizer not in ("adam", "soap"):
            raise ValueError(f"optimizer must be adam or soap, not {self.optimizer!r}")
        if "max_steps" not in self.training:
            raise ValueError("each stage needs training.max_steps")
        if self.training.get("push_to_hub"):  # Trainer's would upload local paths too
            raise ValueError("push_to_hub goes at the top of a recipe, with a repo's id")


@dataclass
class Recipe:
    data: Any  # of the class that TASKS names
    stages: list[Stage] = field(default_factory=list)
    task: str = "denoising"
    start_from: str | None = None
    feature_extractor: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    push_to_hub: str | None = None  # a repo's id
    private: bool | None = None

    def __post_init__(self) -> None:
        if self.task not in TASKS:
            raise ValueError(f"task must be one of {', '.join(TASKS)}, not {self.task!r}")
        if isinstance(self.data, dict):
            self.data = TASKS[self.task](**self.data)
        self.stages = [Stage(**each) if isinstance(each, dict) else each for each in self.stages]
        if not isinstance(self.push_to_hub, str | None):
            raise ValueError("push_to_hub must be a repo's id, such as name/model")
        undistilled = self.stages[:1] if self.task == "classification" else self.stages
        if any(stage.distillation for stage in undistilled):
            raise ValueError("distillation is for a classification's later stages")
        if self.task == "probe":
            if self.stages or not self.start_from:
                raise ValueError("a probe needs start_from, and has no stages")
        elif not self.stages:
            raise ValueError("it has no stages")
        elif not self.start_from and "model_type" not in self.stages[0].model:
            raise ValueError("it needs start_from, or model.model_type in its first stage")

    @property
    def sources(self) -> list[Any]:
        """All that names a `dataset` and its `options`."""
        return getattr(self.data, "sources", [self.data])

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            return cls(**yaml.safe_load(Path(path).read_bytes()))
        except (TypeError, ValueError, yaml.YAMLError) as error:
            raise ValueError(f"{path} is not a valid recipe: {error}") from error
