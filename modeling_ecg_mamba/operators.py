"""Makes a differentiable operation of a pair of kernels, which `torch.compile` can trace."""

import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

Pass = Callable[..., list[Tensor]]
# Each checkpoint from the Hub brings its own copy of this code, which needs its own names.
NAMESPACE = re.sub(r"\W", "_", __name__.rpartition(".")[0]).removeprefix("modeling_")


def _registered(name: str, function: Pass, launch: Callable[..., None]) -> Pass:
    """`function` as a custom operator. Eager calls go round it, since its dispatch is slow."""

    @torch.library.custom_op(f"{NAMESPACE}::{name}", mutates_args=())
    def operator(tensors: list[Tensor], keep: bool) -> list[Tensor]:
        return _separate(function(launch, keep, *tensors))

    @operator.register_fake
    def _(tensors: list[Tensor], keep: bool) -> list[Tensor]:
        return _separate(function(lambda *_, **__: None, keep, *tensors))

    def call(keep: bool, *tensors: Tensor) -> list[Tensor]:
        if torch.compiler.is_compiling():
            return operator(list(tensors), keep)
        return function(launch, keep, *tensors)

    return call


def _separate(tensors: list[Tensor]) -> list[Tensor]:
    """An operator's outputs may share no memory, and the compiler must know their strides."""
    return [each.clone(memory_format=torch.contiguous_format) for each in tensors]


def differentiable(
    name: str, results: int, forward: Pass, backward: Pass, launch: Callable[..., None]
) -> Callable[..., tuple[Tensor, ...]]:
    """An operation from two passes, each called as `(launch, keep, *tensors)`.

    `forward` returns its `results`, and then what it has to `keep` for `backward`. That one takes
    the inputs, what was kept and the results' gradients, and returns the inputs' gradients, except
    for any last ones that have none.
    """
    forward = _registered(f"{name}_forward", forward, launch)
    backward = _registered(f"{name}_backward", backward, launch)

    class Function(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, *inputs: Tensor) -> tuple[Tensor, ...]:
            outputs = forward(True, *inputs)
            ctx.save_for_backward(*inputs, *outputs[results:])
            return tuple(outputs[:results])

        @staticmethod
        @once_differentiable
        def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
            found = backward(False, *ctx.saved_tensors, *gradients)
            return *found, *[None] * (len(ctx.needs_input_grad) - len(found))

    def operation(*inputs: Tensor) -> tuple[Tensor, ...]:
        if torch.is_grad_enabled() and any(each.requires_grad for each in inputs):
            return Function.apply(*inputs)
        return tuple(forward(False, *inputs)[:results])

    return operation
