"""The shipped checkpoints, and the registration of models and tasks with transformers."""

import os
from pathlib import Path
from typing import Any

import transformers
from transformers import AutoConfig, AutoFeatureExtractor, AutoModel
from transformers.pipelines import PIPELINE_REGISTRY

from modeling_ecg_mamba import (
    DenoisingFeatureExtractor,
    DenoisingPipeline,
    DRNetConfig,
    DRNetModel,
    UNetConfig,
    UNetMambaConfig,
    UNetMambaModel,
    UNetModel,
)

CHECKPOINTS = Path(__file__).parent / "checkpoints"
DEFAULT_CHECKPOINTS = {"ecg-denoising": "dr-net-mamba"}
MODELS: dict[Any, Any] = {
    UNetConfig: UNetModel,
    UNetMambaConfig: UNetMambaModel,
    DRNetConfig: DRNetModel,
}

for config_class, model_class in MODELS.items():
    AutoConfig.register(config_class.model_type, config_class)
    AutoModel.register(config_class, model_class)
    AutoFeatureExtractor.register(config_class, DenoisingFeatureExtractor)
PIPELINE_REGISTRY.register_pipeline("ecg-denoising", DenoisingPipeline, pt_model=AutoModel)


def _shipped() -> list[str]:
    return sorted(config.parent.name for config in CHECKPOINTS.glob("*/config.json"))


def checkpoint(name: str) -> str:
    """The folder of a shipped model."""
    if name not in _shipped():
        raise ValueError(f"Unknown checkpoint {name!r}: choose from {', '.join(_shipped())}.")
    return str(CHECKPOINTS / name)


def pipeline(task: str, model: Any = None, **options: Any) -> Any:
    """`transformers.pipeline` for an ECG task, by default with its shipped model.

    `model` may be a shipped model's name, a folder, a Hub id or a loaded model.
    """
    if task not in DEFAULT_CHECKPOINTS:
        raise ValueError(f"Unknown task {task!r}: choose from {', '.join(DEFAULT_CHECKPOINTS)}.")
    if model is None:
        model = checkpoint(DEFAULT_CHECKPOINTS[task])
    elif isinstance(model, os.PathLike):
        model = os.fspath(model)
    elif model in _shipped() and not os.path.isdir(model):
        model = checkpoint(model)
    elif not isinstance(model, str) and "feature_extractor" not in options:
        if not model.name_or_path:
            raise ValueError("This model comes from no checkpoint: pass feature_extractor=.")
        options["feature_extractor"] = AutoFeatureExtractor.from_pretrained(model.name_or_path)
    # Naming the class spares a saved pipeline's config from asking for trust_remote_code.
    options.setdefault("pipeline_class", PIPELINE_REGISTRY.check_task(task)[1]["impl"])
    return transformers.pipeline(task, model=model, **options)
