"""The default denoiser's network without its guides, for input as short as one beat."""

import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import initialization as init

from .configuration_denoisers import BeatDenoiserConfig
from .layers import Conv, Linear
from .modeling_denoiser import DenoiserModel
from .modeling_guided import FoldedUNet
from .padding import by_length

SLOPE_GAIN = 10  # brings the steps between samples to about the size of the samples


class BeatDenoiserModel(DenoiserModel):
    """It works at unit RMS and scales back, so a fixed `scale` gives it a loss in mV."""

    config: BeatDenoiserConfig
    cpu_batch_size = 128

    def __init__(self, config: BeatDenoiserConfig) -> None:
        super().__init__(config)
        self.stem = Conv(2 * config.fold, config.widths[0], 3)
        self.body = FoldedUNet(config.layout, config.widths, config.d_state)
        self.head = Linear(config.widths[0], 2 * config.fold)
        self.post_init()

    def reset_parameters(self) -> None:
        init.normal_(self.head.weight, std=0.005)

    def denoise(self, x: Tensor, lengths: Tensor | None) -> Tensor:
        return by_length(self._whole, x, lengths)

    def _whole(self, x: Tensor) -> Tensor:
        (rows, time, _), fold = x.shape, self.config.fold
        size = (x.square().mean(1, keepdim=True) + 1e-8).sqrt()
        x = F.pad(x / size, (0, 0, 0, -time % fold), "replicate")
        slope = (SLOPE_GAIN * x.diff(dim=1, prepend=x[:, :1])).asinh()
        steps = torch.cat([x, slope], dim=2).view(rows, -1, 2 * fold)
        out = self.head(self.body(self.stem(steps.mT).mT)).reshape(rows, -1, 2).to(x.dtype)
        # The gate can close exactly where the protocol pads a beat with zeros.
        return ((x + out[..., :1]) * torch.sigmoid(4 * out[..., 1:]) * size)[:, :time]
