"""All between a mixer's two wide projections as one CPU operation, from the passes of `ops_cpu`.

On short input, that spares most of torch's calls. In training, it keeps neither the convolution's
output nor the step sizes, which are cheap to compute again.
"""

from typing import Any

import torch
from torch import Tensor

from .launch import launch
from .operators import differentiable
from .ops_cpu import conv_backward_pass, conv_forward_pass, scan_backward_pass, scan_forward_pass
from .ops_reference import FROZEN
from .simd import LANES


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """In float32: autocast leaves a call with `out=` alone."""
    rows = x.flatten(0, 1)
    out = x.new_empty(rows.shape[0], weight.shape[0])
    if bias is None:
        return torch.mm(rows, weight.T, out=out).view(*x.shape[:2], -1)
    return torch.addmm(bias, rows, weight.T, out=out).view(*x.shape[:2], -1)


def _step_sizes(dt: Tensor, weight: Tensor, bias: Tensor, padding: Tensor) -> Tensor:
    delta = _linear(dt, weight, bias)
    return delta.masked_fill_(padding[..., None], FROZEN) if padding.numel() else delta


def _forward(launch: Any, keep: bool, *tensors: Tensor) -> list[Tensor]:
    xz, history, conv_weight, conv_bias, x_weight, dt_weight, dt_bias, A_log, D = tensors[:9]
    initial, padding = tensors[9:]
    (x, z), states = xz.chunk(2, dim=2), A_log.shape[1]
    taps, A = (
        each.T.clone(memory_format=torch.contiguous_format)
        for each in (conv_weight.squeeze(1), A_log)
    )
    (u,) = conv_forward_pass(launch, keep, x, history, taps, conv_bias)
    projected = _linear(u, x_weight)
    dt, B, C = projected.split_with_sizes([dt_weight.shape[1], states, states], 2)
    delta = _step_sizes(dt, dt_weight, dt_bias, padding)
    results = scan_forward_pass(launch, keep, u, delta, A.exp_().neg_(), B, C, D, z, initial)
    return [*results, projected, taps, A]


def _backward(launch: Any, _: bool, *tensors: Tensor) -> list[Tensor]:
    xz, history, _weight, conv_bias, x_weight, dt_weight, dt_bias, _A_log, D = tensors[:9]
    initial, padding, saved, ungated, projected, taps, A, d_out, d_final = tensors[9:]
    d_xz, states = xz.new_empty(xz.shape), A.shape[0]
    (x, z), (d_x, d_z) = xz.chunk(2, dim=2), d_xz.chunk(2, dim=2)
    (u,) = conv_forward_pass(launch, False, x, history, taps, conv_bias)
    dt, B, C = projected.split_with_sizes([dt_weight.shape[1], states, states], 2)
    delta = _step_sizes(dt, dt_weight, dt_bias, padding)
    operands = (u, delta, A, B, C, D, z, initial, saved, ungated, d_out, d_final)
    # The kernels have read a step before they write it: d_delta replaces delta, and d_x d_u.
    d_u, d_delta, d_A, d_B, d_C, d_D, _d_z, d_initial = scan_backward_pass(
        launch, False, *operands, into=(d_x, delta, d_z)
    )
    d_projected = torch.cat([_linear(d_delta, dt_weight.T), d_B, d_C], 2).flatten(0, 1)
    d_u.view(-1, d_u.shape[2]).addmm_(d_projected, x_weight)
    _d_x, d_history, d_taps, d_conv_bias = conv_backward_pass(
        launch, False, x, history, taps, conv_bias, d_u, d_x=d_x
    )
    d_delta = d_delta.flatten(0, 1)
    d_x_weight, d_dt_weight = d_projected.T @ u.flatten(0, 1), (dt.flatten(0, 1).T @ d_delta).T
    d_weights = [d_taps.T[:, None], d_conv_bias, d_x_weight, d_dt_weight, d_delta.sum(0)]
    return [d_xz, d_history, *d_weights, (d_A * A).T, d_D, d_initial]


_core = differentiable("cpu_core", 2, _forward, _backward, launch)


def can_fuse(xz: Tensor) -> bool:
    whole_vectors = xz.shape[2] % (2 * LANES) == 0
    return xz.is_cpu and xz.dtype != torch.float64 and whole_vectors


def fused_core(
    xz: Tensor, history: Tensor, weights: list[Tensor], state: Tensor | None, mask: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The gated output and the final state. `weights` are in the order that `_forward` takes."""
    floats = [each.float().contiguous() for each in (xz, history, *weights)]
    if state is None:
        initial = floats[0].new_zeros(xz.shape[0], *weights[-2].shape[::-1])
    else:
        initial = state.mT.float()
    padding = xz.new_empty(0, dtype=torch.bool) if mask is None else ~mask
    out, final = _core(*floats, initial, padding)
    return out.to(xz.dtype), final.mT
