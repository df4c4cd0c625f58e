"""Mamba models for ECG. Importing this registers the Auto classes and the pipeline tasks."""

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
from .loading import export_dataset, load_dataset
from .publishing import publish
from .registry import checkpoint, pipeline
from .trainer_metrics import trainer_metrics
from .writing import write

__version__ = "0.2.0"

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
    "export_dataset",
    "load_dataset",
    "pipeline",
    "publish",
    "read",
    "trainer_metrics",
    "write",
]
