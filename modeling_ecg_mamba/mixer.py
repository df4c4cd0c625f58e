"""The Mamba-1 layer that every model uses."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import initialization as init

from .layers import Linear
from .ops import back_end, can_fuse, fused_core
from .ops_reference import FROZEN
from .padding import pack, take_steps, unpack

PIECE_SIZE = 2**20  # values in one piece's inner activations, so that they stay in the CPU's cache


class MambaState(NamedTuple):
    """All that a mixer remembers of the past."""

    conv: Tensor  # (batch, d_conv - 1, d_inner): the convolution's latest inputs
    ssm: Tensor  # (batch, d_inner, d_state), in at least float32


class MambaMixer(nn.Module):
    """Mamba-1, with the parameter names and the initialisation of mamba-ssm's layer."""

    def __init__(
        self,
        d_model: int,
        d_state: int = 16,
        d_conv: int = 4,
        expand: int = 2,
        dt_rank: int | None = None,
        dt_min: float = 1e-3,
        dt_max: float = 1e-1,
    ) -> None:
        super().__init__()
        self.d_model, self.d_state, self.d_conv = d_model, d_state, d_conv
        self.d_inner = expand * d_model
        self.dt_rank = dt_rank or math.ceil(d_model / 16)
        self.dt_min, self.dt_max = dt_min, dt_max  # the range of the initial step sizes
        self.in_proj = Linear(d_model, 2 * self.d_inner, bias=False)
        self.conv1d = nn.Conv1d(self.d_inner, self.d_inner, d_conv, groups=self.d_inner)
        self.x_proj = Linear(self.d_inner, self.dt_rank + 2 * d_state, bias=False)
        self.dt_proj = Linear(self.dt_rank, self.d_inner)
        self.A_log = nn.Parameter(torch.empty(self.d_inner, d_state))
        self.D = nn.Parameter(torch.empty(self.d_inner))
        self.out_proj = Linear(self.d_inner, d_model, bias=False)
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        init.copy_(self.A_log, torch.arange(1.0, self.d_state + 1).log())
        init.ones_(self.D)
        dt = torch.empty(self.d_inner).uniform_(math.log(self.dt_min), math.log(self.dt_max)).exp()
        init.copy_(self.dt_proj.bias, dt.expm1().log())  # the inverse of softplus

    def forward(
        self,
        hidden_states: Tensor,
        attention_mask: Tensor | None = None,
        *,
        reverse: bool = False,
        initial_state: MambaState | None = None,
        return_final_state: bool = False,
    ) -> Tensor | tuple[Tensor, MambaState]:
        """Mix (batch, time, d_model) along time, into a tensor of the same shape.

        Args:
            attention_mask: (batch, time), zero on padding. Padded steps, wherever they are, are
                skipped as if absent, and their output is zero.
            reverse: run from the last step to the first.
            initial_state: the final state of the previous piece, in the direction of travel.
            return_final_state: return `(output, state)`.
        """
        self._check(hidden_states, attention_mask, initial_state)
        x = hidden_states.flip(1) if reverse else hidden_states
        if attention_mask is None:
            out, state = self._mix_in_pieces(x, None, initial_state, return_final_state)
        else:
            real = attention_mask.bool().flip(1) if reverse else attention_mask.bool()
            x, mask, order = pack(x, real)
            out, state = self._mix_in_pieces(x, mask, initial_state, return_final_state)
            out = unpack(out, mask, order)
        out = out.flip(1) if reverse else out
        return (out, state) if return_final_state else out

    def _check(self, x: Tensor, mask: Tensor | None, state: MambaState | None) -> None:
        # The kernels do not check bounds.
        if x.ndim != 3 or x.shape[2] != self.d_model or not x.numel():
            raise ValueError(
                f"Expected a non-empty (batch, time, {self.d_model}), got {tuple(x.shape)}."
            )
        if mask is not None and mask.shape != x.shape[:2]:
            raise ValueError(f"Expected a mask of {tuple(x.shape[:2])}, got {tuple(mask.shape)}.")
        if state is not None:
            shapes = [tuple(part.shape) for part in state]
            expected = [
                (len(x), self.d_conv - 1, self.d_inner),
                (len(x), self.d_inner, self.d_state),
            ]
            if shapes != expected:
                raise ValueError(f"Expected a state of shapes {expected}, got {shapes}.")

    def _mix_in_pieces(
        self, x: Tensor, mask: Tensor | None, state: MambaState | None, keep_state: bool
    ) -> tuple[Tensor, MambaState]:
        batch, time, _ = x.shape
        if not x.is_cpu or batch * time * self.d_inner <= PIECE_SIZE:
            return self._mix(x, mask, state, keep_state)
        steps = max(1, PIECE_SIZE // self.d_inner)
        records = max(1, steps // time)
        outputs, states = [], []
        for i, group in enumerate(x.split(records)):
            rows = slice(i * records, (i + 1) * records)
            carried = None if state is None else MambaState(*(part[rows] for part in state))
            for j, piece in enumerate(group.split(steps, dim=1)):
                real = None if mask is None else mask[rows, j * steps : (j + 1) * steps]
                out, carried = self._mix(piece, real, carried, keep_state or time > steps)
                outputs.append(out.flatten(0, 1))
            assert carried is not None
            states.append(carried)
        final = MambaState(*map(torch.cat, zip(*states, strict=True))) if keep_state else states[-1]
        return torch.cat(outputs).view(x.shape), final

    def _mix(
        self, hidden: Tensor, mask: Tensor | None, state: MambaState | None, keep_state: bool
    ) -> tuple[Tensor, MambaState]:
        """One piece, with any padding at its end. The state is whole only if `keep_state`."""
        xz, past = self.in_proj(hidden), self.d_conv - 1
        history, ssm = state or (xz.new_zeros(xz.shape[0], past, self.d_inner), None)
        history = history.to(xz.dtype)
        conv, x_proj, dt_proj = self.conv1d, self.x_proj, self.dt_proj
        if can_fuse(xz) and _is_plain(x_proj) and _is_plain(dt_proj):
            weights: list[Any] = [conv.weight, conv.bias, x_proj.weight, dt_proj.weight]
            weights += [dt_proj.bias, self.A_log, self.D]
            y, ssm = fused_core(xz, history, weights, ssm, mask)
        else:
            y, ssm = self._core(xz, history, ssm, mask, keep_state)
        if keep_state:
            history = _latest(history, xz[..., : self.d_inner], mask)
        return self.out_proj(y), MambaState(history, ssm)

    def _core(
        self, xz: Tensor, history: Tensor, ssm: Tensor | None, mask: Tensor | None, keep_state: bool
    ) -> tuple[Tensor, Tensor]:
        x, z = xz.chunk(2, dim=2)
        causal_conv, selective_scan = back_end(x, keep_state and torch.is_grad_enabled())
        u = causal_conv(x, history, self.conv1d.weight[:, 0], self.conv1d.bias)
        dt, B, C = self.x_proj(u).split([self.dt_rank, self.d_state, self.d_state], dim=2)
        delta = self.dt_proj(dt)
        if mask is not None:
            delta = torch.where(mask[..., None], delta, FROZEN)
        A = -self.A_log.to(torch.promote_types(x.dtype, torch.float32)).exp()
        return selective_scan(u, delta, A, B, C, self.D, z, ssm)


def _is_plain(layer: nn.Module) -> bool:
    """Whether its weights say all that it does, which an adapter or a hook would change."""
    hooked = layer._forward_hooks or layer._forward_pre_hooks or layer._backward_hooks
    return type(layer) is Linear and not hooked


def _latest(history: Tensor, x: Tensor, mask: Tensor | None) -> Tensor:
    """`history`, moved on by the real steps of `x`."""
    past, time = history.shape[1], x.shape[1]
    if mask is None:
        return torch.cat([history[:, time:], x[:, max(0, time - past) :]], dim=1)
    steps = mask.sum(1, keepdim=True) + torch.arange(past, device=x.device)
    return take_steps(torch.cat([history, x], dim=1), steps)
