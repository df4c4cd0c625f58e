"""All that happens to a signal before and after a denoiser."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from transformers import BatchFeature

from .drift import remove_drift, rms
from .feature_extraction_base import ECGFeatureExtractor
from .leads import lead_positions
from .records import Record, Signal, as_record, is_batch
from .resampling import bridge_gaps, rate_ratio, resample

FLAT = 1e-6  # a spread below this share of a window's offset is rounding error


class Windows(NamedTuple):
    """One lead, cut and normalised for the model."""

    values: Signal  # (windows, time)
    scales: Signal  # (windows, 1): the mV of one unit of `values`
    starts: list[int]  # at the model's rate
    lead_id: int | None  # for a lead-specific model


class DenoisingFeatureExtractor(ECGFeatureExtractor):
    """Resamples each lead, cuts it into windows, and centres and scales each window.

    Args:
        sampling_rate: the model's rate, in Hz.
        window_seconds: the longest stretch that the model sees at once.
        overlap_seconds: the cross-fade between neighbouring windows.
        drift_cutoff: centring subtracts a least-squares fit of the drift below this many Hz,
            which is under the output's band. 0 subtracts the mean alone.
        scale: the mV of one unit. None scales each window by its own RMS.
        leads: a lead-specific model's leads. `scale` may then be a list, with one for each.
    """

    def __init__(
        self,
        sampling_rate: float = 360.0,
        window_seconds: float = 10.0,
        overlap_seconds: float = 2.0,
        drift_cutoff: float = 0.3,
        scale: float | list[float] | None = None,
        leads: list[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not 0 <= overlap_seconds <= window_seconds / 2:
            raise ValueError("overlap_seconds must be between 0 and half of window_seconds.")
        self.sampling_rate = sampling_rate
        self.window_seconds = window_seconds
        self.overlap_seconds = overlap_seconds
        self.drift_cutoff = drift_cutoff
        self.scale = scale
        self.leads = leads

    def __call__(
        self, records: Any, sampling_rate: float | None = None, return_tensors: str | None = "pt"
    ) -> BatchFeature:
        """A padded batch, with a row for each window of each lead of one record or several.

        Where records have "labels", their clean signal in mV, the batch has them too.
        """
        rows: list[Signal] = []
        targets: list[Signal] = []
        lead_ids: list[int | None] = []
        counts = []
        for source in records if is_batch(records) else [records]:
            record = as_record(source, sampling_rate)
            rate, clean = record["sampling_rate"], _clean_signal(source, record)
            leads = self.split(record)
            counts.append(sum(len(windows.values) for windows in leads))
            for i, windows in enumerate(leads):
                rows.extend(windows.values)
                lead_ids.extend([windows.lead_id] * len(windows.values))
                if clean is not None:
                    target = np.where(np.isnan(record["signal"][i]), np.nan, clean[i])
                    targets.extend(self._targets(target, rate, windows))
        if not rows:
            raise ValueError("The batch is empty.")
        if targets and len(targets) != len(rows):
            raise ValueError("Some records have a clean signal as their 'labels', and some do not.")
        lengths = np.array([len(row) for row in rows])
        real = np.arange(lengths.max()) < lengths[:, None]
        batch = {"attention_mask": real}
        for name, parts in (("input_values", rows), ("labels", targets)):
            if parts:
                batch[name] = np.zeros(real.shape, np.float32)
                batch[name][real] = np.concatenate(parts)
        if targets:
            batch["row_weights"] = np.repeat(1 / np.array(counts, "f4") / len(counts), counts)
        if self.leads:
            batch["lead_ids"] = np.array(lead_ids)
        return BatchFeature(batch, tensor_type=return_tensors)

    def restore(self, estimates: Any, records: Any, sampling_rate: float | None = None) -> Any:
        """The model's output for `self(records)`, as records in mV at their own rates."""
        rows, restored = estimates.detach().float().cpu().numpy(), []
        for source in records if is_batch(records) else [records]:
            record, leads = as_record(source, sampling_rate), []
            for windows in self.split(record):
                count, size = windows.values.shape
                leads.append(windows._replace(values=rows[:count, :size]))
                rows = rows[count:]
            restored.append(self.join(leads, record))
        return restored if is_batch(records) else restored[0]

    def split(self, record: Record) -> list[Windows]:
        """The model's input for each lead."""
        signal, rate = record["signal"], record["sampling_rate"]
        ids = lead_positions(record["leads"], self.leads) if self.leads else [None] * len(signal)
        return [self._split_lead(lead, rate, i) for lead, i in zip(signal, ids, strict=True)]

    def join(self, leads: list[Windows], record: Record) -> Record:
        """`record` with a new signal, from windows whose values are the model's estimates."""
        signal, rate = np.empty(record["signal"].shape, np.float32), record["sampling_rate"]
        for out, windows, lead in zip(signal, leads, record["signal"], strict=True):
            out[:] = self._join_lead(windows, lead, rate)
        return {"signal": signal, "sampling_rate": rate, "leads": record["leads"]}

    def _split_lead(self, lead: Signal, sampling_rate: float, lead_id: int | None) -> Windows:
        resampled = resample(
            bridge_gaps(lead, sampling_rate), rate_ratio(sampling_rate, self.sampling_rate)
        )
        size = min(len(resampled), round(self.window_seconds * self.sampling_rate))
        hop = round((self.window_seconds - self.overlap_seconds) * self.sampling_rate)
        # A fixed grid, and a last window that ends with the record.
        starts = [*range(0, len(resampled) - size, hop), len(resampled) - size]
        values = _cut(resampled, starts, size)
        offsets = values.mean(1, keepdims=True, dtype=np.float64).astype(np.float32)
        values -= offsets
        if self.drift_cutoff:
            remove_drift(values, self.drift_cutoff * size / self.sampling_rate)
        spread = rms(values)
        fixed = self.scale[lead_id or 0] if isinstance(self.scale, list) else self.scale
        scales = np.where(spread > FLAT * np.abs(offsets), fixed or spread, np.float32(0))
        values /= np.where(scales > 0, scales, np.inf)
        return Windows(values, scales, starts, lead_id)

    def _join_lead(self, windows: Windows, lead: Signal, sampling_rate: float) -> Signal:
        estimates = windows.values
        size = estimates.shape[1]
        fade = max(1.0, self.overlap_seconds * self.sampling_rate)
        to_edge = np.minimum(np.arange(size), np.arange(size)[::-1]) + 0.5
        weight = (np.sin(np.pi / 2 * np.minimum(to_edge / fade, 1)) ** 2).astype(np.float32)
        total, weights = np.zeros((2, windows.starts[-1] + size), np.float32)
        for start, estimate, scale in zip(windows.starts, estimates, windows.scales, strict=True):
            total[start : start + size] += estimate * scale * weight
            weights[start : start + size] += weight
        total /= weights
        out = resample(total, 1 / rate_ratio(sampling_rate, self.sampling_rate))[: len(lead)]
        out[np.isnan(lead)] = np.nan
        return out

    def _targets(self, clean: Signal, sampling_rate: float, windows: Windows) -> Signal:
        """A clean lead in the units of `windows`: NaN where it is missing or they are flat."""
        ratio = rate_ratio(sampling_rate, self.sampling_rate)
        target = resample(bridge_gaps(clean, sampling_rate), ratio)
        if (missing := np.isnan(clean)).any():
            near_gap = np.interp(
                np.arange(len(target)) / float(ratio), np.arange(len(clean)), missing
            )
            target = np.where(near_gap > 0, np.nan, target)
        scales = np.where(windows.scales > 0, windows.scales, np.nan)
        targets = _cut(target, windows.starts, windows.values.shape[1])
        targets /= scales
        return targets


def _cut(lead: Signal, starts: Sequence[int], size: int) -> Signal:
    return np.lib.stride_tricks.sliding_window_view(lead, size)[starts]


def _clean_signal(source: Any, record: Record) -> Signal | None:
    labels = source.get("labels") if isinstance(source, Mapping) else None
    if labels is None or np.size(labels) != record["signal"].size:  # none, or a classifier's
        return None
    return as_record(labels, record["sampling_rate"], record["leads"])["signal"]
