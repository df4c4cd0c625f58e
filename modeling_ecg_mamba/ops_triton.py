"""The Triton back end of the scan. `ops_reference` defines the operation."""

from typing import Any

import torch
from torch import Tensor

from .kernels_triton import carry, scan_backward, scan_forward
from .operators import differentiable

STEPS = 16  # of a tile, and so between the states that training keeps
TILE_SIZE = 4096  # few enough values that the backward pass all but fits in registers
OPTIONS = {"num_warps": 8, "enable_fp_fusion": True}
PROGRAMS = 1024  # that fill a large GPU. With fewer, time is cut into segments.
MIN_SEGMENT_TILES = 4


def _launch(kernel: Any, programs: int, *arguments: Any, **constants: Any) -> None:
    with torch.cuda.device_of(arguments[0]):
        kernel[(programs,)](*arguments, **constants, **OPTIONS)


class _Plan:
    """How one scan is shared among programs."""

    def __init__(self, launch: Any, u: Tensor, A: Tensor) -> None:
        (self.batch, time, channels), states = u.shape, int(A.shape[1])
        whole = 1 << (states - 1).bit_length()
        block = min(max(1, TILE_SIZE // STEPS // whole), 1 << (int(channels) - 1).bit_length())
        self.launch, self.A, self.shape = launch, A, {"CHANNELS": block, "STATES": whole}
        self.programs, self.tiles = self.batch * -(-channels // block), -(-time // STEPS)
        each = max(MIN_SEGMENT_TILES, -(-self.tiles // max(1, PROGRAMS // self.programs)))
        self.segments = -(-self.tiles // each)
        self.sizes = (time, channels, states, self.segments, each)

    def run(self, kernel: Any, inputs: Any, start: Tensor, rest: Any, **constants: Any) -> Tensor:
        """Scan from a `start` state or gradient, and return the one that leaves each segment."""
        A, options = self.A, self.shape | constants | {"STEPS": STEPS}
        borders = start[:, None].repeat(1, self.segments, 1, 1).contiguous()
        elapsed = A.new_empty(self.batch, self.segments, len(A))

        def scan(states: Tensor, summary: bool) -> None:
            arguments = (*inputs, states, elapsed, *rest, *self.sizes)
            self.launch(
                kernel, self.programs * self.segments, *arguments, **options, SUMMARY=summary
            )

        if self.segments > 1:
            scan(summaries := torch.zeros_like(borders), True)
            arguments = (A, start.contiguous(), summaries, elapsed, borders, *self.sizes[1:4])
            self.launch(
                carry, self.programs, *arguments, **self.shape, REVERSE=kernel is scan_backward
            )
        scan(borders, False)
        return borders


def _forward(launch: Any, keep: bool, *tensors: Tensor) -> list[Tensor]:
    (*inputs, start), u, A = tensors, tensors[0], tensors[2]
    plan, out = _Plan(launch, u, A), torch.empty_like(u)
    saved = A.new_empty(len(u), plan.tiles if keep else 1, *A.shape)
    borders = plan.run(scan_forward, inputs, start, (out, saved), SAVE=keep)
    return [out, borders[:, -1].clone(), saved]


def _backward(launch: Any, _: bool, *tensors: Tensor) -> list[Tensor]:
    u, delta, A, B, C, _D, z = inputs = tensors[:7]
    (saved, d_out, d_final), plan = tensors[8:], _Plan(launch, u, A)
    d_u, d_delta, d_z = map(torch.empty_like, (u, delta, z))
    d_A, d_D = (A.new_empty(len(u) * plan.segments, *A.shape[:rank]) for rank in (2, 1))
    d_B, d_C = A.new_zeros(B.shape), A.new_zeros(C.shape)
    rest = (d_out.contiguous(), saved, d_u, d_delta, d_A, d_B, d_C, d_D, d_z)
    d_start = plan.run(scan_backward, inputs, d_final, rest)[:, 0]
    return [d_u, d_delta, d_A.sum(0), d_B.to(B.dtype), d_C.to(C.dtype), d_D.sum(0), d_z, d_start]


_scan = differentiable("triton_scan", 2, _forward, _backward, _launch)


def selective_scan(*operands: Any) -> tuple[Tensor, ...]:
    u, delta, A, B, C, D, z, state = operands
    state = u.new_zeros(len(u), *A.shape) if state is None else state
    return _scan(
        *(each.contiguous() for each in (u, delta, A.float(), B, C, D.float(), z, state.float()))
    )
