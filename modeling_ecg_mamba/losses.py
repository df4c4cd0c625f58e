"""The denoisers' losses, on (rows, time). They leave out the samples whose target is NaN."""

import torch
import torch.nn.functional as F
from torch import Tensor

LOG_MSE_FLOOR = 2e-4  # so that leads that are already almost exact do not dominate the gradient
COVERAGE = 0.9
SMALLEST_ERROR = 1e-3
SMALL_WAVE = 0.15  # in units of a lead's RMS


def denoising_loss(
    objective: str, estimate: Tensor, target: Tensor, weights: Tensor | None
) -> Tensor:
    """The loss of the whole batch."""
    if objective not in ("mse", "log_mse"):
        raise ValueError(f"The objective must be 'mse' or 'log_mse', not {objective!r}.")
    counts = (~target.isnan()).sum(1)
    errors = torch.where(target.isnan(), 0, estimate - target).square().sum(1)
    losses = errors / counts.clamp(min=1)
    if objective == "log_mse":
        losses = 10 * torch.log10(losses + LOG_MSE_FLOOR) * (counts > 0)
    if weights is None:
        shares = counts if objective == "mse" else counts > 0
        weights = shares / shares.sum().clamp(min=1)
    return (losses * weights).sum()


def miscalibration(estimate: Tensor, error: Tensor, target: Tensor) -> Tensor:
    """Each row's pinball loss, which is least where `error` holds `COVERAGE` of the true errors."""
    known = ~target.isnan()
    true = (estimate - target).abs().nan_to_num() + SMALLEST_ERROR
    excess = (true / torch.where(known, error, 1)).log() * known
    return (COVERAGE * excess + (-excess).relu()).sum(1) / known.sum(1).clamp(min=1)


def erasure(estimate: Tensor, target: Tensor) -> Tensor:
    """The share of each row's small 3-10 Hz waves, between its beats, that the estimate lacks.

    A squared error alone would halve a wave as weak as the noise, such as fibrillation.
    """
    both = torch.stack([target, torch.where(target.isnan(), 0, target - estimate)], 1).nan_to_num()
    both = F.pad(both, (0, -both.shape[2] % 8)).unflatten(2, (-1, 8)).mean(3)  # 45 Hz
    # Each row ends with its last known sample, whatever padding follows.
    steps = torch.arange(-4, both.shape[2] + 4, device=both.device)
    last = (target.shape[1] - 1 - (~target.isnan()).flip(1).byte().argmax(1, keepdim=True)) // 8
    both = both.take_along_dim(steps.clamp(min=0).minimum(last)[:, None], 2)
    waves, lost = (F.avg_pool1d(both, 3, 1)[..., 3:-3] - F.avg_pool1d(both, 9, 1)).unbind(1)
    waves = waves.detach() * (steps[4:-4] <= last)
    nearby = F.max_pool1d(waves.abs(), 5, 1, 2)
    quiet = waves / (1 + (nearby / (2 * SMALL_WAVE)) ** 4) / (last + 1)
    return (quiet * lost).sum(1).relu() / ((quiet * waves).sum(1) + (SMALL_WAVE / 5) ** 2)
