"""The losses. A denoiser's are on (rows, time). All leave out the targets that are NaN."""

from typing import Any, Final

import torch
import torch.nn.functional as F
from torch import Tensor

SINGLE_LABEL: Final = "single_label_classification"
MULTI_LABEL: Final = "multi_label_classification"
REGRESSION: Final = "regression"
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


def classification_loss(config: Any, logits: Tensor, labels: Tensor) -> Tensor:
    """An unknown label counts as no loss, so that accumulation equals the larger batch."""
    batch, count = logits.shape
    if count > 1 and labels.shape == (batch,) and not labels.is_floating_point():
        # Indices can mean nothing else, whatever task the parent checkpoint had.
        config.problem_type = SINGLE_LABEL
        labels = labels.masked_fill(labels == -1, -100)  # a ClassLabel's "unknown"
        if ((labels >= count) | (labels < 0) & (labels != -100)).any():
            raise ValueError(f"A class index must be 0 to {count - 1}: set num_labels=.")
        return F.cross_entropy(logits, labels.long(), reduction="none").mean()
    labels = (labels[:, None] if labels.ndim == 1 else labels).to(logits.dtype)
    if labels.shape != logits.shape:
        raise ValueError(
            f"Expected class indices or labels of {tuple(logits.shape)}, got "
            f"{tuple(labels.shape)}: set num_labels= to match."
        )
    config.problem_type = config.problem_type or (REGRESSION if count == 1 else MULTI_LABEL)
    known, targets = ~labels.isnan(), labels.nan_to_num()
    if config.problem_type == REGRESSION:
        losses = (logits - targets).square()
    elif ((targets < 0) | (targets > 1)).any():
        raise ValueError('Labels must be 0 to 1, unless problem_type="regression" is set.')
    elif config.problem_type == SINGLE_LABEL:
        return F.cross_entropy(logits, targets)
    else:
        losses = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (losses * known).mean()
