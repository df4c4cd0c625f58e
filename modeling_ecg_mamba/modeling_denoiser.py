"""What all denoisers share: their inputs, padding, missing samples and loss."""

from dataclasses import dataclass

import torch
from torch import Tensor
from transformers.utils import ModelOutput

from .configuration_denoisers import DenoiserConfig
from .feature_extraction_denoising import DenoisingFeatureExtractor
from .modeling_base import ECGPreTrainedModel
from .padding import pack, unpack

LOG_MSE_FLOOR = 2e-4  # so that leads that are already almost exact do not dominate the gradient


@dataclass
class DenoiserOutput(ModelOutput):
    """`signal` is the estimate, in the shape and units of `input_values`."""

    loss: Tensor | None = None
    signal: Tensor | None = None


def denoising_loss(
    objective: str, estimate: Tensor, target: Tensor, weights: Tensor | None
) -> Tensor:
    """The loss of (rows, time) estimates, over the samples whose target is not NaN."""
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


class DenoiserModel(ECGPreTrainedModel):
    """A model that denoises one lead at a time. Subclasses implement `denoise`."""

    config: DenoiserConfig
    task = "ecg-denoising"
    feature_extractor_class = DenoisingFeatureExtractor

    def denoise(self, x: Tensor, lengths: Tensor | None) -> Tensor:
        """Map (rows, time, 1) to the same shape. Rows are zero past their `lengths`, if given."""
        raise NotImplementedError

    def denoise_leads(self, x: Tensor, lengths: Tensor | None, lead_ids: Tensor | None) -> Tensor:
        return self.denoise(x, lengths)

    def forward(
        self,
        input_values: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        row_weights: Tensor | None = None,
        lead_ids: Tensor | None = None,
    ) -> DenoiserOutput:
        """Denoise the feature extractor's output.

        Args:
            input_values: (batch, time), or (batch, leads, time). NaN is missing, and stays so.
            attention_mask: (batch, time), zero on padding, where the output is zero too.
            labels: the clean signal, shaped like `input_values`. NaN is left out of the loss.
            row_weights: each row's share of the loss. The feature extractor gives every record the
                same share, so that gradient accumulation equals the larger batch.
            lead_ids: each row's index in a lead-specific model's leads.
        """
        shape = input_values.shape
        if input_values.ndim not in (2, 3) or not input_values.numel():
            raise ValueError(f"Expected a non-empty (batch, [leads,] time), got {tuple(shape)}.")
        if labels is not None and labels.shape != shape:
            raise ValueError(f"Expected labels of {tuple(shape)}, got {tuple(labels.shape)}.")
        rows = input_values.reshape(-1, shape[-1])
        missing = ignored = rows.isnan()
        x = rows.masked_fill(missing, 0)[..., None].to(self.dtype)
        if attention_mask is None or attention_mask.all():
            estimate = self.denoise_leads(x, None, lead_ids)
        else:
            real = attention_mask.bool().repeat_interleave(len(x) // len(input_values), dim=0)
            x, mask, order = pack(x, real)
            estimate = unpack(self.denoise_leads(x, mask.sum(1), lead_ids), mask, order)
            missing, ignored = missing & real, missing | ~real
        estimate = estimate[..., 0].to(torch.promote_types(self.dtype, torch.float32))
        loss = None
        if labels is not None:
            target = labels.reshape(ignored.shape).masked_fill(ignored, torch.nan)
            loss = denoising_loss(self.config.objective, estimate, target, row_weights)
        return DenoiserOutput(
            loss=loss, signal=estimate.masked_fill(missing, torch.nan).view(shape)
        )
