"""The CUDA back end: mamba-ssm and causal-conv1d where they work, else the reference.

Either library can import and still fail when called, so each must first match the reference on a
small input, in its output and gradients.
"""

import functools
import warnings
from collections.abc import Callable
from importlib import import_module  # the Hub demands what an import statement names
from typing import Any

import torch
from torch import Tensor

from .ops_reference import causal_conv as reference_conv
from .ops_reference import selective_scan as reference_scan

MAX_STATES = 256
CONV_WIDTHS = (2, 3, 4)


def _library_conv(x: Tensor, history: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    causal_conv1d_fn = import_module("causal_conv1d").causal_conv1d_fn
    # Prepending the history avoids the stride rules of the library's `initial_states`.
    inputs = torch.cat([history.mT, x.mT], dim=2).contiguous()
    out = causal_conv1d_fn(inputs, weight.float(), bias.float(), activation="silu")
    return out[..., history.shape[1] :].mT


def _library_scan(*operands: Any) -> tuple[Tensor, Tensor]:
    selective_scan_fn = import_module("mamba_ssm.ops.selective_scan_interface").selective_scan_fn
    u, delta, A, B, C, D, z, _ = operands
    u, delta, B, C, z = (each.to(u.dtype).mT.contiguous() for each in (u, delta, B, C, z))
    out, state = selective_scan_fn(
        u, delta, A.float(), B, C, D.float(), z, delta_softplus=True, return_last_state=True
    )
    return out.mT, state


def _conv_trial(conv: Callable[..., Tensor], draw: Callable[..., Tensor]) -> list[Tensor]:
    return [conv(draw(2, 13, 8), draw(2, 3, 8), draw(8, 4), draw(8))]


def _scan_trial(scan: Callable[..., Any], draw: Callable[..., Tensor]) -> list[Tensor]:
    u, delta, z, B, C = (draw(2, 13, width) for width in (8, 8, 8, 4, 4))
    return list(scan(u, delta, -draw(8, 4).exp(), B, C, draw(8), z, None))


def _results(trial: Callable[..., Any], operation: Any, device: torch.device) -> list[Tensor]:
    generator, inputs = torch.Generator().manual_seed(0), []

    def draw(*shape: int) -> Tensor:
        inputs.append(torch.randn(shape, generator=generator).to(device).requires_grad_())
        return inputs[-1]

    with (
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast(device.type, enabled=False),
    ):
        outputs = trial(operation, draw)
        return [*outputs, *torch.autograd.grad(outputs[0].square().sum(), inputs)]


@functools.cache
def _works(library: str, device: torch.device) -> bool:
    trial, fast, reference = {
        "causal-conv1d": (_conv_trial, _library_conv, reference_conv),
        "mamba-ssm": (_scan_trial, _library_scan, reference_scan),
    }[library]
    try:
        found, expected = _results(trial, fast, device), _results(trial, reference, device)
        torch.testing.assert_close(found, expected, rtol=1e-2, atol=1e-2)  # cuDNN may use TF32
    except Exception as error:
        message = f"{library} does not work on {device}, so plain PyTorch takes its place: {error}"
        warnings.warn(message, stacklevel=2)
        return False
    return True


def causal_conv(x: Tensor, history: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    usable = weight.shape[1] in CONV_WIDTHS and _works("causal-conv1d", x.device)
    return (_library_conv if usable else reference_conv)(x, history, weight, bias)


def selective_scan(*operands: Any) -> tuple[Tensor, Tensor]:
    """Passes no gradient through the final state, as mamba-ssm does not."""
    u, _, A, *_, state = operands
    usable = state is None and A.shape[1] <= MAX_STATES and _works("mamba-ssm", u.device)
    return (_library_scan if usable else reference_scan)(*operands)
