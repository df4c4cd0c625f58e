"""A module for `evaluate.load`, which copies this file: so its imports are absolute."""

from typing import Any

import datasets
import evaluate
import numpy as np

from ecg_mamba.metrics import distances, snr


class EcgDenoising(evaluate.Metric):
    """Means over segments of one lead and one length: SNR in dB, RMSE, SSD, MAD, PRD and cosine."""

    def _info(self) -> Any:
        samples = datasets.List(datasets.Value("float32"))
        features = datasets.Features({"predictions": samples, "references": samples})
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=features)

    def _compute(self, predictions: Any, references: Any) -> dict[str, float]:
        if len({len(each) for each in (*predictions, *references)}) > 1:
            raise ValueError("All predictions and references must have one length.")
        clean, estimate = np.array(references), np.array(predictions)
        if not np.isfinite([clean, estimate]).all():
            raise ValueError("The predictions or references hold NaN or infinity.")
        found = {"SNR": snr(clean, estimate)} | distances(clean, estimate)
        return {name.lower(): float(values.mean()) for name, values in found.items()}
