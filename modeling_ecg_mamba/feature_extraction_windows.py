"""What the denoisers' feature extractors share: from records to a batch of windows, and back."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from transformers import BatchFeature

from .feature_extraction_base import ECGFeatureExtractor
from .records import Record, Signal, as_record, is_batch

FLAT = 1e-6  # a spread below this share of a window's offset is rounding error


class Windows:
    """Windows of one size, normalised for the model, whose estimates then take their place."""

    values: Signal  # (windows, leads, time)
    errors: Signal | None = None  # of the estimates, from a model that gives them
    lead_id: int | None = None  # for a lead-specific model

    @property
    def rows(self) -> int:
        return self.values.shape[0] * self.values.shape[1]


def fade_weights(size: int, fade: float) -> Signal:
    """A window's share in a cross-fade over `fade` samples. It is never quite zero."""
    to_edge = np.minimum(np.arange(size), np.arange(size)[::-1]) + 0.5
    return (np.sin(np.pi / 2 * np.minimum(to_edge / max(fade, 1), 1)) ** 2).astype(np.float32)


def window_starts(length: int, size: int, hop: int) -> list[int]:
    """A fixed grid, and a last window that ends with the record."""
    return [*range(0, length - size, hop), length - size]


class WindowFeatureExtractor(ECGFeatureExtractor):
    def __init__(self, window_seconds: float, overlap_seconds: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not 0 <= overlap_seconds <= window_seconds / 2:
            raise ValueError("overlap_seconds must be between 0 and half of window_seconds.")
        self.window_seconds = window_seconds
        self.overlap_seconds = overlap_seconds

    def split(self, record: Record) -> list[Any]:
        """The model's input, as `Windows`."""
        raise NotImplementedError

    def seams(self, rate: float) -> tuple[int, int]:
        """How to cut a record into parts that give the same result, in its own samples.

        A part must start at a multiple of the first, and its result is right from the second on.
        """
        raise NotImplementedError

    def join(self, parts: list[Any], record: Record) -> Record:
        """`record` with a new signal, from windows whose values are the model's estimates."""
        raise NotImplementedError

    def targets(self, parts: list[Any], clean: Signal, rate: float) -> Iterator[Signal]:
        """Rows of `clean` in the units of `parts`: NaN where it is missing or they are flat."""
        raise NotImplementedError

    def __call__(
        self, records: Any, sampling_rate: float | None = None, return_tensors: str | None = "pt"
    ) -> BatchFeature:
        """A padded batch, with a row for each window of each lead of one record or several.

        Where records have "labels", their clean signal in mV, the batch has them too.
        """
        windows: list[Signal] = []
        targets: list[Signal] = []
        lead_ids: list[int] = []
        counts = []
        for source in records if is_batch(records) else [records]:
            record = as_record(source, sampling_rate)
            parts, clean = self.split(record), _clean_signal(source, record)
            counts.append(sum(part.rows for part in parts))
            for part in parts:
                windows.extend(part.values)
                lead_ids.extend([part.lead_id] * len(part.values) * (part.lead_id is not None))
            if clean is not None:
                clean = np.where(np.isnan(record["signal"]), np.nan, clean)
                targets.extend(self.targets(parts, clean, record["sampling_rate"]))
        if not (rows := [row for window in windows for row in window]):
            raise ValueError("The batch is empty.")
        if targets and len(targets) != len(rows):
            raise ValueError("Some records have a clean signal as their 'labels', and some do not.")
        lengths = np.array([len(row) for row in rows])
        real = np.arange(lengths.max()) < lengths[:, None]
        batch: dict[str, Any] = {"attention_mask": real}
        for name, values in (("input_values", rows), ("labels", targets)):
            if values:
                batch[name] = np.zeros(real.shape, np.float32)
                batch[name][real] = np.concatenate(values)
        if targets:
            batch["row_weights"] = np.repeat(1 / np.array(counts, "f4") / len(counts), counts)
        if lead_ids:
            batch["lead_ids"] = np.array(lead_ids)
        if "window_ids" in self.model_input_names:
            batch["window_ids"] = np.arange(len(windows)).repeat([*map(len, windows)])
        return BatchFeature(batch, tensor_type=return_tensors)

    def restore(self, output: Any, records: Any, sampling_rate: float | None = None) -> Any:
        """The model's output for `self(records)`, or its `signal`, as records in mV."""
        found = output if isinstance(output, Mapping) else {"signal": output}
        names = {"values": "signal", "errors": "error"}
        rows = {
            field: found[name].detach().float().cpu().numpy()
            for field, name in names.items()
            if name in found
        }
        restored, start = [], 0
        for source in records if is_batch(records) else [records]:
            record = as_record(source, sampling_rate)
            for part in (parts := self.split(record)):
                windows, leads, size = part.values.shape
                for field, values in rows.items():
                    own = values[start : start + windows * leads, :size]
                    setattr(part, field, own.reshape(windows, leads, size))
                start += windows * leads
            restored.append(self.join(parts, record))
        return restored if is_batch(records) else restored[0]


def _clean_signal(source: Any, record: Record) -> Signal | None:
    labels = source.get("labels") if isinstance(source, Mapping) else None
    if labels is None or np.size(labels) != record["signal"].size:  # none, or a classifier's
        return None
    return as_record(labels, record["sampling_rate"], record["leads"])["signal"]
