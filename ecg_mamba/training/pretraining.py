"""The two tasks that train an encoder without labels."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from modeling_ecg_mamba import (
    EncoderConfig,
    EncoderForMaskedSignalModeling,
    EncoderForSequenceClassification,
)
from modeling_ecg_mamba.records import as_record

from .beat_codes import CODES, DESCRIPTION_SIZE, GROUPS, describe, fit_codebook
from .encoder_task import EncoderTask
from .recipe import Stage

CODEBOOK_RECORDS = 20_000


class MaskedSignal(EncoderTask):
    model_class = EncoderForMaskedSignalModeling

    def finish(self, model: Any) -> Any:
        return model.encoder


class EncoderForBeatCodes(EncoderForSequenceClassification):
    """Its labels are descriptions of whole records, which a fixed codebook turns into codes."""

    code_weight: Tensor
    code_bias: Tensor

    def __init__(self, config: EncoderConfig) -> None:
        config.num_labels = codes = len(GROUPS) * CODES
        super().__init__(config)
        self.register_buffer("code_weight", torch.zeros(codes, DESCRIPTION_SIZE))
        self.register_buffer("code_bias", torch.zeros(codes))

    def codes(self, descriptions: Tensor) -> Tensor:
        with torch.autocast(descriptions.device.type, enabled=False):
            logits = F.linear(descriptions.float(), self.code_weight, self.code_bias)
        return logits.view(len(descriptions), -1, CODES).softmax(2)

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(logits.view(-1, CODES), self.codes(labels).flatten(0, 1))


class BeatCodes(EncoderTask):
    """From a short, noisy crop of some leads, predict the codes of the whole record's beat."""

    model_class = EncoderForBeatCodes

    def make_targets(self) -> dict[str, Any]:
        return {
            name: np.stack([describe(as_record(row)) for row in split])
            for name, split in self.splits.items()
        }

    @torch.no_grad()
    def model(self, stage: Stage | None, previous: Any) -> Any:
        model, seed = super().model(stage, previous), self.recipe.seed
        if previous is None:
            known = self.targets["train"]
            sample = known[np.random.default_rng(seed).permutation(len(known))[:CODEBOOK_RECORDS]]
            model.code_weight, model.code_bias = map(torch.from_numpy, fit_codebook(sample, seed))
            shares = model.codes(torch.from_numpy(sample[:2000])).mean(0).flatten()
            model.classifier.bias.copy_((shares + 1e-4).log())
        return model

    def finish(self, model: Any) -> Any:
        model.config.num_labels = EncoderConfig().num_labels
        return model.encoder
