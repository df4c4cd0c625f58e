"""Padding masks, for tensors of shape (batch, time, channels). A mask is true on real steps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor


def take_steps(x: Tensor, steps: Tensor) -> Tensor:
    """`x[b, steps[b]]` for each record b."""
    return x[torch.arange(len(x), device=x.device)[:, None], steps]


def length_mask(lengths: Tensor, time: int) -> Tensor:
    return torch.arange(time, device=lengths.device) < lengths[:, None]


def zero_padding(x: Tensor, mask: Tensor | None) -> Tensor:
    return x if mask is None else torch.where(mask[..., None], x, 0)


def pack(x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """`x` with each record's padding zeroed and moved to its end, its new mask, and the order."""
    order = torch.argsort(~mask, dim=1, stable=True)
    packed_mask = length_mask(mask.sum(1), x.shape[1])
    return zero_padding(take_steps(x, order), packed_mask), packed_mask, order


def unpack(x: Tensor, packed_mask: Tensor, order: Tensor) -> Tensor:
    """Move the steps back to where `pack` found them, with zeros on the padding."""
    return take_steps(zero_padding(x, packed_mask), order.argsort(1))


def by_length(function: Callable[[Tensor], Tensor], x: Tensor, lengths: Tensor | None) -> Tensor:
    """`function` of the rows of each length in turn, for a network that cannot ignore padding."""
    if lengths is None:
        return function(x)
    sizes, order = lengths.clamp(min=1).sort(stable=True)
    sizes, counts = (each.tolist() for each in sizes.unique_consecutive(return_counts=True))
    outputs = [
        F.pad(function(rows[:, :size]), (0, 0, 0, x.shape[1] - size))
        for size, rows in zip(sizes, x[order].split(counts), strict=True)
    ]
    return torch.cat(outputs)[order.argsort()]


@dataclass
class Packed:
    """A batch's real steps alone, so that no work is spent on what all its records skip."""

    values: Tensor
    mask: Tensor | None = None  # of `values`, where some record is shorter than they are
    layout: tuple[Tensor, Tensor] | None = None  # for `unpack`

    @classmethod
    def of(cls, x: Tensor, mask: Tensor | None) -> Self:
        if mask is None:
            return cls(x)
        x, mask, order = pack(x, mask)
        kept = mask[:, : max(1, int(mask.sum(1).max()))]
        return cls(x[:, : kept.shape[1]], None if kept.all() else kept, (mask, order))

    def unpack(self, values: Tensor) -> Tensor:
        if self.layout is None:
            return values
        dropped = self.layout[0].shape[1] - values.shape[1]
        return unpack(F.pad(values, (0, 0, 0, dropped)), *self.layout)
