"""Inception1D and ResNet1D-Wang: the baseline classifiers of PTB-XL's benchmark."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers.modeling_layers import GradientCheckpointingLayer
from transformers.modeling_outputs import SequenceClassifierOutput

from .configuration_baselines import ConvNetConfig
from .feature_extraction_windows import window_starts
from .layers import Conv, Linear, as_image, as_sequence, batch_norm
from .losses import classification_loss
from .modeling_encoder import LeadsPreTrainedModel, Sums
from .padding import pack

WINDOWS_AT_ONCE = 256


class InceptionBlock(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.narrow, self.pooled = Linear(inputs, width // 4), Linear(inputs, width // 4)
        self.convs = nn.ModuleList(Conv(width // 4, width // 4, size) for size in (39, 19, 9))
        self.norm = nn.BatchNorm2d(width)

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.narrow(x).mT
        peaks = as_sequence(F.max_pool2d(as_image(x), (1, 3), 1, (0, 1)))
        joined = torch.cat([*(conv(narrow).mT for conv in self.convs), self.pooled(peaks)], dim=2)
        return batch_norm(self.norm, joined).relu_()


class InceptionGroup(GradientCheckpointingLayer):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*(InceptionBlock(n, width) for n in (inputs, width, width)))
        self.shortcut, self.norm = Linear(inputs, width), nn.BatchNorm2d(width)

    def forward(self, x: Tensor) -> Tensor:
        return (self.blocks(x) + batch_norm(self.norm, self.shortcut(x))).relu_()


def _unit(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, (1, size), (1, stride), (0, size // 2), bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class BasicBlock(GradientCheckpointingLayer):
    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        self.first, self.second = _unit(width, width, 5, stride), _unit(width, width, 3)
        self.shortcut = _unit(width, width, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.second(self.first(x).relu_()) + self.shortcut(x)).relu_()


class ResNet(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.stem = _unit(inputs, width, 7)
        self.blocks = nn.Sequential(*(BasicBlock(width, stride) for stride in (1, 2, 2)))

    def forward(self, x: Tensor) -> Tensor:
        return as_sequence(self.blocks(self.stem(as_image(x)).relu_()))


class ConvNetForSequenceClassification(LeadsPreTrainedModel):
    config: ConvNetConfig
    task = "ecg-classification"

    def __init__(self, config: ConvNetConfig) -> None:
        super().__init__(config)
        leads, width = len(config.leads), config.width
        if config.architecture not in ("inception", "resnet-wang"):
            raise ValueError(f"There is no architecture {config.architecture!r}.")
        if config.window_pooling not in ("max", "mean"):
            raise ValueError(f"window_pooling must be max or mean, not {config.window_pooling!r}.")
        self.body = (
            nn.Sequential(InceptionGroup(leads, width), InceptionGroup(width, width))
            if config.architecture == "inception"
            else ResNet(leads, width)
        )
        self.head = nn.Sequential(
            nn.BatchNorm1d(2 * width),
            nn.Dropout(0.25),
            nn.Linear(2 * width, width),
            nn.ReLU(),
            nn.BatchNorm1d(width),
            nn.Dropout(0.5),
            nn.Linear(width, len(config.id2label or {})),
        )
        self.post_init()

    def auto_classes(self) -> dict[str, str]:
        return dict.fromkeys(
            ["AutoModel", "AutoModelForSequenceClassification"], type(self).__name__
        )

    def forward(
        self,
        input_values: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> SequenceClassifierOutput:
        """As `EncoderForSequenceClassification`. A missing sample or lead counts as 0 mV."""
        x = input_values.mT.nan_to_num() / self.config.scale
        lengths = [x.shape[1]] * len(x)
        if attention_mask is not None and not attention_mask.all():
            x, real, _ = pack(x, attention_mask.bool())
            lengths = real.sum(1).tolist()
        size = round(self.config.window_seconds * self.config.sampling_rate)
        x = F.pad(x, (0, 0, 0, max(0, size - x.shape[1]))).to(self.dtype)
        starts = [window_starts(max(length, size), size, max(1, size // 2)) for length in lengths]
        windows = [row[i : i + size] for row, each in zip(x, starts, strict=True) for i in each]
        step = len(windows) if self.training else WINDOWS_AT_ONCE
        found = torch.cat(
            [self._logits(torch.stack(windows[i : i + step])) for i in range(0, len(windows), step)]
        )
        pool = torch.amax if self.config.window_pooling == "max" else torch.mean
        logits = torch.stack([pool(each, 0) for each in found.split([*map(len, starts)])])
        loss = None if labels is None else classification_loss(self.config, logits, labels)
        return SequenceClassifierOutput(loss=loss, logits=logits)

    def _logits(self, windows: Tensor) -> Tensor:
        hidden = self.body(windows)
        peak = F.adaptive_max_pool2d(as_image(hidden), 1).flatten(1)
        logits = self.head(torch.cat([peak, hidden.mean(1)], dim=1))
        return logits.to(torch.promote_types(logits.dtype, torch.float32))

    def sums(self, input_values: Tensor, edges: Sequence[int], **_: Any) -> Sums:
        """For the pipeline: each segment's logits, times its count of samples that a lead has."""
        parts = [input_values[..., start:stop] for start, stop in itertools.pairwise(edges)]
        counts = torch.stack([(~part.isnan()).any(1).sum(1) for part in parts], dim=1)
        logits = torch.stack([self(part).logits for part in parts], dim=1)
        return Sums(logits * counts[..., None], counts, None)
