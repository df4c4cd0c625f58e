"""The CPU back end: autograd around the Numba kernels. `ops_reference` defines the operations."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .kernels_cpu import CHUNK, conv_backward, conv_forward, scan_backward, scan_forward
from .launch import channel_groups, launch
from .operators import differentiable
from .simd import LANES, LOG2_E


def _rows(x: Tensor) -> Tensor:
    """Float32 with a contiguous last axis. Slices of a wider tensor are not copied."""
    return (x if x.stride(-1) == 1 else x.clone(memory_format=torch.contiguous_format)).float()


def _whole_vectors(x: Tensor) -> Tensor:
    missing = -x.shape[-1] % LANES
    return _rows(F.pad(x, (0, missing)) if missing else x)


def _trim(x: Tensor, channels: int) -> Tensor:
    return x if x.shape[-1] == channels else x[..., :channels]


def conv_forward_pass(launch: Any, _: bool, x: Tensor, *rest: Tensor) -> list[Tensor]:
    out = x.new_empty(x.shape)
    launch(conv_forward, channel_groups(x), x, *rest, out)
    return [out]


def conv_backward_pass(launch: Any, _: bool, *tensors: Tensor, d_x: Any = None) -> list[Tensor]:
    x, history, weight, bias, d_out = tensors
    batch, _time, channels = x.shape
    d_x, d_history = x.new_empty(x.shape) if d_x is None else d_x, x.new_zeros(history.shape)
    d_weight, d_bias = x.new_zeros(batch, *weight.shape), x.new_zeros(batch, channels)
    gradients = (_rows(d_out), d_x, d_history, d_weight, d_bias)
    launch(conv_backward, channel_groups(x), x, history, weight, bias, *gradients)
    return [d_x, d_history, d_weight.sum(0), d_bias.sum(0)]


def scan_forward_pass(launch: Any, keep: bool, *tensors: Tensor) -> list[Tensor]:
    u, delta, A, B, C, D, z, initial = tensors  # A and the state have channels last here
    batch, time, channels = u.shape
    kept = batch if keep else 0
    saved = u.new_empty(kept, -(-time // CHUNK), *A.shape)
    ungated, out = u.new_empty(kept, time, channels), u.new_empty(u.shape)
    state = initial.clone(memory_format=torch.contiguous_format)
    operands = (u, delta, A * LOG2_E, B, C, D, z)
    launch(scan_forward, channel_groups(u), *operands, state, out, saved, ungated)
    return [out, state, saved, ungated]


def scan_backward_pass(launch: Any, _: bool, *tensors: Tensor, into: Any = None) -> list[Tensor]:
    u, delta, A, B, C, D, z, _initial, saved, ungated, d_out, d_final = tensors
    batch, time, channels = u.shape
    groups, states = channel_groups(u), d_final.shape[1]
    d_state = d_final.clone(memory_format=torch.contiguous_format)
    d_u, d_delta, d_z = into or [u.new_empty(u.shape) for _ in range(3)]
    d_A, d_D = u.new_zeros(batch, states, channels), u.new_zeros(batch, channels)
    d_BC = u.new_zeros(2, groups, batch, states, time + -time % CHUNK)
    operands = (u, delta, A * LOG2_E, B, C, D, z, saved, ungated, _rows(d_out))
    launch(scan_backward, groups, *operands, d_state, d_u, d_delta, d_A, *d_BC, d_D, d_z)
    d_B, d_C = d_BC[..., :time].sum(1).mT
    return [d_u, d_delta, d_A.sum(0), d_B, d_C, d_D.sum(0), d_z, d_state]


_conv = differentiable("cpu_conv", 1, conv_forward_pass, conv_backward_pass, launch)
_scan = differentiable("cpu_scan", 2, scan_forward_pass, scan_backward_pass, launch)


def causal_conv(x: Tensor, history: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    (out,) = _conv(*map(_whole_vectors, (x, history, weight.T, bias)))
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
    out, state = _scan(u, delta, A, B.float(), C.float(), D, z, state)
    return _trim(out, channels).to(dtype), _trim(state, channels).mT
