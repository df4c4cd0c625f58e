"""The shipped checkpoints, and the registration of models and tasks with transformers."""

import os
import re
from pathlib import Path
from typing import Any

import transformers
from transformers import (
    AutoConfig,
    AutoFeatureExtractor,
    AutoModel,
    AutoModelForPreTraining,
    AutoModelForSequenceClassification,
)
from transformers.pipelines import PIPELINE_REGISTRY

import modeling_ecg_mamba as models
from modeling_ecg_mamba.remote_code import PIPELINES

CHECKPOINTS = Path(__file__).parent / "checkpoints"
MODELS: dict[Any, Any] = {
    models.GuidedDenoiserConfig: models.GuidedDenoiserModel,
    models.UNetConfig: models.UNetModel,
    models.UNetMambaConfig: models.UNetMambaModel,
    models.DRNetConfig: models.DRNetModel,
    models.LeadSpecificConfig: models.LeadSpecificModel,
    models.EncoderConfig: models.EncoderModel,
    models.BeatDenoiserConfig: models.BeatDenoiserModel,
    models.ConvNetConfig: models.ConvNetForSequenceClassification,
    models.DAEConfig: models.DAEModel,
    models.DRNNConfig: models.DRNNModel,
    models.IMUNetConfig: models.IMUNetModel,
    models.MECGEConfig: models.MECGEModel,
}
DEFAULT_CHECKPOINTS = {
    "ecg-denoising": "denoiser",
    "ecg-classification": "classifier",
    "ecg-feature-extraction": "encoder",
}

for config_class, model_class in MODELS.items():
    AutoConfig.register(config_class.model_type, config_class)
    AutoModel.register(config_class, model_class)
    AutoFeatureExtractor.register(config_class, model_class.feature_extractor_class)
AutoModelForPreTraining.register(models.EncoderConfig, models.EncoderForMaskedSignalModeling)
AutoModelForSequenceClassification.register(
    models.EncoderConfig, models.EncoderForSequenceClassification
)
AutoModelForSequenceClassification.register(
    models.ConvNetConfig, models.ConvNetForSequenceClassification
)
for task, (pipeline_name, auto_name) in PIPELINES.items():
    PIPELINE_REGISTRY.register_pipeline(
        task, getattr(models, pipeline_name), pt_model=getattr(transformers, auto_name)
    )


def _shipped() -> list[str]:
    return sorted(config.parent.name for config in CHECKPOINTS.glob("*/config.json"))


def checkpoint(name: str) -> str:
    """The folder of a shipped model."""
    if name not in _shipped():
        raise ValueError(f"Unknown checkpoint {name!r}: choose from {', '.join(_shipped())}.")
    return str(CHECKPOINTS / name)


def metric(task: str) -> str:
    """The path of a task's measures, for `evaluate.load`."""
    if task not in (tasks := ("ecg-denoising", "ecg-classification")):
        raise ValueError(f"There is no metric {task!r}: choose from {', '.join(tasks)}.")
    return str(Path(__file__).parent / "evaluation" / "modules" / f"{task.replace('-', '_')}.py")


def locate(model: str | os.PathLike[str]) -> str:
    """What `from_pretrained` needs, for a shipped model's name, a folder or a Hub id."""
    shipped = isinstance(model, str) and model in _shipped() and not os.path.isdir(model)
    location = checkpoint(str(model)) if shipped else os.path.expanduser(model)
    could_be_hub_id = isinstance(model, str) and re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", location)
    if not could_be_hub_id and not os.path.isdir(location):
        raise FileNotFoundError(f"There is no folder {location}.")
    return location


def pipeline(task: str, model: Any = None, **options: Any) -> Any:
    """`transformers.pipeline` for an ECG task, by default with its shipped model.

    `model` may be a shipped model's name, a folder, a Hub id or a loaded model.
    """
    if task not in PIPELINES:
        raise ValueError(f"Unknown task {task!r}: choose from {', '.join(PIPELINES)}.")
    if model is None:
        model = checkpoint(DEFAULT_CHECKPOINTS[task])
    elif isinstance(model, str | os.PathLike):
        model = locate(model)
    elif "feature_extractor" not in options:
        options["feature_extractor"] = model.get_feature_extractor()
    return transformers.pipeline(task, model=model, **options)
