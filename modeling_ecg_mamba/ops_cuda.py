"""The CUDA back ends: our Triton scan, mamba-ssm and causal-conv1d, and else the reference.

Any of them can import and still fail when called, so each must first match the reference on a
small input, in its output and gradients.
"""

import functools
import time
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
TRIAL_STEPS = 77  # more than one of the Triton scan's segments
_fastest: dict[tuple[Any, ...], Callable[..., Any]] = {}


def library_conv(x: Tensor, history: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    causal_conv1d_fn = import_module("causal_conv1d").causal_conv1d_fn
    # Prepending the history avoids the stride rules of the library's `initial_states`.
    inputs = torch.cat([history.mT, x.mT], dim=2).contiguous()
    out = causal_conv1d_fn(inputs, weight.float(), bias.float(), activation="silu")
    return out[..., history.shape[1] :].mT


def library_scan(*operands: Any) -> tuple[Tensor, Tensor]:
    """It takes no initial state, and passes no gradient through the final one."""
    selective_scan_fn = import_module("mamba_ssm.ops.selective_scan_interface").selective_scan_fn
    u, delta, A, B, C, D, z, _ = operands
    u, delta, B, C, z = (each.to(u.dtype).mT.contiguous() for each in (u, delta, B, C, z))
    out, state = selective_scan_fn(
        u, delta, A.float(), B, C, D.float(), z, delta_softplus=True, return_last_state=True
    )
    return out.mT, state


def triton_scan(*operands: Any) -> tuple[Tensor, ...]:
    from .ops_triton import selective_scan  # only where there is a GPU

    return selective_scan(*operands)


def _trial(name: str, operation: Any, device: torch.device, shape: tuple[int, ...]) -> list[Tensor]:
    """Outputs and gradients. `shape` is that of the weights, which sets how a kernel compiles."""
    generator, inputs, (channels, width) = torch.Generator().manual_seed(0), [], shape

    def draw(*sizes: int) -> Tensor:
        inputs.append(torch.randn(sizes, generator=generator).to(device).requires_grad_())
        return inputs[-1]

    u = draw(1, TRIAL_STEPS, channels)
    if name == "causal-conv1d":
        outputs = [operation(u, draw(1, width - 1, channels), draw(*shape), draw(channels))]
    else:
        delta, z, B, C = (draw(1, TRIAL_STEPS, size) for size in (channels, channels, width, width))
        state = draw(1, *shape) if name == "Triton" else None
        outputs = operation(u, delta - 3, -draw(*shape).exp(), B, C, draw(channels), z, state)
    losses = [each.square().sum() for each in outputs[: 2 if name == "Triton" else 1]]
    return [*(each.detach() for each in outputs), *torch.autograd.grad(losses, inputs)]


@functools.cache
def _works(name: str, device: torch.device, shape: tuple[int, ...]) -> bool:
    fast, reference, package = {
        "causal-conv1d": (library_conv, reference_conv, "causal_conv1d"),
        "mamba-ssm": (library_scan, reference_scan, "mamba_ssm"),
        "Triton": (triton_scan, reference_scan, None),
    }[name]
    try:
        with (
            torch.inference_mode(False),
            torch.enable_grad(),
            torch.autocast(device.type, enabled=False),
            # A checkpointed layer must not count the trial's tensors as its own.
            torch.autograd.graph.saved_tensors_hooks(Tensor.detach, lambda saved: saved),
        ):
            results = [_trial(name, each, device, shape) for each in (fast, reference)]
        for found, expected in zip(*results, strict=True):
            margin = 5e-3 * expected.abs().max().item()  # cuDNN may use TF32
            torch.testing.assert_close(found, expected, rtol=0, atol=margin)
    except Exception as error:
        if not (package and isinstance(error, ModuleNotFoundError) and error.name == package):
            warnings.warn(
                f"{name} does not work on {device}, and is left out: {error}", stacklevel=2
            )
        return False
    return True


@torch.compiler.assume_constant_result
def works(name: str, device: torch.device, channels: int, width: int) -> bool:
    return _works(name, device, (channels, width))


@torch.no_grad()
def _seconds(scan: Callable[..., Any], operands: Any) -> float:
    """The best of a few forward passes, of which the first may compile."""
    ticks = []
    for _ in range(4):
        scan(*operands)[0][0, 0, 0].item()  # which waits for the device
        ticks.append(time.perf_counter())
    return min(after - before for before, after in zip(ticks, ticks[1:], strict=False))


def causal_conv(x: Tensor, history: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    usable = weight.shape[1] in CONV_WIDTHS and not torch.compiler.is_compiling()
    usable = usable and works("causal-conv1d", x.device, *weight.shape)
    return (library_conv if usable else reference_conv)(x, history, weight, bias)


def selective_scan(*operands: Any, state_gradient: bool = False) -> Any:
    """Of two back ends that can do it, the one that was faster on the first input of this size."""
    u, _, A, *_, state = operands
    small = A.shape[1] <= MAX_STATES
    scans: list[Any] = [triton_scan] if small and works("Triton", u.device, *A.shape) else []
    plain = small and state is None and not state_gradient and not torch.compiler.is_compiling()
    if plain and works("mamba-ssm", u.device, *A.shape):
        scans.append(library_scan)
    if len(scans) < 2:
        return (scans[0] if scans else reference_scan)(*operands)
    size = (u.device, u.dtype, A.shape, *(each.bit_length() for each in u.shape[:2]))
    if size not in _fastest:
        _fastest[size] = min(scans, key=lambda scan: _seconds(scan, operands))
    return _fastest[size](*operands)
