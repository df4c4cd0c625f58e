"""Configs of the denoisers. For the paper's networks, the defaults are the paper's."""

from dataclasses import field
from typing import Any

from .configuration_base import ECGConfig
from .leads import STANDARD_LEADS


class DenoiserConfig(ECGConfig):
    """`objective` is "mse", or "log_mse": the mean of each lead's error in dB, as SNR is scored."""

    objective: str = "mse"

    def as_part(self) -> dict[str, Any]:
        """The fields by which another config holds this one."""
        saved = ("architectures", "auto_map", "custom_pipelines", "transformers_version")
        return {name: value for name, value in self.to_diff_dict().items() if name not in saved}


class GuidedDenoiserConfig(DenoiserConfig):
    """A layout lists a pass's levels from the top, each at half the rate of the one before.

    A level's letters are its blocks: "c" a convolution, "f" and "b" Mamba forwards and backwards.
    Those after "/" run on the way back up. `erasure_weight` adds a loss for lost small waves.
    """

    model_type = "ecg_guided_denoiser"

    objective: str = "log_mse"
    widths: list[int] = field(default_factory=lambda: [48, 64, 96])
    first_layout: list[str] = field(default_factory=lambda: ["c", "fb"])
    second_layout: list[str] = field(default_factory=lambda: ["c/c", "c/c", "fbc"])
    d_state: int = 8
    erasure_weight: float = 0.0


class BeatDenoiserConfig(DenoiserConfig):
    """`fold` samples make a step of the top level. `layout` is as in `GuidedDenoiserConfig`."""

    model_type = "ecg_beat_denoiser"

    fold: int = 8
    widths: list[int] = field(default_factory=lambda: [48, 64, 96])
    layout: list[str] = field(default_factory=lambda: ["c/c", "c/c", "fbcfbc"])
    d_state: int = 8


class UNetConfig(DenoiserConfig):
    """Three levels and a bottleneck; `pool_sizes` are the steps between them."""

    model_type = "ecg_unet"

    channels: list[int] = field(default_factory=lambda: [16, 32, 48, 48])
    kernel_sizes: list[int] = field(default_factory=lambda: [25, 15, 5, 3])
    pool_sizes: list[int] = field(default_factory=lambda: [5, 2, 2])


class UNetMambaConfig(UNetConfig):
    model_type = "ecg_unet_mamba"

    num_mamba_blocks: int = 3
    d_state: int = 256
    d_conv: int = 4
    expand: int = 4
    compression: bool = True


class DRNetConfig(DenoiserConfig):
    """`stage1` is the first stage's config as a dict: its `model_type`, and any other fields."""

    model_type = "ecg_dr_net"

    stage1: dict[str, Any] = field(default_factory=lambda: {"model_type": "ecg_unet_mamba"})
    width: int = 32
    kernel_sizes: list[int] = field(default_factory=lambda: [3, 5, 13, 15])
    blocks_per_branch: int = 3
    gate_reduction: int = 8


class LeadSpecificConfig(DenoiserConfig):
    """`member` is the config of each lead's denoiser, as a dict."""

    model_type = "ecg_lead_specific"

    member: dict[str, Any] = field(default_factory=lambda: {"model_type": "ecg_unet_mamba"})
    leads: list[str] = field(default_factory=lambda: list(STANDARD_LEADS))
