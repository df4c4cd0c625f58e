"""MECG-E, a baseline: Mamba over time and frequency, for a spectrogram's magnitude and phase.

Spectrograms are (rows, channels, frames, bins).
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import initialization as init
from transformers.modeling_layers import GradientCheckpointingLayer

from .configuration_baselines import MECGEConfig
from .feature_extraction_denoising import DenoisingFeatureExtractor
from .layers import Linear
from .mixer import MambaMixer
from .modeling_denoiser import DenoiserModel
from .padding import by_length

SIZE, HOP, POWER = 64, 8, 0.3
BINS = SIZE // 2 + 1
TINY = 1e-6  # keeps the gradient of a power finite at 0


def _stft(x: Tensor) -> Tensor:
    """(rows, frames, bins), with the magnitude compressed."""
    window = torch.hann_window(SIZE, dtype=x.dtype, device=x.device)
    found = torch.stft(x, SIZE, HOP, window=window, pad_mode="constant", return_complex=True).mT
    return found * (found.real.square() + found.imag.square() + TINY) ** ((POWER - 1) / 2)


def _istft(spectrum: Tensor, length: int) -> Tensor:
    power = spectrum.real.square() + spectrum.imag.square() + TINY
    window = torch.hann_window(SIZE, dtype=power.dtype, device=power.device)
    whole = spectrum * power ** ((1 / POWER - 1) / 2)
    return torch.istft(whole.mT, SIZE, HOP, window=window, length=length)


def _unit(conv: Any) -> nn.Sequential:
    width = conv.out_channels  # GroupNorm is InstanceNorm here, and keeps channels last
    return nn.Sequential(conv, nn.GroupNorm(width, width), nn.PReLU(width))


class DenseBlock(GradientCheckpointingLayer):
    def __init__(self, config: MECGEConfig) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            _unit(nn.Conv2d(config.width * (i + 1), config.width, 3, 1, (2**i, 1), (2**i, 1)))
            for i in range(config.dense_layers)
        )

    def forward(self, x: Tensor) -> Tensor:
        outputs = [x]
        for layer in self.layers:
            outputs.append(layer(torch.cat(outputs, dim=1)))
        return outputs[-1]


class Direction(nn.Module):
    """Mamba and a gated MLP. The published count of parameters shows that the MLP is there."""

    def __init__(self, config: MECGEConfig, reverse: bool) -> None:
        super().__init__()
        width, self.reverse = config.width, reverse
        self.norm, self.mlp_norm = nn.RMSNorm(width, 1e-5), nn.RMSNorm(width, 1e-5)
        self.mixer = MambaMixer(width, config.d_state, expand=config.expand)
        self.up = Linear(width, 8 * width, bias=False)
        self.down = Linear(4 * width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.mixer(self.norm(x), reverse=self.reverse)
        value, gate = self.up(self.mlp_norm(x)).chunk(2, dim=2)
        return x + self.down(value * F.silu(gate))


class BothWays(GradientCheckpointingLayer):
    """Mixes (rows, steps, others, width) along its steps, and swaps them with the others."""

    def __init__(self, config: MECGEConfig) -> None:
        super().__init__()
        self.directions = nn.ModuleList(Direction(config, reverse) for reverse in (False, True))
        self.join = Linear(2 * config.width, config.width)

    def forward(self, x: Tensor) -> Tensor:
        lines = x.transpose(1, 2).flatten(0, 1)
        mixed = self.join(torch.cat([each(lines) for each in self.directions], dim=2))
        return (lines + mixed).unflatten(0, (len(x), -1))


class MECGEModel(DenoiserModel):
    config: MECGEConfig
    cpu_batch_size = 2

    def __init__(self, config: MECGEConfig) -> None:
        super().__init__(config)
        width, halving = config.width, ((1, 3), (1, 2))
        self.encoder = nn.Sequential(
            _unit(nn.Conv2d(2, width, 1)),
            DenseBlock(config),
            _unit(nn.Conv2d(width, width, *halving)),
        )
        self.blocks = nn.Sequential(*(BothWays(config) for _ in range(2 * config.num_blocks)))
        self.mask = nn.Sequential(
            DenseBlock(config),
            nn.ConvTranspose2d(width, width, *halving),
            _unit(nn.Conv2d(width, 1, 1)),
            nn.Conv2d(1, 1, 1),
        )
        self.slopes = nn.Parameter(torch.empty(BINS))
        self.phase = nn.Sequential(
            DenseBlock(config),
            _unit(nn.ConvTranspose2d(width, width, *halving)),
            nn.Conv2d(width, 2, 1),
        )
        self.post_init()

    def reset_parameters(self) -> None:
        init.ones_(self.slopes)

    def get_feature_extractor(self) -> Any:
        five_seconds = DenoisingFeatureExtractor(window_seconds=5, overlap_seconds=1)
        return self.feature_extractor or five_seconds

    def denoise(self, x: Tensor, lengths: Tensor | None) -> Tensor:
        """The estimate, and beside each sample its frame of the predicted spectrum, for `loss`."""
        return by_length(self._whole, x, lengths)

    def _whole(self, x: Tensor) -> Tensor:
        precise, time = torch.promote_types(x.dtype, torch.float32), x.shape[1]
        noisy = _stft(x[..., 0].to(precise))
        # A real bin's imaginary part may be -0, which would turn its phase from pi to -pi.
        features = torch.stack([noisy.abs(), torch.atan2(noisy.imag + 0.0, noisy.real)], dim=3)
        hidden = self.encoder(features.permute(0, 3, 1, 2).to(x.dtype))
        hidden = self.blocks(hidden.permute(0, 2, 3, 1).to(x.dtype)).permute(0, 3, 1, 2)
        magnitude = 2 * torch.sigmoid(self.slopes * self.mask(hidden)[:, 0]) * features[..., 0]
        direction = F.normalize(self.phase(hidden).to(precise), dim=1, eps=TINY)
        spectrum = torch.complex(*(magnitude[:, None] * direction).unbind(1))
        frames = torch.view_as_real(spectrum).flatten(2).repeat_interleave(HOP, dim=1)
        return torch.cat([_istft(spectrum, time)[..., None], frames[:, :time]], dim=2)

    def loss(self, outputs: Tensor, target: Tensor, weights: Tensor | None) -> Tensor:
        """Half the waveform's L1, and the spectrum's squared distance from two others."""
        estimate, known = outputs[..., 0], ~target.isnan()
        target = torch.where(known, target, estimate.detach())
        predicted, framed = outputs[:, ::HOP, 1:], known[:, ::HOP]
        both = torch.view_as_real(_stft(torch.cat([target, estimate]))).flatten(2)
        spectral = (both[:, : framed.shape[1]].unflatten(0, (2, -1)) - predicted).square().sum(0)
        rows = (2 * spectral.mean(2) * framed).sum(1) / framed.sum(1).clamp(min=1)
        rows = rows + (estimate - target).abs().sum(1) / known.sum(1).clamp(min=1) / 2
        return rows.mean() if weights is None else (rows * weights).sum()
