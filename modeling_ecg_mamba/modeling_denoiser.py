"""What all denoisers share: their inputs, padding, missing samples and loss."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers.utils import ModelOutput

from .configuration_denoisers import DenoiserConfig
from .feature_extraction_denoising import DenoisingFeatureExtractor
from .losses import denoising_loss
from .modeling_base import ECGPreTrainedModel
from .padding import pack, unpack


@dataclass
class DenoiserOutput(ModelOutput):
    """`signal` is the estimate, in the shape and units of `input_values`.

    From a model that estimates its `error`, 90% of the true values lie within that of `signal`.
    """

    loss: Tensor | None = None
    signal: Tensor | None = None
    error: Tensor | None = None


class DenoiserModel(ECGPreTrainedModel):
    """Subclasses implement `denoise`, or `denoise_leads` if they tell the leads apart."""

    config: DenoiserConfig
    task = "ecg-denoising"
    feature_extractor_class: Any = DenoisingFeatureExtractor
    cpu_batch_size = 8  # rows whose activations still fit the cache
    estimates_error = False

    def denoise(self, x: Tensor, lengths: Tensor | None) -> Tensor:
        """Map (rows, time, 1) to the same shape. Rows are zero past their `lengths`, if given."""
        raise NotImplementedError

    def denoise_leads(
        self, x: Tensor, lengths: Tensor | None, lead_ids: Tensor | None, window_ids: Tensor
    ) -> Tensor:
        """Like `denoise`. Further channels are the error, if it is estimated, and for `loss`."""
        return self.denoise(x, lengths)

    def loss(self, outputs: Tensor, target: Tensor, weights: Tensor | None) -> Tensor:
        return denoising_loss(self.config.objective, outputs[..., 0], target, weights)

    def forward(
        self,
        input_values: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        row_weights: Tensor | None = None,
        lead_ids: Tensor | None = None,
        window_ids: Tensor | None = None,
    ) -> DenoiserOutput:
        """Denoise the feature extractor's output.

        Args:
            input_values: (batch, time), or (batch, leads, time). NaN is missing, and stays so.
            attention_mask: (batch, time), zero on padding, where the output is zero too.
            labels: the clean signal, shaped like `input_values`. NaN is left out of the loss.
            row_weights: each row's share of the loss. The feature extractor gives every record the
                same share, so that gradient accumulation equals the larger batch.
            lead_ids: each row's index in a lead-specific model's leads.
            window_ids: (batch,), alike for rows that are leads of one window.
        """
        shape = input_values.shape
        if input_values.ndim not in (2, 3) or not input_values.numel():
            raise ValueError(f"Expected a non-empty (batch, [leads,] time), got {tuple(shape)}.")
        if labels is not None and labels.shape != shape:
            raise ValueError(f"Expected labels of {tuple(shape)}, got {tuple(labels.shape)}.")
        rows = input_values.reshape(-1, shape[-1])
        missing = ignored = rows.isnan()
        x = rows.masked_fill(missing, 0)[..., None].to(self.dtype)
        if window_ids is None:
            window_ids = torch.arange(shape[0])
        elif window_ids.shape != shape[:1]:
            raise ValueError(f"Expected {shape[0]} window_ids, got {tuple(window_ids.shape)}.")
        leads = len(x) // shape[0]
        ids = lead_ids, window_ids.repeat_interleave(leads)
        if attention_mask is None or attention_mask.all():
            outputs = self.denoise_leads(x, None, *ids)
        else:
            real = attention_mask.bool().repeat_interleave(leads, dim=0)
            x, mask, order = pack(x, real)
            outputs = unpack(self.denoise_leads(x, mask.sum(1), *ids), mask, order)
            missing, ignored = missing & real, missing | ~real
        outputs = outputs.to(torch.promote_types(self.dtype, torch.float32))
        loss = None
        if labels is not None:
            target = labels.reshape(ignored.shape).masked_fill(ignored, torch.nan)
            loss = self.loss(outputs, target, row_weights)
        public = outputs[..., : 1 + self.estimates_error].unbind(2)
        results = (each.masked_fill(missing, torch.nan) for each in public)
        return DenoiserOutput(loss, *(each.reshape(shape) for each in results))
