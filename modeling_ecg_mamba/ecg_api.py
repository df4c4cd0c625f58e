"""The public names. A checkpoint on the Hub loads its classes, and all other files, from here."""

from .configuration_baselines import ConvNetConfig, DAEConfig, DRNNConfig, IMUNetConfig, MECGEConfig
from .configuration_denoisers import (
    BeatDenoiserConfig,
    DRNetConfig,
    GuidedDenoiserConfig,
    LeadSpecificConfig,
    UNetConfig,
    UNetMambaConfig,
)
from .configuration_encoder import EncoderConfig
from .feature_extraction_denoising import DenoisingFeatureExtractor
from .feature_extraction_encoder import EncoderFeatureExtractor
from .feature_extraction_guided import GuidedFeatureExtractor
from .handler import EndpointHandler
from .mixer import MambaMixer, MambaState
from .modeling_beat import BeatDenoiserModel
from .modeling_classifier import EncoderForSequenceClassification
from .modeling_convnet import ConvNetForSequenceClassification
from .modeling_dae_drnn import DAEModel, DRNNModel
from .modeling_denoiser import DenoiserOutput
from .modeling_dr_net import DRNetModel
from .modeling_encoder import EncoderModel, EncoderState
from .modeling_guided import GuidedDenoiserModel
from .modeling_imunet import IMUNetModel
from .modeling_lead_specific import LeadSpecificModel
from .modeling_masked_signal import EncoderForMaskedSignalModeling
from .modeling_mecg_e import MECGEModel
from .modeling_unet import UNetMambaModel, UNetModel
from .pipeline_classification import ClassificationPipeline
from .pipeline_denoising import DenoisingPipeline
from .pipeline_embedding import EmbeddingPipeline
from .reading import read
from .records import Record

__all__ = [
    "BeatDenoiserConfig",
    "BeatDenoiserModel",
    "ClassificationPipeline",
    "ConvNetConfig",
    "ConvNetForSequenceClassification",
    "DAEConfig",
    "DAEModel",
    "DRNNConfig",
    "DRNNModel",
    "DRNetConfig",
    "DRNetModel",
    "DenoiserOutput",
    "DenoisingFeatureExtractor",
    "DenoisingPipeline",
    "EmbeddingPipeline",
    "EncoderConfig",
    "EncoderFeatureExtractor",
    "EncoderForMaskedSignalModeling",
    "EncoderForSequenceClassification",
    "EncoderModel",
    "EncoderState",
    "EndpointHandler",
    "GuidedDenoiserConfig",
    "GuidedDenoiserModel",
    "GuidedFeatureExtractor",
    "IMUNetConfig",
    "IMUNetModel",
    "LeadSpecificConfig",
    "LeadSpecificModel",
    "MECGEConfig",
    "MECGEModel",
    "MambaMixer",
    "MambaState",
    "Record",
    "UNetConfig",
    "UNetMambaConfig",
    "UNetMambaModel",
    "UNetModel",
    "read",
]
