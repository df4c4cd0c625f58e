"""The `ecg-denoising` pipeline."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from transformers import Pipeline

from .feature_extraction_denoising import Windows, is_batch
from .reading import read
from .records import Record, Signal, as_record

CPU_BATCH_SIZE = 8  # windows whose activations still fit the cache
ACCELERATOR_BATCH_SIZE = 128


@dataclass
class _Job:
    record: Record
    windows: list[Windows]  # for each lead


class DenoisingPipeline(Pipeline):
    """Denoises ECGs of any rate, leads and length.

    It takes a record, a WFDB path, or an array with `sampling_rate=`, and returns a record of the
    same rate, leads and length. A list of these gives a list, and a `Dataset` or a generator gives
    an iterator. `batch_size` counts windows.
    """

    _load_feature_extractor = True
    _load_processor = _load_image_processor = _load_video_processor = _load_tokenizer = False

    feature_extractor: Any

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.model.eval()  # one straight from training would let BatchNorm mix the records

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], ...]:
        if unknown := options.keys() - {"sampling_rate", "leads"}:
            raise TypeError(f"Unknown options for ecg-denoising: {', '.join(sorted(unknown))}.")
        return options, {}, {}

    def __call__(self, inputs: Any, *, batch_size: int | None = None, **options: Any) -> Any:
        options = self._preprocess_params | self._sanitize_parameters(**options)[0]
        default = CPU_BATCH_SIZE if self.device.type == "cpu" else ACCELERATOR_BATCH_SIZE
        size = batch_size or self._batch_size or default
        if size < 1:
            raise ValueError(f"batch_size must be at least 1, not {size}.")
        if not is_batch(inputs):
            return next(self._denoise([inputs], options, size))
        results = self._denoise(inputs, options, size)
        return list(results) if isinstance(inputs, list | tuple) else results

    def _denoise(
        self, sources: Iterable[Any], options: dict[str, Any], size: int
    ) -> Iterator[Record]:
        # Stock batching pads one tensor for each input. Here, short records share a batch and a
        # long one fills many.
        group: list[_Job] = []
        waiting = 0
        for source in sources:
            group.append(self.preprocess(source, **options))
            waiting += sum(len(lead.values) for lead in group[-1].windows)
            if waiting >= 4 * size:
                yield from map(self.postprocess, self.forward(group, batch_size=size))
                group, waiting = [], 0
        yield from map(self.postprocess, self.forward(group, batch_size=size))

    def preprocess(self, source: Any, **options: Any) -> _Job:
        load = read if isinstance(source, str | os.PathLike) else as_record
        record = load(source, **options)
        rate = record["sampling_rate"]
        return _Job(record, [self.feature_extractor.split(lead, rate) for lead in record["signal"]])

    def _forward(self, jobs: list[_Job], batch_size: int) -> list[_Job]:
        """Replace each window's values with their estimate. Windows of one length go together."""
        by_length: dict[int, list[Signal]] = defaultdict(list)
        for job in jobs:
            for lead in job.windows:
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
        for out, windows, lead in zip(signal, job.windows, record["signal"], strict=True):
            out[:] = self.feature_extractor.join(windows.values, windows, lead, rate)
        return {"signal": signal, "sampling_rate": rate, "leads": record["leads"]}
