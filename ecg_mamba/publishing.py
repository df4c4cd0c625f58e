"""Uploads a checkpoint to the Hub."""

import os
from typing import Any

from transformers import AutoConfig

import modeling_ecg_mamba

from .registry import locate


def load_model(model: str | os.PathLike[str]) -> Any:
    """A checkpoint, as the class that saved it."""
    location = locate(model)
    saved_as = (AutoConfig.from_pretrained(location).architectures or ["no model"])[0]
    if not hasattr(modeling_ecg_mamba, saved_as):
        raise ValueError(
            f"{model} holds {saved_as}: name a finished model, such as runs/NAME/model."
        )
    return getattr(modeling_ecg_mamba, saved_as).from_pretrained(location)


def publish(model: str | os.PathLike[str], repo_id: str, **options: Any) -> Any:
    """`push_to_hub` for a shipped model's name or a folder, of which no other file goes up."""
    return load_model(model).push_to_hub(repo_id, **options)
