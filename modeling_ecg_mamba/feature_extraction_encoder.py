"""All that happens to a signal before the encoder: its leads are matched, and it is resampled."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from transformers import BatchFeature

from .feature_extraction_base import ECGFeatureExtractor
from .leads import STANDARD_LEADS, match_leads
from .reading import ECG
from .records import Record, Signal, as_record, check_millivolts, is_batch
from .resampling import rate_ratio, resample_with_gaps

BAND = 0.9  # at 100 Hz this ends at 45 Hz, as PTB-XL's own 100 Hz records do, and stops mains hum
PIECE_SAMPLES = 2**20  # that are read and resampled at once
STREAM_MARGIN = 1.5  # seconds that resampling and the bridging of gaps can reach


class Leads(NamedTuple):
    """The leads of a record that the model knows, at the model's rate."""

    signal: Signal
    positions: list[int]  # of its rows, among the model's leads


class EncoderFeatureExtractor(ECGFeatureExtractor):
    """Puts a record's leads in the model's order and at its rate, in mV, with NaN where missing.

    Args:
        sampling_rate, leads: those of the model's config.
        min_seconds: the shortest record that pipelines take.
    """

    def __init__(
        self,
        sampling_rate: float = 250.0,
        leads: Sequence[str] = STANDARD_LEADS,
        min_seconds: float = 2.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.sampling_rate = sampling_rate
        self.leads = list(leads)
        self.min_seconds = min_seconds

    def __call__(
        self,
        records: Any,
        sampling_rate: float | None = None,
        leads: Sequence[str] | None = None,
        return_tensors: str | None = "pt",
    ) -> BatchFeature:
        """A padded batch of (records, leads, time), with the records' "labels" if they have any."""
        sources = list(records) if is_batch(records) else [records]
        if not sources:
            raise ValueError("The batch is empty.")
        matched = [self.match(as_record(source, sampling_rate, leads)) for source in sources]
        lengths = np.array([each.signal.shape[1] for each in matched])
        batch = {
            "input_values": self.stack(matched),
            "attention_mask": np.arange(lengths.max()) < lengths[:, None],
        }
        if (labels := _labels(sources)) is not None:
            batch["labels"] = labels
        return BatchFeature(batch, tensor_type=return_tensors)

    def match(self, record: Record) -> Leads:
        rows, rate = match_leads(record["leads"], self.leads), record["sampling_rate"]
        signal = _take(record["signal"], rows)
        check_millivolts(signal, rate)
        return Leads(self._resample(signal, rate), list(rows))

    def length(self, ecg: ECG) -> int:
        """At the model's rate."""
        return math.ceil(ecg.shape[1] * rate_ratio(ecg.sampling_rate, self.sampling_rate))

    def stretch(self, ecg: ECG, start: int, stop: int) -> Leads:
        """`match` for some of the model's steps, which reads little more than those."""
        rows, rate = match_leads(ecg.leads, self.leads), ecg.sampling_rate
        ratio = rate_ratio(rate, self.sampling_rate)
        margin, grid = math.ceil(STREAM_MARGIN * rate), ratio.denominator
        stop, size = min(stop, self.length(ecg)), max(grid, PIECE_SAMPLES // ecg.shape[0])
        out, steps = np.empty((len(rows), stop - start), np.float32), math.ceil(size * ratio)
        for left in range(start, stop, steps):
            right, first = min(left + steps, stop), max(0, (left // ratio - margin) // grid * grid)
            signal = _take(ecg.read(first, math.ceil(right / ratio) + margin)["signal"], rows)
            resampled = self._resample(signal, rate)[:, left - int(first * ratio) :]
            out[:, left - start : right - start] = resampled[:, : right - left]
        return Leads(out, list(rows))

    def stack(self, records: Sequence[Leads]) -> Signal:
        """(records, leads, time), padded with zeros."""
        time = max(each.signal.shape[1] for each in records)
        values = np.zeros((len(records), len(self.leads), time), np.float32)
        for out, (signal, positions) in zip(values, records, strict=True):
            out[:, : signal.shape[1]] = np.nan
            out[positions, : signal.shape[1]] = signal
        return values

    def stream(self, chunks: Iterable[Record]) -> Iterator[Leads]:
        """`match` for one record that comes in chunks, in memory that does not grow."""
        first, done = None, 0  # `done` samples of `held` are there as context alone
        for chunk in chunks:
            rate, names = chunk["sampling_rate"], chunk["leads"]
            if first is None:
                first, rows = (rate, names), match_leads(names, self.leads)
                ratio, held = rate_ratio(rate, self.sampling_rate), np.empty((len(rows), 0), "f4")
                grid = ratio.denominator  # both rates have a sample at each multiple of this
                margin = 0 if ratio == 1 else math.ceil(STREAM_MARGIN * rate / grid) * grid
            if (rate, names) != first:
                raise ValueError(f"The stream changed from {first} to {(rate, names)}.")
            held = np.concatenate([held, _take(chunk["signal"], rows)], axis=1)
            ready = (held.shape[1] - margin) // grid * grid
            if ready > done + margin // 6:  # not for each tiny chunk: the margins are redone
                yield Leads(self._between(held, rate, ratio, done, ready), list(rows))
                done = min(ready, margin)
                held = held[:, ready - done :]
        if first is not None and held.shape[1] > done:
            yield Leads(self._between(held, rate, ratio, done, held.shape[1]), list(rows))

    def _between(self, held: Signal, rate: float, ratio: Fraction, start: int, stop: int) -> Signal:
        return self._resample(held, rate)[:, int(start * ratio) : math.ceil(stop * ratio)]

    def _resample(self, signal: Signal, rate: float) -> Signal:
        return resample_with_gaps(signal, rate, self.sampling_rate, BAND)


def _take(signal: Signal, rows: dict[int, int]) -> Signal:
    wanted = list(rows.values())
    return signal if wanted == list(range(len(signal))) else signal[wanted]


def _labels(sources: Sequence[Any]) -> np.ndarray | None:
    found: list[Any] = [
        each.get("labels", each.get("label")) if isinstance(each, Mapping) else None
        for each in sources
    ]
    if all(each is None for each in found):
        return None
    if any(each is None for each in found) or len({np.shape(each) for each in found}) > 1:
        raise ValueError("The records' 'labels' differ in shape, or some have none.")
    labels = np.array(found)
    if labels.dtype.kind in "US":
        raise ValueError("'labels' must be numbers: a class index, or a value for each label.")
    return labels.astype(np.int64 if labels.dtype.kind in "biu" else np.float32)
