"""Turns rows into batches for a Trainer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from modeling_ecg_mamba import EncoderFeatureExtractor
from modeling_ecg_mamba.feature_extraction_windows import WindowFeatureExtractor


@dataclass
class ECGCollator:
    """Batches records and their "labels", by the path that inference takes.

    A denoiser's labels are the clean signal. A classifier's are a class index, or a value for each
    label.
    """

    feature_extractor: WindowFeatureExtractor | EncoderFeatureExtractor

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        if any("signal" not in row for row in rows):
            raise ValueError("The rows have no 'signal': set remove_unused_columns=False.")
        batch = dict(self.feature_extractor(list(rows)))
        if "labels" in rows[0] and "labels" not in batch:
            raise ValueError(
                "A denoiser's 'labels' are the clean signal, in the shape of 'signal'."
            )
        return batch


class BatchCollator(ECGCollator):
    """For a dataset whose items are whole batches."""

    def __call__(self, rows: Any) -> Any:
        return super().__call__([record for batch in rows for record in batch])
