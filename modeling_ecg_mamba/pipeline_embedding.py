"""The `ecg-feature-extraction` pipeline."""

import numpy as np

from .pipeline_encoder import EncoderPipeline


class EmbeddingPipeline(EncoderPipeline):
    """Gives the mean of the encoder's hidden states over time, as a float32 vector."""

    key = "embedding"

    def result(self, mean: np.ndarray) -> np.ndarray:
        return mean.astype(np.float32)
