"""The `ecg-denoising` pipeline."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .feature_extraction_denoising import Windows
from .pipeline_base import ECGPipeline, load_record
from .records import Record, Signal


@dataclass
class _Job:
    record: Record
    leads: list[Windows]

    @property
    def windows(self) -> int:
        return sum(len(lead.values) for lead in self.leads)


class DenoisingPipeline(ECGPipeline):
    """Denoises an ECG into a record of the same rate, leads and length."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if not hasattr(self.feature_extractor, "split"):
            raise ValueError(f"{self.task} needs a denoiser, not {self.model.config.model_type}.")

    def preprocess(self, source: Any, **options: Any) -> _Job:
        record = load_record(source, **options)
        rate = record["sampling_rate"]
        return _Job(record, [self.feature_extractor.split(lead, rate) for lead in record["signal"]])

    def _forward(self, jobs: list[_Job], batch_size: int) -> list[_Job]:
        """Replace each window's values with their estimate. Windows of one length go together."""
        by_length: dict[int, list[Signal]] = defaultdict(list)
        for job in jobs:
            for lead in job.leads:
                by_length[lead.values.shape[1]].extend(lead.values)
        for rows in by_length.values():
            for start in range(0, len(rows), batch_size):
                batch = rows[start : start + batch_size]
                estimates = self.model(torch.from_numpy(np.stack(batch)).to(self.device)).signal
                for row, estimate in zip(batch, estimates.cpu().numpy(), strict=True):
                    row[:] = estimate
        return jobs

    def postprocess(self, job: _Job) -> Record:
        record, rate = job.record, job.record["sampling_rate"]
        signal = np.empty(record["signal"].shape, np.float32)
        for out, windows, lead in zip(signal, job.leads, record["signal"], strict=True):
            out[:] = self.feature_extractor.join(windows.values, windows, lead, rate)
        return {"signal": signal, "sampling_rate": rate, "leads": record["leads"]}
