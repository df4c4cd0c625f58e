"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each weight's gradient covariances."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

REFRESH_STEPS = 20
MAX_AXIS = 256  # longer axes are not rotated


def _rotate(x: Tensor, bases: list[Tensor], back: bool = False) -> Tensor:
    shape = x.shape
    for basis, size in zip(bases, shape, strict=True):
        x = x.reshape(size, -1).T  # each pass moves the leading axis to the end
        if basis.numel():
            x = x @ (basis.T if back else basis)
    return x.reshape(shape)


class SOAP(torch.optim.Optimizer):
    """Vectors and scalars get plain AdamW."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float,
        betas: tuple[float, float] = (0.95, 0.99),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(
            params, {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        )

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    self._update(weight, weight.grad, group)

    def _update(self, weight: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state, (beta1, beta2) = self.state[weight], group["betas"]
        if not state:
            sizes = [n if weight.ndim > 1 and 1 < n <= MAX_AXIS else 0 for n in weight.shape]
            state.update(step=0, mean=torch.zeros_like(weight), square=torch.zeros_like(weight))
            state["covariances"] = [weight.new_zeros(n, n) for n in sizes]
            state["bases"] = [torch.eye(n).to(weight) for n in sizes]
        state["step"] = step = state["step"] + 1
        mean = state["mean"].lerp_(gradient, 1 - beta1)
        rotated = weight.ndim > 1
        if rotated:
            gradient, mean = (_rotate(each, state["bases"]) for each in (gradient, mean))
        square = state["square"].mul_(beta2).addcmul_(gradient, gradient, value=1 - beta2)
        direction = mean / square.sqrt().add_(group["eps"])
        if rotated:
            direction = _rotate(direction, state["bases"], back=True)
            self._track_bases(weight.grad, state, beta2)
        if group["weight_decay"]:
            weight.mul_(1 - group["lr"] * group["weight_decay"])
        weight.sub_(direction, alpha=group["lr"] * (1 - beta2**step) ** 0.5 / (1 - beta1**step))

    @staticmethod
    def _track_bases(gradient: Any, state: dict[str, Any], beta: float) -> None:
        for axis, covariance in enumerate(state["covariances"]):
            if not covariance.numel():
                continue
            rows = gradient.movedim(axis, 0).flatten(1)
            covariance.addmm_(rows, rows.T, beta=beta, alpha=1 - beta)
            if state["step"] % REFRESH_STEPS == 1:
                basis = torch.linalg.eigh(covariance.double())[1].to(covariance)
                # Each new direction inherits the second moments of the old ones that it overlaps.
                overlap = (state["bases"][axis].T @ basis).square()
                state["square"] = (state["square"].movedim(axis, -1) @ overlap).movedim(-1, axis)
                state["bases"][axis] = basis
