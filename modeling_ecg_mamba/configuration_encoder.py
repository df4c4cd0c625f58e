"""The config of the token-free encoder and its heads. The defaults are the paper's preset."""

from dataclasses import field

from .configuration_base import ECGConfig
from .leads import STANDARD_LEADS


class EncoderConfig(ECGConfig):
    """docs/models.md describes each field."""

    model_type = "ecg_encoder"

    sampling_rate: float | int = 250
    leads: list[str] = field(default_factory=lambda: list(STANDARD_LEADS))
    baseline_seconds: float | int = 1
    scale: float | int = 0.25  # mV
    compression: bool = False

    hidden_size: int = 512
    num_hidden_layers: int = 4
    d_state: int = 16
    d_conv: int = 4
    expand: int = 2
    dt_min: float = 1e-3
    dt_max: float = 1e-1
    output_size: int | None = None
    bidirectional: bool = False
    residual: bool = False
    mark_missing: bool = False

    mask_ratio: float = 0.5
    mask_seconds: float = 0.1
    freeze_encoder: bool = False

    @property
    def baseline_steps(self) -> int:
        return round(self.baseline_seconds * self.sampling_rate)

    @property
    def embedding_size(self) -> int:
        return self.output_size or self.hidden_size
