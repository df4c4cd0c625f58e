"""Layers that several models share, routed to torch's fastest CPU kernels.

`Linear` and `Conv` subclass torch's layers, so that their parameters keep the usual names and
shapes, and adapters such as LoRA fit them.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .padding import zero_padding

MIN_CHANNELS = 16  # oneDNN's kernels waste their vectors on fewer
MAX_TAPS = 13  # beyond this, oneDNN's weight gradient is four times slower
MIN_PRODUCTS = 2**22  # below this, oneDNN's set-up costs more than it saves


def as_image(x: Tensor) -> Tensor:
    """A channels-last view (batch, channels, 1, time), which torch's 2D kernels take uncopied."""
    return x.contiguous()[:, None].permute(0, 3, 1, 2)


def as_sequence(image: Tensor) -> Tensor:
    return image.permute(0, 2, 3, 1).squeeze(1)


def batch_norm(norm: nn.Module, x: Tensor) -> Tensor:
    """A `BatchNorm2d` on (batch, time, channels)."""
    return as_sequence(norm(as_image(x)))


def _convolve(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    # weight: (out, taps, in)
    return as_sequence(
        F.conv2d(as_image(x), as_image(weight), bias, padding=(0, weight.shape[1] // 2))
    )


def _fold_weight(weight: Tensor, fold: int) -> Tensor:
    """The same convolution for signals that have `fold` neighbouring steps side by side."""
    outputs, taps, inputs = weight.shape
    reach = -(-(taps // 2) // fold)
    margin = reach * fold - taps // 2
    shifted = [F.pad(weight, (0, 0, margin + i, margin + fold - 1 - i)) for i in range(fold)]
    return torch.stack(shifted).view(fold * outputs, 2 * reach + 1, fold * inputs)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        # A 1x1 convolution reaches oneDNN, which is twice as fast as F.linear's MKL on AMD.
        if input.is_cpu and input.numel() * self.out_features >= MIN_PRODUCTS:
            rows = input.reshape(1, -1, self.in_features)
            return _convolve(rows, self.weight[:, None], self.bias).view(*input.shape[:-1], -1)
        return super().forward(input)


class Conv(nn.Conv1d):
    """By default biased and "same". That is fastest on `.mT` of (batch, time, channels)."""

    def __init__(self, inputs: int, outputs: int, kernel: Any, *more: Any, **options: Any) -> None:
        self.plain = not more and not options  # PEFT builds its adapters with torch's arguments
        options = {"padding": kernel // 2} if self.plain else options
        super().__init__(inputs, outputs, kernel, *more, **options)

    def _fold(self, x: Tensor) -> int:
        """How many steps to treat as one, for more channels and fewer taps."""
        if not x.is_cpu:
            return 1
        learning = torch.is_grad_enabled() and self.weight.requires_grad
        narrowest = min(self.in_channels, self.out_channels) if learning else self.out_channels
        if narrowest < MIN_CHANNELS:
            wanted = MIN_CHANNELS // narrowest
        elif learning and self.kernel_size[0] > MAX_TAPS:
            wanted = 2 if self.kernel_size[0] < 2 * MAX_TAPS else 5
        else:
            wanted = 1
        return max(fold for fold in range(1, wanted + 1) if x.shape[1] % fold == 0)

    def forward(self, input: Tensor) -> Tensor:
        if not self.plain:
            return super().forward(input)
        input = input.mT
        batch, time, _ = input.shape
        weight, fold = self.weight.mT, self._fold(input)
        small = input.is_cpu and batch * time * weight.numel() < MIN_PRODUCTS
        if small and fold == 1 and not torch.is_grad_enabled():
            reach = self.kernel_size[0] // 2
            steps = F.pad(input, (0, 0, reach, reach)).unfold(1, self.kernel_size[0], 1)
            return F.linear(steps.flatten(2), self.weight.flatten(1), self.bias).mT
        if fold == 1:
            return _convolve(input, weight, self.bias).mT
        assert self.bias is not None
        folded = input.reshape(batch, time // fold, -1)
        out = _convolve(folded, _fold_weight(weight, fold), self.bias.repeat(fold))
        return out.reshape(batch, time, -1).mT


class Gate(nn.Module):
    """Weighs each channel, from the channels' means and maxima over time."""

    def __init__(self, width: int, reduction: int) -> None:
        super().__init__()
        self.squeeze = nn.Linear(width, width // reduction, bias=False)
        self.excite = nn.Linear(width // reduction, width, bias=False)

    def forward(self, x: Tensor, mask: Tensor | None) -> Tensor:
        # x follows a ReLU, so zeroed padding cannot raise a maximum.
        x = zero_padding(x, mask)
        steps = x.shape[1] if mask is None else mask.sum(1, keepdim=True).clamp(min=1)
        peak = F.adaptive_max_pool2d(as_image(x), 1).flatten(1)
        pooled = torch.stack([x.sum(1) / steps, peak], dim=1)
        return x * self.excite(self.squeeze(pooled).relu()).sum(1, keepdim=True).sigmoid()
