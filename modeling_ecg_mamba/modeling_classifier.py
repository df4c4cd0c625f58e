"""Classification and regression: a linear layer on the encoder's mean over time."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import SequenceClassifierOutput

from .configuration_encoder import EncoderConfig
from .losses import classification_loss
from .modeling_encoder import EncoderModel, EncoderPreTrainedModel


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
        return classification_loss(self.config, logits, labels)
