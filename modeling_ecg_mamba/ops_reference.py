"""The mixer's two operations in plain PyTorch, for any device. Other back ends must match them."""

import torch
import torch.nn.functional as F
from torch import Tensor

FROZEN = -1e4  # a step size of softplus(FROZEN) = 0 leaves the state as it is


def causal_conv(x: Tensor, history: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """A depthwise causal convolution, then SiLU.

    x is (batch, time, channels), and history the (batch, width - 1, channels) inputs before it.
    weight is (channels, width).
    """
    inputs = torch.cat([history, x], dim=1).mT
    out = F.conv1d(inputs, weight[:, None].to(x.dtype), bias.to(x.dtype), groups=len(weight))
    return F.silu(out).mT


def selective_scan(
    u: Tensor,
    delta: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    D: Tensor,
    z: Tensor,
    state: Tensor | None,
) -> tuple[Tensor, Tensor]:
    """Mamba's gated scan: the output, and the final state in at least float32.

    u, delta (before softplus) and z are (batch, time, channels); B and C (batch, time, states);
    A is (channels, states), and never positive; state is (batch, channels, states), or None for 0.
    """
    dtype, precise = u.dtype, torch.promote_types(u.dtype, torch.float32)
    u, delta, A, B, C, D, z = (each.to(precise) for each in (u, delta, A, B, C, D, z))
    h = u.new_zeros(len(u), *A.shape) if state is None else state.to(precise)
    outputs = []
    # unbind, because indexing each step would make the backward pass quadratic in time
    steps = (each.unbind(1) for each in (u, F.softplus(delta), B, C))
    for u_t, dt, B_t, C_t in zip(*steps, strict=True):
        h = torch.exp(dt[..., None] * A) * h + (dt * u_t)[..., None] * B_t[:, None]
        outputs.append((h * C_t[:, None]).sum(-1))
    return ((torch.stack(outputs, dim=1) + D * u) * F.silu(z)).to(dtype), h
