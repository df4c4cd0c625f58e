"""What the feature extractors share."""

from typing import Any

from transformers import FeatureExtractionMixin

from .remote_code import ENTRY


class ECGFeatureExtractor(FeatureExtractionMixin):
    model_input_names = ["input_values", "attention_mask"]

    def to_dict(self) -> dict[str, Any]:
        auto_map = {"AutoFeatureExtractor": f"{ENTRY}.{type(self).__name__}"}
        return super().to_dict() | {"auto_map": auto_map}
