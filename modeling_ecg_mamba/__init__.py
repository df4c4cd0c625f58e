"""All that a checkpoint needs to run. The folder is flat, so that it can travel to the Hub."""

from .configuration_denoisers import DRNetConfig, UNetConfig, UNetMambaConfig
from .feature_extraction_denoising import DenoisingFeatureExtractor
from .mixer import MambaMixer, MambaState
from .modeling_denoiser import DenoiserOutput
from .modeling_dr_net import DRNetModel
from .modeling_unet import UNetMambaModel, UNetModel
from .pipeline_denoising import DenoisingPipeline
from .reading import read
from .records import Record

__all__ = [
    "DRNetConfig",
    "DRNetModel",
    "DenoiserOutput",
    "DenoisingFeatureExtractor",
    "DenoisingPipeline",
    "MambaMixer",
    "MambaState",
    "Record",
    "UNetConfig",
    "UNetMambaConfig",
    "UNetMambaModel",
    "UNetModel",
    "read",
]
