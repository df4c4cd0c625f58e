"""The `ecg-denoising` pipeline."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .feature_extraction_windows import Windows
from .pipeline_base import ECGPipeline
from .reading import open_ecg
from .records import Record


@dataclass
class _Job:
    record: Record
    parts: list[Windows]
    note: Any = None  # for the caller of `run_jobs`

    @property
    def windows(self) -> int:
        return sum(part.rows for part in self.parts)


class DenoisingPipeline(ECGPipeline):
    """Denoises an ECG into a record of the same rate, leads and length."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if not hasattr(self.feature_extractor, "split"):
            raise ValueError(f"{self.task} needs a denoiser, not {self.model.config.model_type}.")
        self.cpu_batch_size = self.model.cpu_batch_size

    def preprocess(self, source: Any, **options: Any) -> _Job:
        return self.job(open_ecg(source, **options).read())

    def job(self, record: Record) -> _Job:
        """Of a record that has been checked, or of a part of one."""
        return _Job(record, self.feature_extractor.split(record))

    def _forward(self, jobs: list[_Job], batch_size: int) -> list[_Job]:
        """Replace each window's values with their estimate. Windows of one kind go together."""
        alike: dict[tuple[Any, ...], list[tuple[Windows, int]]] = defaultdict(list)
        for part in (part for job in jobs for part in job.parts):
            count, leads, size = part.values.shape
            alike[leads, size, part.lead_id].extend((part, i) for i in range(count))
        for (leads, _, lead_id), windows in alike.items():
            step = max(1, batch_size // leads)
            for start in range(0, len(windows), step):
                self._estimate(windows[start : start + step], lead_id)
        return jobs

    def _estimate(self, windows: list[tuple[Windows, int]], lead_id: int | None) -> None:
        values = np.stack([part.values[i] for part, i in windows])
        inputs = {"input_values": torch.from_numpy(values).to(self.device)}
        if lead_id is not None:
            inputs["lead_ids"] = torch.full([len(values)], lead_id, device=self.device)
        output = {name: each.cpu().numpy() for name, each in self.model(**inputs).items()}
        for row, (part, i) in enumerate(windows):
            part.values[i] = output["signal"][row]
            if "error" in output:
                part.errors = np.empty_like(part.values) if part.errors is None else part.errors
                part.errors[i] = output["error"][row]

    def postprocess(self, job: _Job) -> Record:
        return self.feature_extractor.join(job.parts, job.record)
