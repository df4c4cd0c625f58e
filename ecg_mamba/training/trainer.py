"""Trainer, with the few changes that these models need."""

from typing import Any

import numpy as np
import torch
from torch import nn
from transformers import EvalPrediction, Trainer

from ..metrics import snr


class ECGTrainer(Trainer):
    def get_decay_parameter_names(self, model: nn.Module) -> list[str]:
        # Stock Trainer would also decay A_log, D and BatchNorm's gains.
        return [
            name
            for name, parameter in model.named_parameters()
            if parameter.ndim > 1 and not name.endswith("A_log")
        ]


def snr_metric(prediction: EvalPrediction) -> dict[str, float]:
    # Trainer pads rows of unequal length with -100.
    clean = np.where(prediction.label_ids == -100, np.nan, prediction.label_ids)
    scored = np.nansum(np.abs(clean), axis=1) > 0
    return {"snr": float(snr(clean[scored], np.asarray(prediction.predictions)[scored]).mean())}


def precision_arguments() -> dict[str, Any]:
    """TrainingArguments for bfloat16 autocast, where the hardware computes in it."""
    if torch.cuda.is_available():
        return {"bf16": torch.cuda.is_bf16_supported(including_emulation=False)}
    if torch.accelerator.is_available():
        return {}
    native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return {"use_cpu": True, "bf16": native, "dataloader_pin_memory": False}
