"""All that happens to a signal before and after one of the paper's denoisers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .drift import remove_drift, rms
from .feature_extraction_windows import (
    FLAT,
    WindowFeatureExtractor,
    Windows,
    fade_weights,
    window_starts,
)
from .leads import lead_positions
from .records import Record, Signal
from .resampling import bridge_gaps, rate_ratio, resample


@dataclass
class LeadWindows(Windows):
    values: Signal  # (windows, 1, time)
    scales: Signal  # (windows, 1): the mV of one unit of `values`
    starts: list[int]  # at the model's rate
    lead_id: int | None


class DenoisingFeatureExtractor(WindowFeatureExtractor):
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
        super().__init__(window_seconds, overlap_seconds, **kwargs)
        self.sampling_rate = sampling_rate
        self.drift_cutoff = drift_cutoff
        self.scale = scale
        self.leads = leads

    @property
    def _hop(self) -> int:
        return round((self.window_seconds - self.overlap_seconds) * self.sampling_rate)

    def split(self, record: Record) -> list[LeadWindows]:
        signal, rate = record["signal"], record["sampling_rate"]
        ids = lead_positions(record["leads"], self.leads) if self.leads else [None] * len(signal)
        return [self._split_lead(lead, rate, i) for lead, i in zip(signal, ids, strict=True)]

    def seams(self, rate: float) -> tuple[int, int]:
        ratio = rate_ratio(rate, self.sampling_rate)
        return int(math.lcm(self._hop, ratio.numerator) / ratio), round(
            (self.window_seconds + 2) * rate
        )

    def join(self, parts: list[LeadWindows], record: Record) -> Record:
        signal, rate = np.empty(record["signal"].shape, np.float32), record["sampling_rate"]
        for out, windows, lead in zip(signal, parts, record["signal"], strict=True):
            out[:] = self._join_lead(windows, lead, rate)
        return {"signal": signal, "sampling_rate": rate, "leads": record["leads"]}

    def targets(self, parts: list[LeadWindows], clean: Signal, rate: float) -> Iterator[Signal]:
        for lead, windows in zip(clean, parts, strict=True):
            yield from self._targets(lead, rate, windows)

    def _split_lead(self, lead: Signal, sampling_rate: float, lead_id: int | None) -> LeadWindows:
        resampled = resample(
            bridge_gaps(lead, sampling_rate), rate_ratio(sampling_rate, self.sampling_rate)
        )
        size = min(len(resampled), round(self.window_seconds * self.sampling_rate))
        starts = window_starts(len(resampled), size, self._hop)
        values = _cut(resampled, starts, size)
        offsets = values.mean(1, keepdims=True, dtype=np.float64).astype(np.float32)
        values -= offsets
        if self.drift_cutoff:
            remove_drift(values, self.drift_cutoff * size / self.sampling_rate)
        spread = rms(values)
        fixed = self.scale[lead_id or 0] if isinstance(self.scale, list) else self.scale
        scales = np.where(spread > FLAT * np.abs(offsets), fixed or spread, np.float32(0))
        values /= np.where(scales > 0, scales, np.inf)
        return LeadWindows(values[:, None], scales, starts, lead_id)

    def _join_lead(self, windows: LeadWindows, lead: Signal, sampling_rate: float) -> Signal:
        estimates = windows.values[:, 0]
        size = estimates.shape[1]
        weight = fade_weights(size, self.overlap_seconds * self.sampling_rate)
        total, weights = np.zeros((2, windows.starts[-1] + size), np.float32)
        for start, estimate, scale in zip(windows.starts, estimates, windows.scales, strict=True):
            total[start : start + size] += estimate * scale * weight
            weights[start : start + size] += weight
        total /= weights
        out = resample(total, 1 / rate_ratio(sampling_rate, self.sampling_rate))[: len(lead)]
        out[np.isnan(lead)] = np.nan
        return out

    def _targets(self, clean: Signal, sampling_rate: float, windows: LeadWindows) -> Signal:
        ratio = rate_ratio(sampling_rate, self.sampling_rate)
        target = resample(bridge_gaps(clean, sampling_rate), ratio)
        if (missing := np.isnan(clean)).any():
            near_gap = np.interp(
                np.arange(len(target)) / float(ratio), np.arange(len(clean)), missing
            )
            target = np.where(near_gap > 0, np.nan, target)
        scales = np.where(windows.scales > 0, windows.scales, np.nan)
        targets = _cut(target, windows.starts, windows.values.shape[2])
        targets /= scales
        return targets


def _cut(lead: Signal, starts: Sequence[int], size: int) -> Signal:
    return np.lib.stride_tricks.sliding_window_view(lead, size)[starts]
