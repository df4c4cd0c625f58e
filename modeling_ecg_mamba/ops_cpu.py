"""The CPU back end: autograd around the Numba kernels. `ops_reference` defines the operations."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from .kernels_cpu import CHUNK, conv_backward, conv_forward, scan_backward, scan_forward
from .launch import channel_groups, launch
from .simd import LANES, LOG2_E


def _rows(x: Tensor) -> Tensor:
    """Float32 with a contiguous last axis. Slices of a wider tensor are not copied."""
    return (x if x.stride(-1) == 1 else x.clone(memory_format=torch.contiguous_format)).float()


def _whole_vectors(x: Tensor) -> Tensor:
    missing = -x.shape[-1] % LANES
    return _rows(F.pad(x, (0, missing)) if missing else x)


def _trim(x: Tensor, channels: int) -> Tensor:
    return x if x.shape[-1] == channels else x[..., :channels]


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, history: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        out = x.new_empty(x.shape)
        launch(conv_forward, channel_groups(x), x, history, weight, bias, out)
        ctx.save_for_backward(x, history, weight, bias)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, ...]:
        x, history, weight, _ = inputs = ctx.saved_tensors
        (batch, time, channels), past = x.shape, history.shape[1]
        d_inputs = x.new_zeros(batch, past + time, channels)
        d_weight, d_bias = x.new_zeros(batch, *weight.shape), x.new_zeros(batch, channels)
        launch(conv_backward, channel_groups(x), *inputs, _rows(d_out), d_inputs, d_weight, d_bias)
        return d_inputs[:, past:], d_inputs[:, :past], d_weight.sum(0), d_bias.sum(0)


class _Scan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, differentiable: bool, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        u, delta, A, B, C, D, z, initial = inputs  # A and the state have channels last here
        batch, time, channels = u.shape
        kept = batch if differentiable else 0
        saved = u.new_empty(kept, -(-time // CHUNK), *A.shape)
        ungated, out = u.new_empty(kept, time, channels), u.new_empty(u.shape)
        state = initial.clone(memory_format=torch.contiguous_format)
        operands = (u, delta, A * LOG2_E, B, C, D, z)
        launch(scan_forward, channel_groups(u), *operands, state, out, saved, ungated)
        ctx.save_for_backward(*operands, saved, ungated)
        return out, state

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor, d_final: Tensor) -> tuple[Tensor | None, ...]:
        inputs = ctx.saved_tensors
        u = inputs[0]
        batch, time, channels = u.shape
        groups, states = channel_groups(u), d_final.shape[1]
        d_state = d_final.clone(memory_format=torch.contiguous_format)
        d_u, d_delta, d_z = (u.new_empty(u.shape) for _ in range(3))
        d_A, d_D = u.new_zeros(batch, states, channels), u.new_zeros(batch, channels)
        d_BC = u.new_zeros(2, groups, batch, states, time + -time % CHUNK)
        gradients = (d_state, d_u, d_delta, d_A, *d_BC, d_D, d_z)
        launch(scan_backward, groups, *inputs, _rows(d_out), *gradients)
        d_B, d_C = d_BC[..., :time].sum(1).mT
        return None, d_u, d_delta, d_A.sum(0), d_B, d_C, d_D.sum(0), d_z, d_state


def causal_conv(x: Tensor, history: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    out = _Convolution.apply(*map(_whole_vectors, (x, history, weight.T, bias)))
    return _trim(out, x.shape[2]).to(x.dtype)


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
    dtype, channels = u.dtype, u.shape[2]
    u, delta, A, D, z = map(_whole_vectors, (u, delta, A.T, D, z))
    state = u.new_zeros(()).expand(len(u), *A.shape) if state is None else _whole_vectors(state.mT)
    inputs = (u, delta, A, B.float(), C.float(), D, z, state)
    differentiable = torch.is_grad_enabled() and any(each.requires_grad for each in inputs)
    out, state = _Scan.apply(differentiable, *inputs)
    return _trim(out, channels).to(dtype), _trim(state, channels).mT
