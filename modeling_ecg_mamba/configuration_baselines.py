"""Configs of the networks that the papers compare with. The defaults are the papers'."""

from dataclasses import field

from .configuration_base import ECGConfig
from .configuration_denoisers import DenoiserConfig, UNetConfig
from .leads import STANDARD_LEADS


class IMUNetConfig(UNetConfig):
    model_type = "ecg_imunet"

    channels: list[int] = field(default_factory=lambda: [16, 32, 48, 64])
    gate_reduction: int = 8
    dilation: int = 5


class DAEConfig(DenoiserConfig):
    """Each of `channels` halves the rate."""

    model_type = "ecg_dae"

    channels: list[int] = field(default_factory=lambda: [40, 20, 20, 20, 40])
    kernel_size: int = 16


class DRNNConfig(DenoiserConfig):
    model_type = "ecg_drnn"

    width: int = 64


class MECGEConfig(DenoiserConfig):
    """It has a loss of its own, and ignores `objective`."""

    model_type = "ecg_mecg_e"

    width: int = 32
    dense_layers: int = 4
    num_blocks: int = 4
    d_state: int = 16
    expand: int = 4


class ConvNetConfig(ECGConfig):
    """A classifier of windows of one length. A shorter record is padded with zeros.

    `architecture` is "inception" or "resnet-wang". A longer record's logits are the "max" or the
    "mean", as `window_pooling` says, over half-overlapping windows.
    """

    model_type = "ecg_convnet"

    architecture: str = "inception"
    width: int = 128
    sampling_rate: float | int = 100
    leads: list[str] = field(default_factory=lambda: list(STANDARD_LEADS))
    scale: float | int = 0.25  # mV
    window_seconds: float | int = 2.5
    window_pooling: str = "max"

    @property
    def bidirectional(self) -> bool:
        return True
