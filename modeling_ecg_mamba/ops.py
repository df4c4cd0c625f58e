"""Chooses the back end of each mixer operation from its tensors. See `ops_reference` for shapes."""

import warnings
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from .ops_cuda import causal_conv as cuda_conv
from .ops_cuda import selective_scan as cuda_scan
from .ops_reference import causal_conv as reference_conv
from .ops_reference import selective_scan as reference_scan

try:
    from .ops_cpu import causal_conv as cpu_conv
    from .ops_cpu import selective_scan as cpu_scan
    from .ops_fused import can_fuse as can_fuse
    from .ops_fused import fused_core as fused_core
except ImportError as error:  # loaded from the Hub, on a machine without Numba
    warnings.warn(f"{error} Without them, this model is slow on a CPU.", stacklevel=1)
    cpu_conv, cpu_scan = reference_conv, reference_scan
    can_fuse = fused_core = lambda *_: False  # type: ignore[assignment]

Convolution = Callable[..., Tensor]
Scan = Callable[..., tuple[Tensor, Tensor]]


def back_end(x: Tensor, state_gradient: bool) -> tuple[Convolution, Scan]:
    """The operations for tensors like `x`, given whether the final state needs a gradient."""
    if x.dtype != torch.float64:
        if x.device.type == "cpu":
            return cpu_conv, cpu_scan
        if x.device.type == "cuda":
            return cuda_conv, partial(cuda_scan, state_gradient=state_gradient)
    return reference_conv, reference_scan
