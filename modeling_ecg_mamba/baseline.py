"""The encoder's high-pass. It runs after masking, so a hidden sample cannot leak through it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .layers import as_image, as_sequence


def remove_baseline(x: Tensor, reach: int, causal: bool) -> Tensor:
    """(batch, time, leads) less a Hann-weighted mean of the known samples up to `reach` steps away.

    NaN is unknown, and stays so. If `causal`, later samples count as unknown too.
    """
    window = torch.hann_window(2 * reach + 1, periodic=False, dtype=x.dtype, device=x.device)
    window = window[: reach + 1] if causal else window
    both = torch.cat([x.nan_to_num(), (~x.isnan()).to(x.dtype)], dim=2)
    both, channels = F.pad(both, (0, 0, reach, 0 if causal else reach)), both.shape[2]
    with torch.autocast(x.device.type, enabled=False):  # an offset may be 1,000 times a P wave
        both = F.conv2d(as_image(both), window.expand(channels, 1, 1, -1), groups=channels)
    totals, weights = as_sequence(both).chunk(2, dim=2)
    return x - totals / weights.clamp(min=1)  # a known sample alone weighs 1
