"""Padding masks, for tensors of shape (batch, time, channels). A mask is true on real steps."""

import torch
from torch import Tensor


def real_steps_first(mask: Tensor) -> Tensor:
    """The order of steps that moves each record's padding to its end."""
    return torch.argsort(~mask, dim=1, stable=True)


def take_steps(x: Tensor, steps: Tensor) -> Tensor:
    """`x[b, steps[b]]` for each record b."""
    return x[torch.arange(len(x), device=x.device)[:, None], steps]


def length_mask(lengths: Tensor, time: int) -> Tensor:
    return torch.arange(time, device=lengths.device) < lengths[:, None]


def zero_padding(x: Tensor, mask: Tensor | None) -> Tensor:
    return x if mask is None else torch.where(mask[..., None], x, 0)
