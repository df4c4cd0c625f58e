"""The `ecg-classification` pipeline."""

from typing import Any

import numpy as np
import torch

from .losses import MULTI_LABEL, REGRESSION
from .pipeline_encoder import EncoderPipeline

FUNCTIONS = {
    "sigmoid": torch.sigmoid,
    "softmax": lambda logits: logits.softmax(0),
    "none": lambda logits: logits,
}


class ClassificationPipeline(EncoderPipeline):
    """Gives `[{"label": ..., "score": ...}, ...]`, highest first: all of them, or the `top_k`."""

    key = "scores"
    model_types = ("ecg_encoder", "ecg_convnet")
    output_options = frozenset({"top_k", "function_to_apply"})

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.sums_are_logits = self.model.config.model_type == "ecg_convnet"
        headless = self.model.task != "ecg-classification"
        if headless or not self.sums_are_logits and self.model.head_is_random():
            raise ValueError("This model has no trained classification head: fine-tune it first.")

    def _width(self) -> int:
        return int(self.model.config.num_labels)

    def _project(self, totals: torch.Tensor, counts: torch.Tensor) -> torch.Tensor:
        if self.sums_are_logits:
            return totals
        # The head is linear, and days of logits take far less room than their embeddings.
        means = totals / counts.clamp(min=1)[..., None]
        return self.model.classifier(means.to(self.dtype)).to(totals.dtype) * counts[..., None]

    def result(
        self, mean: np.ndarray, top_k: int | None = None, function_to_apply: str | None = None
    ) -> list[dict[str, Any]]:
        config = self.model.config
        if top_k is not None and top_k < 1:
            raise ValueError(f"top_k must be at least 1, or None for all, not {top_k}.")
        by_task = {MULTI_LABEL: "sigmoid", REGRESSION: "none"}.get(config.problem_type)
        name = function_to_apply or by_task or ("softmax" if config.num_labels > 1 else "none")
        if name not in FUNCTIONS:
            raise ValueError(f"function_to_apply must be one of {[*FUNCTIONS]}, not {name!r}.")
        scores = FUNCTIONS[name](torch.from_numpy(mean).float()).tolist()
        order = sorted(range(len(scores)), key=lambda i: -scores[i])[:top_k]
        return [{"label": config.id2label[i], "score": scores[i]} for i in order]
