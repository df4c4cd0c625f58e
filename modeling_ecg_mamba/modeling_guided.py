"""The default denoiser: a first estimate, then a second one guided by other beats and leads.

Both passes are U-Nets that fold neighbouring samples into channels, with Mamba at the bottom.
"""

from collections import defaultdict

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import initialization as init
from transformers.modeling_layers import GradientCheckpointingLayer

from .configuration_denoisers import GuidedDenoiserConfig
from .feature_extraction_guided import GuidedFeatureExtractor
from .guides import OtherBeats, from_other_leads, without_hum
from .layers import Conv, Linear
from .losses import denoising_loss, erasure, miscalibration
from .mixer import MambaMixer
from .modeling_denoiser import DenoiserModel

FOLD = 8  # samples to a step of the top level
GUIDES = 4
INTERIM_WEIGHT = 0.1  # of the loss on the first pass's estimate, and on the second before its gate


def _fold(x: Tensor, steps: int) -> Tensor:
    return x.reshape(len(x), x.shape[1] // steps, -1)


class ConvBlock(GradientCheckpointingLayer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.first, self.second = Conv(width, width, 3), Conv(width, width, 3)

    def reset_parameters(self) -> None:
        init.normal_(self.second.weight, std=0.1 * self.second.in_channels**-0.5)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(F.silu(self.first(self.norm(x).mT))).mT


class MambaBlock(GradientCheckpointingLayer):
    def __init__(self, width: int, d_state: int, reverse: bool) -> None:
        super().__init__()
        self.norm, self.reverse = nn.LayerNorm(width), reverse
        self.mixer = MambaMixer(width, d_state, expand=1, dt_min=0.01, dt_max=0.3)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.mixer(self.norm(x), reverse=self.reverse)


class FoldedUNet(nn.Module):
    """One level and all below it. See `GuidedDenoiserConfig` for the layout."""

    def __init__(self, layout: list[str], widths: list[int], d_state: int) -> None:
        super().__init__()
        width = widths[0]
        self.before, self.after = (
            nn.Sequential(
                *(
                    ConvBlock(width) if kind == "c" else MambaBlock(width, d_state, kind == "b")
                    for kind in kinds
                )
            )
            for kinds in layout[0].partition("/")[::2]
        )
        self.inner = FoldedUNet(layout[1:], widths[1:], d_state) if layout[1:] else None
        if self.inner:
            self.down, self.up = Linear(2 * width, widths[1]), Linear(widths[1], 2 * width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.before(x)
        if self.inner:
            rows, steps, width = x.shape
            pairs = _fold(F.pad(x, (0, 0, 0, 1)) if steps % 2 else x, 2)
            x = x + self.up(self.inner(self.down(pairs))).reshape(rows, -1, width)[:, :steps]
        return self.after(x)


class GuidedDenoiserModel(DenoiserModel):
    """Denoises the leads of a window together, and estimates its own error."""

    config: GuidedDenoiserConfig
    feature_extractor_class = GuidedFeatureExtractor
    cpu_batch_size = 24
    estimates_error = True

    def __init__(self, config: GuidedDenoiserConfig) -> None:
        super().__init__(config)
        width = config.widths[0]
        self.first_stem = Conv(2 * FOLD, width, 3)
        self.first_pass = FoldedUNet(config.first_layout, config.widths, config.d_state)
        self.first_head = Conv(width, 3 * FOLD, 3)  # the estimate, and two weights for averaging
        self.second_stem = Linear((GUIDES + 2) * FOLD + width, width)
        self.second_pass = FoldedUNet(config.second_layout, config.widths, config.d_state)
        self.second_head = Linear(width, (GUIDES + 3) * FOLD)
        self.overall = Linear(width, 2)  # a window's offsets to the gate and to the error
        self.post_init()

    def reset_parameters(self) -> None:
        for head in (self.first_head, self.second_head, self.overall):
            init.normal_(head.weight, std=0.005)
            assert head.bias is not None
            init.zeros_(head.bias)

    def denoise_leads(
        self, x: Tensor, lengths: Tensor | None, lead_ids: Tensor | None, window_ids: Tensor
    ) -> Tensor:
        """Windows of one size go together, so that the network itself never meets padding."""
        sizes = [x.shape[1]] * len(x) if lengths is None else lengths.tolist()
        windows, alike = defaultdict(list), defaultdict(list)
        for row, window in enumerate(window_ids.tolist()):
            windows[window, sizes[row]].append(row)
        for (_, size), rows in windows.items():
            alike[len(rows), size].extend(rows)
        x = x[..., 0].to(torch.promote_types(x.dtype, torch.float32))
        out = x.new_zeros(len(x), 4, x.shape[1])
        for (leads, size), rows in alike.items():
            if size:
                padded = F.pad(x[rows, :size], (0, -size % (2 * FOLD)), "replicate")
                out[rows, :, :size] = self._passes(padded, leads)[..., :size]
        return out.mT

    def _passes(self, x: Tensor, leads: int) -> Tensor:
        """(rows, time) to (rows, 4, time): the estimate, its error, and two interim estimates."""
        exact = torch.autocast(x.device.type, enabled=False)
        with exact:
            quiet = without_hum(x)
        hidden = self.first_pass(self.first_stem(self._steps([quiet, x - quiet]).mT).mT)
        change, *trust = self._samples(self.first_head(hidden.mT).mT, x)
        first = quiet + change
        with exact:
            guides, support = _guides(quiet, first, torch.stack(trust, 1), leads)
        together = hidden.unflatten(0, (-1, leads))
        others = ((together.sum(1, keepdim=True) - together) / leads).flatten(0, 1)
        evidence = self._steps([*(4 * each for each in guides), -2 * change.detach(), support])
        hidden = hidden + self.second_stem(torch.cat([evidence.to(others.dtype), others], 2))
        hidden = self.second_pass(hidden)
        change, gate, error, *gains = self._samples(self.second_head(hidden), x)
        second = first + 0.3 * change
        for gain, guide in zip(gains, guides, strict=True):
            second = second.addcmul(gain, guide)
        # A closed gate passes a clean input on exactly, which no sum of estimates could.
        overall = self.overall(hidden.mean(1)).to(x.dtype)
        estimate = x.lerp(second, torch.sigmoid(2 + gate + overall[:, :1]))
        error = (error + overall[:, 1:] - 2).clamp(-12, 12).exp()
        return torch.stack([estimate, error, first, second], 1)

    def _steps(self, signals: list[Tensor]) -> Tensor:
        return torch.cat([_fold(each, FOLD) for each in signals], 2).to(self.dtype)

    @staticmethod
    def _samples(steps: Tensor, like: Tensor) -> tuple[Tensor, ...]:
        """The inverse of `_steps`."""
        signals = steps.unflatten(2, (-1, FOLD)).permute(2, 0, 1, 3)
        return signals.to(like.dtype, memory_format=torch.contiguous_format).flatten(2).unbind()

    def loss(self, outputs: Tensor, target: Tensor, weights: Tensor | None) -> Tensor:
        estimate, error, *interim = outputs.unbind(2)
        final, *others = (
            denoising_loss(self.config.objective, each, target, weights)
            for each in (estimate, *interim)
        )
        rows = 2 * miscalibration(estimate.detach(), error, target)
        rows = rows + self.config.erasure_weight * erasure(estimate, target)
        extra = rows.mean() if weights is None else (rows * weights).sum()
        return final + INTERIM_WEIGHT * sum(others) + extra


def _guides(x: Tensor, estimate: Tensor, trust: Tensor, leads: int) -> tuple[list[Tensor], Tensor]:
    """Four steps that might improve the estimate, and how many other beats support it, from 0 to 1.

    They lead towards the other beats' estimates, by what was removed from those beats, towards the
    other leads, and by what that last step was in the other beats.
    """
    x, estimate, trust = (each.unflatten(0, (-1, leads)) for each in (x, estimate, trust))
    beats, parts = OtherBeats(estimate), torch.stack([estimate, x - estimate], 2)
    trust = trust.clamp(-3, 3).exp()
    weight = beats.sum(trust)
    own = torch.stack([estimate, torch.zeros_like(x)], 2)
    repeated = (beats.sum(parts * trust, exact=True) - weight * own) / (weight + 0.01)
    with torch.no_grad():
        across = across_beats = torch.zeros_like(x)
        if leads > 1:
            across = from_other_leads(estimate, x - estimate)
            total = beats.sum((across * trust[:, :, 0])[:, :, None])[:, :, 0]
            across_beats = total / (weight[:, :, 0] + 0.01)
    guides = [*repeated.unbind(2), across, across_beats]
    support = weight[:, :, 0] / (weight[:, :, 0] + 2)
    return [each.flatten(0, 1) for each in guides], support.flatten(0, 1)
