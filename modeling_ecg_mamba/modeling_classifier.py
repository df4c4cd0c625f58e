"""Classification and regression: a linear layer on the encoder's mean over time."""

from typing import Any, Final

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers.modeling_outputs import SequenceClassifierOutput

from .configuration_encoder import EncoderConfig
from .modeling_encoder import EncoderModel, EncoderPreTrainedModel

SINGLE_LABEL: Final = "single_label_classification"
MULTI_LABEL: Final = "multi_label_classification"
REGRESSION: Final = "regression"


class EncoderForSequenceClassification(EncoderPreTrainedModel):
    task = "ecg-classification"
    _random_response: Tensor | None = None  # of a head that the checkpoint did not hold

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__(config)
        self.encoder = EncoderModel(config)
        self.classifier = nn.Linear(config.embedding_size, len(config.id2label or {}))
        self.post_init()

    @classmethod
    def from_pretrained(cls, *args: Any, output_loading_info: bool = False, **kwargs: Any) -> Any:
        model, info = super().from_pretrained(*args, output_loading_info=True, **kwargs)
        new = [*info["missing_keys"], *(each[0] for each in info["mismatched_keys"])]
        if "classifier.weight" in new:
            model._random_response = model._response()
        return (model, info) if output_loading_info else model

    @torch.no_grad()
    def _response(self) -> Tensor:
        ones = torch.ones(self.config.embedding_size, dtype=self.dtype, device=self.device)
        return self.classifier(ones).float().cpu()

    def head_is_random(self) -> bool:
        """Whether loading gave this model a new head, which has not changed since."""
        start = self._random_response
        return start is not None and torch.allclose(start, self._response(), atol=1e-6)

    def initialize_weights(self) -> None:
        super().initialize_weights()
        # Here, because from_pretrained makes every parameter trainable and then calls this.
        if self.config.freeze_encoder:
            self.encoder.requires_grad_(False)

    def forward(
        self,
        input_values: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> SequenceClassifierOutput:
        """Logits of (batch, num_labels), for the input that `EncoderModel` takes.

        Args:
            labels: a class index for each record, with -1 or -100 for unknown; or else
                (batch, num_labels) of 0 to 1 or of regression targets, with NaN for unknown.
        """
        embedding = self.encoder.sums(input_values, attention_mask).mean()
        logits = self.classifier(embedding.to(self.dtype)).to(embedding.dtype)
        loss = None if labels is None else self.loss(logits, labels)
        return SequenceClassifierOutput(loss=loss, logits=logits)

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """An unknown label counts as no loss, so that accumulation equals the larger batch."""
        config, (batch, count) = self.config, logits.shape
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
