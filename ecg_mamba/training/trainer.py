"""Trainer, with the few changes that these models need."""

import multiprocessing
import os
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.optim.swa_utils import update_bn
from transformers import Trainer, TrainerCallback

SETTLING_BATCHES = 32


class ECGTrainer(Trainer):
    def get_decay_parameter_names(self, model: nn.Module) -> list[str]:
        # Stock Trainer would also decay A_log, D and BatchNorm's gains.
        return [
            name
            for name, parameter in model.named_parameters()
            if parameter.ndim > 1 and not name.endswith("A_log")
        ]


@dataclass
class SettleNorms(TrainerCallback):
    """Before each evaluation, takes BatchNorm's statistics afresh from the first training batches.

    The running ones follow the last few batches, and small ones can cost a denoiser several dB.
    """

    trainer: Any

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if not control.should_evaluate:
            return
        model, rows = self.trainer.model, self.trainer.train_dataset
        norms = [each for each in model.modules() if isinstance(each, nn.BatchNorm2d)]
        if all(each.training for each in norms):  # not if frozen
            chosen = torch.arange(min(len(rows), SETTLING_BATCHES * args.train_batch_size))
            batches = (
                self.trainer.data_collator([rows[i] for i in batch.tolist()])["input_values"]
                for batch in chosen.split(args.train_batch_size)
            )
            update_bn(batches, model, args.device)


def loader_workers() -> int:
    """One to make the next batches meanwhile, if it has a core and can fork with the data."""
    method = multiprocessing.get_start_method(allow_none=True)
    forks = (method or multiprocessing.get_all_start_methods()[0]) == "fork"
    forks = forks and not multiprocessing.current_process().daemon
    spare_core = 1 < torch.get_num_threads() < (os.cpu_count() or 1)
    return int(forks and (spare_core or torch.accelerator.is_available()))


def precision_arguments() -> dict[str, Any]:
    """TrainingArguments for bfloat16 autocast, where the hardware computes in it."""
    if torch.cuda.is_available():
        return {"bf16": torch.cuda.is_bf16_supported(including_emulation=False)}
    if torch.accelerator.is_available():
        return {}
    native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return {"use_cpu": True, "bf16": native, "dataloader_pin_memory": False}
