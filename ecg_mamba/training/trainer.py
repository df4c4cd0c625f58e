"""Trainer, with the few changes that these models need."""

from typing import Any

import torch
from torch import nn
from transformers import Trainer


class ECGTrainer(Trainer):
    def get_decay_parameter_names(self, model: nn.Module) -> list[str]:
        # Stock Trainer would also decay A_log, D and BatchNorm's gains.
        return [
            name
            for name, parameter in model.named_parameters()
            if parameter.ndim > 1 and not name.endswith("A_log")
        ]


def precision_arguments() -> dict[str, Any]:
    """TrainingArguments for bfloat16 autocast, where the hardware computes in it."""
    if torch.cuda.is_available():
        return {"bf16": torch.cuda.is_bf16_supported(including_emulation=False)}
    if torch.accelerator.is_available():
        return {}
    native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return {"use_cpu": True, "bf16": native, "dataloader_pin_memory": False}
