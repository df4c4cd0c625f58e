"""A `compute_metrics` for Trainer that suits a model's task."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import log_softmax
from transformers import EvalPrediction

from modeling_ecg_mamba.losses import REGRESSION

from .metrics import auroc, snr


def _denoising(clean: np.ndarray, estimates: np.ndarray) -> dict[str, float]:
    clean = np.where(clean == -100, np.nan, clean)  # Trainer's padding of rows of unequal length
    scored = np.nansum(np.abs(clean), axis=1) > 0
    return {"snr": snr(clean[scored], estimates[scored]).mean()}


def _classification(labels: np.ndarray, logits: np.ndarray) -> dict[str, float]:
    if labels.ndim == 2 or logits.shape[1] == 1:
        return {"auroc": np.nanmean(auroc(labels.reshape(logits.shape), logits))}
    labels, logits = labels[labels >= 0], logits[labels >= 0]
    each = auroc(np.eye(logits.shape[1])[labels], log_softmax(logits, axis=1))
    return {"auroc": np.nanmean(each), "accuracy": np.mean(logits.argmax(1) == labels)}


def trainer_metrics(model: Any) -> Callable[[EvalPrediction], dict[str, float]]:
    """SNR for a denoiser, mean absolute error for regression, and else macro AUROC."""

    def compute(prediction: EvalPrediction) -> dict[str, float]:
        outputs = prediction.predictions
        outputs = (
            outputs[0] if isinstance(outputs, tuple) else outputs
        )  # without a denoiser's error
        labels = np.asarray(prediction.label_ids)
        if model.task == "ecg-denoising":
            found = _denoising(labels, outputs)
        elif model.config.problem_type == REGRESSION:
            found = {"mae": np.nanmean(np.abs(outputs - labels.reshape(outputs.shape)))}
        else:
            found = _classification(labels, outputs)
        return {name: float(value) for name, value in found.items()}

    return compute
