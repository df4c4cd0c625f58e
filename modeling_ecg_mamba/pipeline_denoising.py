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
        return _Job(record, self.feature_extractor.split(record))

    def _forward(self, jobs: list[_Job], batch_size: int) -> list[_Job]:
        """Replace each window's values with their estimate. Windows of one kind go together."""
        alike: dict[tuple[int, int | None], list[Signal]] = defaultdict(list)
        for job in jobs:
            for lead in job.leads:
                alike[lead.values.shape[1], lead.lead_id].extend(lead.values)
        for (_, lead_id), rows in alike.items():
            for start in range(0, len(rows), batch_size):
                batch = rows[start : start + batch_size]
                inputs = {"input_values": torch.from_numpy(np.stack(batch)).to(self.device)}
                if lead_id is not None:
                    inputs["lead_ids"] = torch.full([len(batch)], lead_id, device=self.device)
                estimates = self.model(**inputs).signal.cpu().numpy()
                for row, estimate in zip(batch, estimates, strict=True):
                    row[:] = estimate
        return jobs

    def postprocess(self, job: _Job) -> Record:
        return self.feature_extractor.join(job.leads, job.record)
