"""The public names."""

from modeling_ecg_mamba import (
    DenoisingFeatureExtractor,
    DRNetConfig,
    DRNetModel,
    EncoderConfig,
    EncoderFeatureExtractor,
    EncoderForMaskedSignalModeling,
    EncoderForSequenceClassification,
    EncoderModel,
    GuidedDenoiserConfig,
    GuidedDenoiserModel,
    GuidedFeatureExtractor,
    LeadSpecificConfig,
    LeadSpecificModel,
    Record,
    UNetConfig,
    UNetMambaConfig,
    UNetMambaModel,
    UNetModel,
    read,
)

from .collator import ECGCollator
from .files.denoising import denoise_files
from .files.writing import write
from .loading import export_dataset, load_dataset
from .publishing import publish
from .registry import checkpoint, pipeline
from .trainer_metrics import trainer_metrics

__all__ = [
    "DRNetConfig",
    "DRNetModel",
    "DenoisingFeatureExtractor",
    "ECGCollator",
    "EncoderConfig",
    "EncoderFeatureExtractor",
    "EncoderForMaskedSignalModeling",
    "EncoderForSequenceClassification",
    "EncoderModel",
    "GuidedDenoiserConfig",
    "GuidedDenoiserModel",
    "GuidedFeatureExtractor",
    "LeadSpecificConfig",
    "LeadSpecificModel",
    "Record",
    "UNetConfig",
    "UNetMambaConfig",
    "UNetMambaModel",
    "UNetModel",
    "checkpoint",
    "denoise_files",
    "export_dataset",
    "load_dataset",
    "pipeline",
    "publish",
    "read",
    "trainer_metrics",
    "write",
]
