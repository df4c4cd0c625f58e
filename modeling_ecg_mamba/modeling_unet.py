"""UNet and UNet-Mamba, the first stages of the DR-net-Mamba paper."""

import itertools
import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import initialization as init
from transformers.modeling_layers import GradientCheckpointingLayer

from .configuration_denoisers import UNetConfig, UNetMambaConfig
from .layers import Conv, as_image, as_sequence, batch_norm
from .mixer import MambaMixer
from .modeling_denoiser import DenoiserModel
from .padding import length_mask, take_steps, zero_padding


class Stage(GradientCheckpointingLayer):
    """Units of convolution, BatchNorm and ReLU, through the given channel counts."""

    def __init__(self, channels: list[int], kernel_size: int) -> None:
        super().__init__()
        self.convs = nn.ModuleList(
            Conv(*pair, kernel_size) for pair in itertools.pairwise(channels)
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(width) for width in channels[1:])

    def unit(self, i: int, x: Tensor, mask: Tensor | None) -> Tensor:
        return batch_norm(self.norms[i], self.convs[i](zero_padding(x, mask).mT).mT).relu_()

    def forward(self, x: Tensor, mask: Tensor | None) -> Tensor:
        for i in range(len(self.convs)):
            x = self.unit(i, x, mask)
        return x


def upsample(x: Tensor, factor: int, mask: Tensor | None) -> Tensor:
    if mask is not None:  # repeat each row's last step, as interpolation does at the tensor's end
        x = take_steps(x, (mask.cumsum(1) - 1).clamp(min=0))
    return as_sequence(F.interpolate(as_image(x), (1, factor * x.shape[1]), mode="bilinear"))


class UNetModel(DenoiserModel):
    config: UNetConfig

    def __init__(self, config: UNetConfig) -> None:
        super().__init__(config)
        widths, kernels = config.channels, config.kernel_sizes
        self.encoders = nn.ModuleList(
            self.stage([before, width, width, width], kernel)
            for before, width, kernel in zip([1, *widths[:-1]], widths, kernels, strict=True)
        )
        # A decoder ends at the width of the level above, and the deepest takes the bottleneck.
        below = [*widths[:-2], widths[-1]]
        self.decoders = nn.ModuleList(
            self.stage([below[i] + width, width, width, widths[max(i - 1, 0)]], kernels[i], width)
            for i, width in enumerate(widths[:-1])
        )
        self.head = Conv(widths[0], 1, 1)
        self.add_bottleneck()
        self.post_init()

    def stage(self, channels: list[int], kernel_size: int, skip_width: int = 0) -> nn.Module:
        return Stage(channels, kernel_size)

    def add_bottleneck(self) -> None:
        self.blocks = nn.ModuleList()

    def denoise(self, x: Tensor, lengths: Tensor | None) -> Tensor:
        time, pools = x.shape[1], self.config.pool_sizes
        # Every row is extended with zeros to whole bottleneck steps, alone or in a batch.
        stride = math.prod(pools)
        x = F.pad(x, (0, 0, 0, -time % stride))
        mask = None if lengths is None else length_mask(lengths + -lengths % stride, x.shape[1])
        skips = []
        for encoder, pool in zip(self.encoders, pools, strict=False):
            x = encoder(x, mask)
            skips.append((x, mask))
            x = as_sequence(F.avg_pool2d(as_image(x), (1, pool)))
            mask = None if mask is None else mask[:, ::pool]
        x = self.encoders[-1](x, mask)
        for block in self.blocks:  # forward in time, so padding at the end needs no mask
            x = block(x)
        for decoder, pool in zip(reversed(self.decoders), reversed(pools), strict=True):
            x = upsample(x, pool, mask)
            skip, mask = skips.pop()
            x = decoder(torch.cat([x.to(skip.dtype), skip], dim=2), mask)
        return self.head(x.mT).mT[:, :time]


class MambaBlock(GradientCheckpointingLayer):
    def __init__(self, config: UNetMambaConfig) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.channels[-1])
        self.mixer = MambaMixer(config.channels[-1], config.d_state, config.d_conv, config.expand)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.mixer(self.norm(x))


class Compression(nn.Module):
    """`sign(x) log(1 + a|x|)` and its inverse, with a learned `a` that starts at 1."""

    MAX_EXPONENT = 20.0  # keeps the inverse and its square finite

    def __init__(self) -> None:
        super().__init__()
        self.raw_strength = nn.Parameter(torch.empty(1))

    def reset_parameters(self) -> None:
        init.constant_(self.raw_strength, math.log(math.e - 1))

    @staticmethod
    def _sign(x: Tensor) -> Tensor:
        return torch.where(x < 0, -1, 1)  # torch.sign is 0 at 0, which would stop the gradient

    def forward(self, x: Tensor) -> Tensor:
        sign = self._sign(x)
        return sign * torch.log1p(F.softplus(self.raw_strength) * sign * x)

    def inverse(self, y: Tensor) -> Tensor:
        sign, strength = self._sign(y), F.softplus(self.raw_strength)
        size = (sign * y.to(strength.dtype)).clamp(max=self.MAX_EXPONENT)
        return sign * torch.expm1(size) / strength


class UNetMambaModel(UNetModel):
    config: UNetMambaConfig

    def add_bottleneck(self) -> None:
        config = self.config
        self.blocks = nn.ModuleList(MambaBlock(config) for _ in range(config.num_mamba_blocks))
        self.compression = Compression() if config.compression else None

    def denoise(self, x: Tensor, lengths: Tensor | None) -> Tensor:
        if self.compression is None:
            return super().denoise(x, lengths)
        return self.compression.inverse(super().denoise(self.compression(x), lengths))
