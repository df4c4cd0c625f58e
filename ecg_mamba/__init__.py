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
    Record,
    UNetConfig,
    UNetMambaConfig,
    UNetMambaModel,
    UNetModel,
    read,
)

from .collator import ECGCollator
from .loading import load_dataset
from .registry import checkpoint, pipeline
from .writing import write

__version__ = "0.1.0"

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
    "Record",
    "UNetConfig",
    "UNetMambaConfig",
    "UNetMambaModel",
    "UNetModel",
    "checkpoint",
    "load_dataset",
    "pipeline",
    "read",
    "write",
]
