"""The paper's pretraining: restore masked blocks of the signal, with a one-block decoder."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from transformers import initialization as init
from transformers.utils import ModelOutput

from .configuration_encoder import EncoderConfig
from .layers import Linear
from .modeling_encoder import EncoderBlock, EncoderModel, EncoderPreTrainedModel


@dataclass
class MaskedSignalOutput(ModelOutput):
    """`signal` is the estimate of the input less its baseline, in the input's shape and in mV."""

    loss: Tensor | None = None
    signal: Tensor | None = None
    masked: Tensor | None = None  # (batch, time)


def random_blocks(real: Tensor, block: int, ratio: float) -> Tensor:
    """A mask like `real`, (batch, time), over `ratio` of each record's blocks of real steps."""
    number = (real.cumsum(1) - 1).clamp(min=0) // block
    count = number[:, -1:] + 1
    draws = torch.rand(len(real), int(count.max()), device=real.device)
    draws[torch.arange(draws.shape[1], device=real.device) >= count] = 2  # padding is drawn last
    chosen = draws.argsort(1).argsort(1) < (ratio * count).round()
    return chosen.gather(1, number) & real


class Decoder(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        width = config.hidden_size
        self.narrow = Linear(config.output_size, width) if config.output_size else nn.Identity()
        self.mask_vector = nn.Parameter(torch.empty(width))
        self.block = EncoderBlock(config)
        self.head = Linear(width, len(config.leads))

    def reset_parameters(self) -> None:
        init.normal_(self.mask_vector, std=0.02)

    def forward(self, hidden: Tensor, masked: Tensor, real: Tensor) -> Tensor:
        hidden = torch.where(masked[..., None], self.mask_vector, self.narrow(hidden))
        return self.head(self.block(hidden, None if real.all() else real)[0])


class EncoderForMaskedSignalModeling(EncoderPreTrainedModel):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__(config)
        self.encoder = EncoderModel(config)
        self.decoder = Decoder(config)
        self.post_init()

    def forward(
        self,
        input_values: Tensor,
        attention_mask: Tensor | None = None,
        bool_masked_pos: Tensor | None = None,
        return_loss: bool = True,
    ) -> MaskedSignalOutput:
        """The estimate from the visible samples alone, and its MSE on the masked ones.

        Args:
            bool_masked_pos: (batch, time), true where all leads are hidden. By default it is drawn
                at random, in blocks of the config's `mask_seconds`.
            return_loss: tells Trainer that this model needs no labels.
        """
        config = self.config
        self.encoder.check(input_values, attention_mask)
        self.encoder.check(input_values, bool_masked_pos)
        real = torch.ones_like(input_values[:, 0]) if attention_mask is None else attention_mask
        real, block = real.bool(), max(1, round(config.mask_seconds * config.sampling_rate))
        if bool_masked_pos is None:
            bool_masked_pos = random_blocks(real, block, config.mask_ratio)
        masked = bool_masked_pos.bool() & real
        hidden = self.encoder(input_values, real & ~masked).last_hidden_state
        target = self.encoder.high_pass(input_values.mT.where(real[..., None], torch.nan))
        estimate = self.decoder(hidden, masked, real).to(target.dtype) * real[..., None]
        scored = masked[..., None] & ~target.isnan()
        errors = torch.where(scored, estimate - target.nan_to_num(), 0)
        losses = errors.square().sum((1, 2)) / scored.sum((1, 2)).clamp(min=1)
        loss = losses.mean() if return_loss else None
        return MaskedSignalOutput(loss, estimate.mT * config.scale, masked)
