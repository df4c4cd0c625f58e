"""Chooses the back end of each mixer operation from its tensors. See `ops_reference` for shapes."""

from collections.abc import Callable

import torch
from torch import Tensor

from .ops_cpu import causal_conv as cpu_conv
from .ops_cpu import selective_scan as cpu_scan
from .ops_cuda import causal_conv as cuda_conv
from .ops_cuda import selective_scan as cuda_scan
from .ops_reference import causal_conv as reference_conv
from .ops_reference import selective_scan as reference_scan

Convolution = Callable[..., Tensor]
Scan = Callable[..., tuple[Tensor, Tensor]]


def back_end(x: Tensor, state_gradient: bool) -> tuple[Convolution, Scan]:
    """The operations for tensors like `x`, given whether the final state needs a gradient."""
    if x.dtype != torch.float64:
        if x.device.type == "cpu":
            return cpu_conv, cpu_scan
        if x.device.type == "cuda":
            return cuda_conv, reference_scan if state_gradient else cuda_scan
    return reference_conv, reference_scan
